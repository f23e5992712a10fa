//! Lets the interface's process outlive its terminal.
//!
//! A shell waits for the process that it has started, so that process cannot be the one that goes on. It therefore
//! forks at once. The child does all the work, and the parent only passes signals on and waits. To detach, the child
//! leaves the terminal and tells the parent to exit. So no turn has to move to another process, and a start that never
//! detaches needs no server.
#![expect(unsafe_code, reason = "there is no safe way to fork, or to wait for a signal")]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::{io, mem, ptr};

/// The signal by which the child tells the parent that it has detached.
const DETACHED: libc::c_int = libc::SIGUSR1;
/// The signals that the parent passes on to the child.
const FORWARDED: [libc::c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The ability to leave the terminal.
pub(crate) struct Detacher {
    parent: libc::pid_t,
}

impl Detacher {
    /// Forks, and returns only in the child. If the fork fails, it returns `None` and this process does the work.
    ///
    /// It must be called while the process has only one thread.
    pub(crate) fn prepare() -> Option<Self> {
        extern "C" fn do_nothing(_: libc::c_int) {}

        // SAFETY: the process has one thread, so the child may do anything. Each pointer is to a local value.
        unsafe {
            let mut awaited: libc::sigset_t = mem::zeroed();
            let mut previous: libc::sigset_t = mem::zeroed();
            libc::sigemptyset(&raw mut awaited);
            for signal in FORWARDED.into_iter().chain([DETACHED, libc::SIGCHLD]) {
                libc::sigaddset(&raw mut awaited, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &raw const awaited, &raw mut previous);
            // Some systems discard a signal whose action is to ignore it, even while it is blocked.
            libc::signal(libc::SIGCHLD, do_nothing as *const () as libc::sighandler_t);

            let parent = libc::getpid();
            let child = libc::fork();
            if child > 0 {
                wait_for(child, &awaited);
            }
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const previous, ptr::null_mut());
            if child < 0 {
                return None;
            }
            die_with_parent(true);
            if libc::getppid() != parent {
                libc::_exit(1);
            }
            Some(Self { parent })
        }
    }

    /// Gives the terminal back to the shell, and goes on without it. It must be called on the main thread.
    pub(crate) fn detach(self) -> io::Result<()> {
        let nothing = File::options().read(true).write(true).open("/dev/null")?;
        crush_process::leave_terminal();
        die_with_parent(false);
        // SAFETY: the calls take only numbers, and the three standard descriptors stay open.
        unsafe {
            for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
                libc::dup2(nothing.as_raw_fd(), descriptor);
            }
            if libc::getppid() == self.parent {
                libc::kill(self.parent, DETACHED);
            }
        }
        Ok(())
    }
}

/// The parent's whole life. It ends as the child has ended, or with 0 once the child has detached.
fn wait_for(child: libc::pid_t, awaited: &libc::sigset_t) -> ! {
    // SAFETY: each pointer is to a local value, and `child` is not reaped before the last use of its id.
    unsafe {
        loop {
            let mut signal = 0;
            let mut status = 0;
            libc::sigwait(awaited, &raw mut signal);
            if signal == DETACHED {
                libc::_exit(0);
            } else if FORWARDED.contains(&signal) {
                libc::kill(child, signal);
            } else if libc::waitpid(child, &raw mut status, libc::WNOHANG) == child {
                let was_killed = libc::WIFSIGNALED(status);
                libc::_exit(if was_killed { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) });
            }
        }
    }
}

/// Makes killing the parent kill the child too, or no longer.
#[cfg(target_os = "linux")]
fn die_with_parent(is_wanted: bool) {
    let signal = if is_wanted { libc::SIGKILL } else { 0 };
    // SAFETY: this option takes one number.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) };
}

/// Other systems lack that. There the child exits when it next reads the terminal, which the shell has taken back.
#[cfg(not(target_os = "linux"))]
fn die_with_parent(_is_wanted: bool) {}
