//! Signals that ask us to end. They are caught so that the session is stored and children are stopped first.

use crush_domain::failure::Failure;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::status::Status;

pub(crate) struct Signals(Vec<(u8, Signal)>);

impl Signals {
    pub(crate) fn listen() -> Result<Self, Failure> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let listeners: std::io::Result<_> =
            kinds.into_iter().map(|kind| Ok((kind.as_raw_value() as u8, signal(kind)?))).collect();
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
