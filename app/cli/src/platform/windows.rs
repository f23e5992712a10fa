use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use crush_domain::settings::Environment;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Console::FlushConsoleInputBuffer;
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

/// The keyboard, with what was typed so far thrown away, and the screen.
#[expect(unsafe_code, reason = "std cannot empty a console's input")]
pub(crate) fn terminal() -> Option<(File, File)> {
    let [keyboard, screen] = ["CONIN$", "CONOUT$"].map(|name| File::options().read(true).write(true).open(name).ok());
    // SAFETY: the handle is open for the length of the call.
    keyboard.filter(|keyboard| unsafe { FlushConsoleInputBuffer(keyboard.as_raw_handle()) } != 0).zip(screen)
}

#[expect(unsafe_code, reason = "std cannot wait on a console")]
pub(crate) fn has_typed(keyboard: &File, patience: Duration) -> io::Result<bool> {
    let patience = patience.as_millis().try_into().map_err(io::Error::other)?;
    // SAFETY: the handle is open for the length of the call.
    Ok(unsafe { WaitForSingleObject(keyboard.as_raw_handle(), patience) } == WAIT_OBJECT_0)
}
