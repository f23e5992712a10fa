//! Variables, signals and default locations on Unix.

use std::io;

use crush_domain::environment::Environment;
use tokio::signal::unix::{SignalKind, signal};

use super::SignalListener;

/// The config file that applies to every user of the machine.
pub(crate) const SYSTEM_CONFIG: Option<&str> = Some("/etc/crush/crush.json");
/// The pager that is used if `PAGER` names none.
pub(crate) const DEFAULT_PAGER: Option<&str> = Some("less -R");

pub(crate) fn environment() -> Environment {
    std::env::vars_os().collect()
}

/// Starts to catch each signal that asks a process to exit.
pub(super) fn listen_for_exit_signals() -> io::Result<Vec<SignalListener>> {
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()];
    if !is_hangup_ignored() {
        kinds.push(SignalKind::hangup());
    }
    let mut listeners = Vec::new();
    for kind in kinds {
        let mut signal = signal(kind)?;
        let number = kind.as_raw_value() as u8;
        listeners.push(SignalListener { number, poll: Box::new(move |context| signal.poll_recv(context)) });
    }
    Ok(listeners)
}

/// Whether the process was started with SIGHUP ignored, as `nohup` does. Installing a handler would undo that.
#[expect(unsafe_code, reason = "there is no safe way to ask")]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
