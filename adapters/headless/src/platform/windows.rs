//! Stdin and the console on Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Console::{INPUT_RECORD, KEY_EVENT, ReadConsoleInputW};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

use super::{StdinKind, Terminal};

pub(crate) fn stdin_kind() -> StdinKind {
    match winapi_util::file::typ(winapi_util::HandleRef::stdin()) {
        Ok(kind) if kind.is_disk() || kind.is_pipe() => StdinKind::FileOrPipe,
        _ => StdinKind::Other,
    }
}

/// Opens the console. Returns `None` if the process has none.
pub(crate) fn open_terminal() -> Option<Terminal> {
    let keyboard = File::options().read(true).write(true).open("CONIN$").ok()?;
    let screen = File::options().read(true).write(true).open("CONOUT$").ok()?;
    Some(Terminal { keyboard, screen })
}

/// Takes all that has been typed and not read yet, including a line that is not finished.
#[expect(unsafe_code, reason = "std cannot read a console's events")]
pub(crate) fn take_typed(keyboard: &File) -> io::Result<String> {
    let mut units = Vec::new();
    while wait_for_key(keyboard, Duration::ZERO)? {
        let mut record = INPUT_RECORD::default();
        let mut count = 0;
        // SAFETY: the handle is open for the length of the call, and there is room for the one record.
        if unsafe { ReadConsoleInputW(keyboard.as_raw_handle(), &raw mut record, 1, &raw mut count) } == 0 {
            return Err(io::Error::last_os_error());
        }
        if u32::from(record.EventType) != KEY_EVENT {
            continue;
        }
        // SAFETY: the record is a key event, as checked above.
        let is_press = unsafe { record.Event.KeyEvent.bKeyDown } != 0;
        // SAFETY: the record is a key event, and the wide call fills in the wide character.
        let unit = unsafe { record.Event.KeyEvent.uChar.UnicodeChar };
        if is_press && unit != 0 {
            units.push(unit);
        }
    }
    Ok(String::from_utf16_lossy(&units).replace('\r', "\n"))
}

/// Waits for at most `timeout`, and returns whether there is input to read.
#[expect(unsafe_code, reason = "std cannot wait on a console")]
pub(crate) fn wait_for_key(keyboard: &File, timeout: Duration) -> io::Result<bool> {
    let milliseconds = timeout.as_millis().try_into().map_err(io::Error::other)?;
    // SAFETY: the handle is open for the length of the call.
    Ok(unsafe { WaitForSingleObject(keyboard.as_raw_handle(), milliseconds) } == WAIT_OBJECT_0)
}
