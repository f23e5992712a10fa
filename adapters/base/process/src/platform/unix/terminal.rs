//! Opens a pseudo-terminal for a command.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::pty;
use rustix::termios::{self, Winsize};
use tokio::process::{ChildStdin, ChildStdout, Command};

/// Makes a new terminal the command's streams and its controlling terminal. Returns our end, for reading and writing.
pub(crate) fn attach_terminal(command: &mut Command, rows: u16, columns: u16) -> io::Result<(ChildStdout, ChildStdin)> {
    // Neither end may become our own controlling terminal, or be inherited by another command.
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let ours: OwnedFd = rustix::fs::open("/dev/ptmx", flags, Mode::empty())?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    termios::tcsetwinsize(&theirs, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
    command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);

    #[expect(unsafe_code, reason = "std cannot give a child a controlling terminal")]
    // SAFETY: these are two system calls, which are safe between fork and exec. The child's stdin is open by then.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            rustix::process::ioctl_tiocsctty(BorrowedFd::borrow_raw(libc::STDIN_FILENO))?;
            Ok(())
        });
    }
    Ok((ChildStdout::from_std(ours.try_clone()?.into())?, ChildStdin::from_std(ours.into())?))
}
