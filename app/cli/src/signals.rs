//! Signals that ask us to end. They are caught so that the session is stored and children are stopped first.

use crush_domain::failure::Failure;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::status::Status;

pub(crate) struct Signals(Vec<(u8, Signal)>);

impl Signals {
    pub(crate) fn listen() -> Result<Self, Failure> {
        let hangup = Some(SignalKind::hangup()).filter(|_| !is_hangup_ignored());
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        let listeners: std::io::Result<_> = kinds.map(|kind| Ok((kind.as_raw_value() as u8, signal(kind)?))).collect();
        listeners.map(Self).map_err(|error| Failure::new(format!("cannot listen for signals: {error}")))
    }

    /// Does `work`, or drops it when a signal comes first.
    pub(crate) async fn or_interrupted(
        mut self,
        work: impl Future<Output = Result<Status, Failure>>,
    ) -> Result<Status, Failure> {
        let signalled = std::future::poll_fn(|context| {
            let received =
                self.0.iter_mut().find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            received.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        });
        tokio::select! {
            biased;
            number = signalled => Ok(Status::Signalled(number)),
            status = work => status,
        }
    }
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
