//! Usage metrics, sent to the user's own OTLP collector by one more listener on the protocol.
//!
//! This crate counts. It must never know how a turn is carried out, and nothing that a user, a model
//! or a tool wrote may leave through it.

mod batch;
mod collector;
mod device;
mod labels;
mod meter;

use std::sync::Arc;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_ports::config::SettingsStore;
use crush_ports::protocol::{Command, Connection, Event, SessionEvent};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until, timeout};

use self::collector::Collector;
use self::meter::Meter;

const PERIOD: Duration = Duration::from_secs(60);
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Reporter(JoinHandle<()>);

impl Reporter {
    /// Returns at once. Nothing is sent for a minute, or until the workspace closes.
    pub fn start(
        endpoint: &Secret,
        connection: Arc<dyn Connection>,
        config: Arc<dyn SettingsStore>,
        is_interactive: bool,
    ) -> Self {
        let endpoint = endpoint.clone();
        Self(tokio::spawn(async move {
            match Collector::new(&endpoint, config, is_interactive) {
                Some(collector) => listen(&*connection, Arc::new(collector)).await,
                None => tracing::warn!("sending no metrics: the endpoint is not an http or https URL"),
            }
        }))
    }

    /// Waits briefly for the last batch to be sent. The workspace must have shut down.
    pub async fn finish(mut self) {
        if timeout(EXIT_TIMEOUT, &mut self.0).await.is_err() {
            tracing::warn!("could not send metrics: the collector did not answer before the exit");
            self.0.abort();
        }
    }
}

async fn listen(connection: &dyn Connection, collector: Arc<Collector>) {
    let (mut meter, mut sending) = (Meter::new(), JoinSet::new());
    let mut due = Instant::now() + PERIOD;
    loop {
        tokio::select! {
            events = connection.events() => {
                if events.is_empty() {
                    break;
                }
                for event in events {
                    meter.observe(&event, Instant::now());
                    if let Event::Session { session, event: SessionEvent::TurnStarted } = event && !session.is_of_a_sub_agent() {
                        // Only a snapshot tells what the session had cost before. Without one, a step's cost is missed.
                        let _ = connection.command(Command::OpenSession { session }).await;
                    }
                }
            }
            () = sleep_until(due) => {
                due = Instant::now() + PERIOD;
                sending.spawn(Arc::clone(&collector).send(meter.take()));
            }
            Some(_) = sending.join_next() => {}
        }
    }
    collector.send(meter.take()).await;
    while sending.join_next().await.is_some() {}
}
