use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use crush_domain::environment::Environment;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Console::{INPUT_RECORD, KEY_EVENT, ReadConsoleInputW};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

use super::{INTERRUPT, Listener, Stdin};

pub(crate) const SYSTEM_CONFIG: Option<&str> = None;
pub(crate) const USUAL_PAGER: Option<&str> = None;

/// Names have no case here, so `Path` becomes the `PATH` that is looked for. There is seldom a `HOME`.
pub(crate) fn variables() -> Environment {
    let home = std::env::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
    std::env::vars_os().map(|(name, value)| (name.to_ascii_uppercase(), value)).chain(home).collect()
}

/// With the numbers of the Unix signals that mean the same.
pub(crate) fn requests_to_end() -> io::Result<Vec<Listener>> {
    let (mut close, mut interrupt, mut quit, mut shutdown) =
        (ctrl_close()?, ctrl_c()?, ctrl_break()?, ctrl_shutdown()?);
    Ok(vec![
        (1, Box::new(move |context| close.poll_recv(context))),
        (INTERRUPT, Box::new(move |context| interrupt.poll_recv(context))),
        (3, Box::new(move |context| quit.poll_recv(context))),
        (15, Box::new(move |context| shutdown.poll_recv(context))),
    ])
}

pub(crate) fn stdin() -> Stdin {
    match winapi_util::file::typ(winapi_util::HandleRef::stdin()) {
        Ok(kind) if kind.is_disk() || kind.is_pipe() => Stdin::Data,
        _ => Stdin::Other,
    }
}

/// The keyboard and the screen.
pub(crate) fn terminal() -> Option<(File, File)> {
    let [keyboard, screen] = ["CONIN$", "CONOUT$"].map(|name| File::options().read(true).write(true).open(name).ok());
    keyboard.zip(screen)
}

/// Takes all that has been typed and not read yet, including a line that is not finished.
#[expect(unsafe_code, reason = "std cannot read a console's events")]
pub(crate) fn take_typed(keyboard: &File) -> io::Result<String> {
    let mut units = Vec::new();
    while has_typed(keyboard, Duration::ZERO)? {
        let mut record = INPUT_RECORD::default();
        let mut count = 0;
        // SAFETY: the handle is open for the length of the call, and there is room for the one record.
        if unsafe { ReadConsoleInputW(keyboard.as_raw_handle(), &raw mut record, 1, &raw mut count) } == 0 {
            return Err(io::Error::last_os_error());
        }
        if u32::from(record.EventType) != KEY_EVENT {
            continue;
        }
        // SAFETY: the record is a key's, and the wide call fills in the wide character.
        let (is_press, unit) =
            unsafe { (record.Event.KeyEvent.bKeyDown != 0, record.Event.KeyEvent.uChar.UnicodeChar) };
        if is_press && unit != 0 {
            units.push(unit);
        }
    }
    Ok(String::from_utf16_lossy(&units).replace('\r', "\n"))
}

#[expect(unsafe_code, reason = "std cannot wait on a console")]
pub(crate) fn has_typed(keyboard: &File, patience: Duration) -> io::Result<bool> {
    let patience = patience.as_millis().try_into().map_err(io::Error::other)?;
    // SAFETY: the handle is open for the length of the call.
    Ok(unsafe { WaitForSingleObject(keyboard.as_raw_handle(), patience) } == WAIT_OBJECT_0)
}
