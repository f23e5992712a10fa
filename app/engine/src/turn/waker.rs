//! Decides when an idle session starts a turn by itself, because a job that its model started has ended.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use crush_domain::session::SessionId;
use crush_ports::jobs::Jobs;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::runner::TurnKind;
use super::supervisor::NewTurn;
use crate::client::ClientContext;
use crate::event_bus::EventBus;
use crate::session::active::SessionGuard;
use crate::session::registry::SessionRegistry;

pub(super) struct Waker {
    jobs: Arc<dyn Jobs>,
    sessions: Arc<SessionRegistry>,
    bus: Arc<EventBus>,
    /// The sessions that may be woken.
    alarms: Mutex<HashMap<SessionId, Alarm>>,
}

/// The permission to wake one session.
#[derive(Clone)]
pub(super) struct Alarm {
    session: SessionId,
    /// The client whose rules and mode the new turn gets. Once it has left, nothing is woken.
    client: Weak<ClientContext>,
    cancel: CancellationToken,
}

impl Waker {
    pub(super) fn new(jobs: Arc<dyn Jobs>, sessions: Arc<SessionRegistry>, bus: Arc<EventBus>) -> Self {
        Self { jobs, sessions, bus, alarms: Mutex::default() }
    }

    /// Allows the session to be woken for `client`, if that kind of client wants it.
    pub(super) fn allow(&self, session: &SessionId, client: &Arc<ClientContext>) {
        self.forbid(session);
        if client.behavior().wakes_for_jobs {
            let alarm =
                Alarm { session: session.clone(), client: Arc::downgrade(client), cancel: CancellationToken::new() };
            self.alarms.lock().insert(session.clone(), alarm);
        }
    }

    pub(super) fn forbid(&self, session: &SessionId) {
        if let Some(alarm) = self.alarms.lock().remove(session) {
            alarm.cancel.cancel();
        }
    }

    pub(super) fn alarm_of(&self, session: &SessionId) -> Option<Alarm> {
        self.alarms.lock().get(session).cloned()
    }

    /// Waits for a job to end, and returns the locked session with the turn to start in it. Returns `None` if the
    /// session is not to be woken after all. The model then hears of the job in its next step.
    pub(super) async fn wait(&self, alarm: Alarm) -> Option<(SessionGuard, NewTurn)> {
        alarm.cancel.run_until_cancelled(self.jobs.wait_for_own_end(&alarm.session)).await??;
        let session = self.sessions.get(&alarm.session)?.lock().await;
        let client = alarm.client.upgrade()?;
        let is_open = self.bus.viewer_count(&alarm.session) > 0;
        if !is_open || !self.jobs.has_ended_jobs(&alarm.session) {
            return None;
        }
        // The claim fails if a turn is running, here or in another process.
        let claim = session.claim().await.ok()?;
        if alarm.cancel.is_cancelled() {
            return None;
        }
        Some((session, NewTurn { kind: TurnKind::Prompt, client, claim, tag: None }))
    }
}
