//! Usage metrics, sent to the user's own OTLP collector by one more listener on the protocol. OTLP is the
//! OpenTelemetry protocol.
//!
//! This crate only counts. It must never know how a turn is carried out, and nothing that a user, a model or a tool
//! wrote may leave through it. `meter` counts events into a `batch`, which `collector` sends.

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

/// How often a batch is sent.
const PERIOD: Duration = Duration::from_secs(60);
/// How long the last batch may delay the exit.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

/// The background task that counts one workspace's events and sends the counts.
pub struct Reporter(JoinHandle<()>);

impl Reporter {
    /// Starts the task and returns at once. The first batch is sent after a minute, or when the workspace closes.
    pub fn start(
        endpoint: &Secret,
        connection: Arc<dyn Connection>,
        settings: Arc<dyn SettingsStore>,
        is_interactive: bool,
    ) -> Self {
        let endpoint = endpoint.clone();
        Self(tokio::spawn(async move {
            match Collector::new(&endpoint, settings, is_interactive) {
                Some(collector) => count_and_send(&*connection, Arc::new(collector)).await,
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

/// Counts events and sends a batch in each period, until the workspace closes.
async fn count_and_send(connection: &dyn Connection, collector: Arc<Collector>) {
    let mut meter = Meter::new();
    let mut sending = JoinSet::new();
    let mut next_send = Instant::now() + PERIOD;
    loop {
        tokio::select! {
            events = connection.events() => {
                if events.is_empty() {
                    break;
                }
                for event in events {
                    meter.observe(&event, Instant::now());
                    open_session_at_turn_start(connection, event).await;
                }
            }
            () = sleep_until(next_send) => {
                next_send = Instant::now() + PERIOD;
                sending.spawn(Arc::clone(&collector).send(meter.take_batch()));
            }
            // Finished sends are collected, or they would pile up in the set.
            Some(_) = sending.join_next() => {}
        }
    }
    collector.send(meter.take_batch()).await;
    while sending.join_next().await.is_some() {}
}

/// Opening a session yields a snapshot, which alone says what the session had cost before this turn.
async fn open_session_at_turn_start(connection: &dyn Connection, event: Event) {
    if let Event::Session { session, event: SessionEvent::TurnStarted } = event
        && !session.is_subagent()
    {
        // If this fails, only the cost of one step goes uncounted.
        let _ = connection.command(Command::OpenSession { session }).await;
    }
}
