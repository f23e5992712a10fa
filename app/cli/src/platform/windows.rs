//! Variables, signals and default locations on Windows.

use std::io;

use crush_domain::environment::Environment;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

use super::{HANGUP, INTERRUPT, SignalListener};

/// Windows has no place for a config file that applies to every user.
pub(crate) const SYSTEM_CONFIG: Option<&str> = None;
/// Output is paged only if `PAGER` names a pager.
pub(crate) const DEFAULT_PAGER: Option<&str> = None;

const QUIT: u8 = 3;
const TERMINATE: u8 = 15;

/// Windows ignores the case of a variable's name, so names are put in upper case and `Path` is found as `PATH`. `HOME`
/// is added, since it is seldom set.
pub(crate) fn environment() -> Environment {
    let home = std::env::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
    std::env::vars_os().map(|(name, value)| (name.to_ascii_uppercase(), value)).chain(home).collect()
}

/// Starts to catch each console event that asks a process to exit, under the number of the matching Unix signal.
pub(super) fn listen_for_exit_signals() -> io::Result<Vec<SignalListener>> {
    let mut close = ctrl_close()?;
    let mut interrupt = ctrl_c()?;
    let mut quit = ctrl_break()?;
    let mut shutdown = ctrl_shutdown()?;
    Ok(vec![
        SignalListener { number: HANGUP, poll: Box::new(move |context| close.poll_recv(context)) },
        SignalListener { number: INTERRUPT, poll: Box::new(move |context| interrupt.poll_recv(context)) },
        SignalListener { number: QUIT, poll: Box::new(move |context| quit.poll_recv(context)) },
        SignalListener { number: TERMINATE, poll: Box::new(move |context| shutdown.poll_recv(context)) },
    ])
}
