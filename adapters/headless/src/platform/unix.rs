//! Stdin and the terminal on Unix.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

use super::{StdinKind, Terminal};

pub(crate) fn stdin_kind() -> StdinKind {
    let Ok(stat) = rustix::fs::fstat(io::stdin()) else { return StdinKind::Other };
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::Fifo | FileType::RegularFile => StdinKind::FileOrPipe,
        FileType::Socket => StdinKind::Socket,
        _ => StdinKind::Other,
    }
}

/// Opens the controlling terminal. Returns `None` if there is none, or if the process is a background job.
pub(crate) fn open_terminal() -> Option<Terminal> {
    let screen = File::options().read(true).write(true).open("/dev/tty").ok()?;
    let foreground_group = termios::tcgetpgrp(&screen).ok()?;
    if foreground_group != rustix::process::getpgrp() {
        return None;
    }
    Some(Terminal { keyboard: screen.try_clone().ok()?, screen })
}

/// Takes all that has been typed and not read yet, including a line that is not finished.
pub(crate) fn take_typed(mut keyboard: &File) -> io::Result<String> {
    let original = termios::tcgetattr(keyboard)?;
    // In this mode a read returns what there is, without waiting for the end of a line.
    let mut immediate = original.clone();
    immediate.local_modes.remove(LocalModes::ICANON);
    immediate.special_codes[SpecialCodeIndex::VMIN] = 0;
    immediate.special_codes[SpecialCodeIndex::VTIME] = 0;
    termios::tcsetattr(keyboard, OptionalActions::Now, &immediate)?;
    let mut typed = Vec::new();
    let read = keyboard.read_to_end(&mut typed);
    termios::tcsetattr(keyboard, OptionalActions::Now, &original)?;
    read?;
    Ok(String::from_utf8_lossy(&typed).into_owned())
}

/// Waits for at most `timeout`, and returns whether there is input to read.
pub(crate) fn wait_for_key(keyboard: &File, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    let ready = poll(&mut [PollFd::new(keyboard, PollFlags::IN)], Some(&timeout))?;
    Ok(ready > 0)
}
