use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use crush_domain::environment::Environment;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};
use tokio::signal::unix::{SignalKind, signal};

use super::{Listener, Stdin};

pub(crate) const SYSTEM_CONFIG: Option<&str> = Some("/etc/crush/crush.json");
pub(crate) const USUAL_PAGER: Option<&str> = Some("less -R");

pub(crate) fn variables() -> Environment {
    std::env::vars_os().collect()
}

pub(crate) fn requests_to_end() -> io::Result<Vec<Listener>> {
    let hangup = Some(SignalKind::hangup()).filter(|_| !is_hangup_ignored());
    let listen = |kind: SignalKind| -> io::Result<Listener> {
        let mut signal = signal(kind)?;
        Ok((kind.as_raw_value() as u8, Box::new(move |context| signal.poll_recv(context))))
    };
    [SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()]
        .into_iter()
        .chain(hangup)
        .map(listen)
        .collect()
}

/// As under `nohup`, which a handler of ours would undo.
#[expect(unsafe_code, reason = "there is no safe way to ask")]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn stdin() -> Stdin {
    match rustix::fs::fstat(io::stdin()).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::Fifo | FileType::RegularFile) => Stdin::Data,
        Ok(FileType::Socket) => Stdin::Socket,
        _ => Stdin::Other,
    }
}

/// The keyboard and the screen. A background job has neither.
pub(crate) fn terminal() -> Option<(File, File)> {
    let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    (termios::tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp()).then_some(())?;
    Some((terminal.try_clone().ok()?, terminal))
}

/// Takes all that has been typed and not read yet, including a line that is not finished.
pub(crate) fn take_typed(mut keyboard: &File) -> io::Result<String> {
    let usual = termios::tcgetattr(keyboard)?;
    // In this mode a read gives what there is, without waiting for the end of a line.
    let mut immediate = usual.clone();
    immediate.local_modes.remove(LocalModes::ICANON);
    immediate.special_codes[SpecialCodeIndex::VMIN] = 0;
    immediate.special_codes[SpecialCodeIndex::VTIME] = 0;
    termios::tcsetattr(keyboard, OptionalActions::Now, &immediate)?;
    let mut typed = Vec::new();
    let read = keyboard.read_to_end(&mut typed);
    termios::tcsetattr(keyboard, OptionalActions::Now, &usual)?;
    read?;
    Ok(String::from_utf8_lossy(&typed).into_owned())
}

pub(crate) fn has_typed(keyboard: &File, patience: Duration) -> io::Result<bool> {
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    Ok(poll(&mut [PollFd::new(keyboard, PollFlags::IN)], Some(&patience))? > 0)
}
