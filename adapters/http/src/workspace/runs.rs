//! Prompts that are to have turns of their own, waiting for their session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Event, Prompt, SessionEvent, Subscription};
use tokio_util::sync::CancellationToken;

use crate::api::events::RunComplete;
use crate::lock;
use crate::workspace::hosted::HostedWorkspace;

const MAX_WAITING: usize = 100;

/// By session, the oldest first. A session has an entry for as long as a task serves it.
#[derive(Default)]
pub(crate) struct RunQueue(Mutex<HashMap<SessionId, Vec<Arc<Run>>>>);

struct Run {
    id: String,
    prompt: Prompt,
    dropped: CancellationToken,
}

impl RunQueue {
    pub(crate) fn waiting(&self, session: &SessionId) -> Vec<String> {
        let lines = lock(&self.0);
        let waiting = lines.get(session).into_iter().flatten().filter(|run| !run.dropped.is_cancelled());
        waiting.map(|run| run.prompt.text.clone()).collect()
    }

    pub(crate) fn drop_all(&self, session: &SessionId) {
        lock(&self.0).get(session).into_iter().flatten().for_each(|run| run.dropped.cancel());
    }

    /// Removes the first, and gives the next.
    fn advance(&self, session: &SessionId) -> Option<Arc<Run>> {
        let mut lines = lock(&self.0);
        let line = lines.get_mut(session)?;
        line.remove(0);
        line.first().cloned().or_else(|| lines.remove(session).and(None))
    }
}

impl HostedWorkspace {
    pub(crate) async fn submit(
        self: &Arc<Self>,
        session: SessionId,
        prompt: Prompt,
        id: String,
    ) -> Result<(), Failure> {
        let run = Arc::new(Run { id, prompt, dropped: CancellationToken::new() });
        if !lock(&self.runs.0).contains_key(&session) {
            match self.start(&session, &run).await {
                Err(failure) if failure.kind == Kind::Busy => {}
                started => return started,
            }
        }
        let mut lines = lock(&self.runs.0);
        let line = lines.entry(session.clone()).or_default();
        if line.len() >= MAX_WAITING {
            return Err(Failure::new(format!("{MAX_WAITING} prompts are already waiting")).of(Kind::Conflict));
        }
        line.push(run.clone());
        if line.len() == 1 {
            self.relays.spawn(self.clone().serve(session, run));
        }
        Ok(())
    }

    async fn start(&self, session: &SessionId, run: &Run) -> Result<(), Failure> {
        let (session, prompt, tag) = (Some(session.clone()), run.prompt.clone(), Some(run.id.clone()));
        self.command(Command::StartTurn { session, prompt, tag }).await
    }

    async fn serve(self: Arc<Self>, session: SessionId, first: Arc<Run>) {
        let mut next = Some(first);
        while let Some(run) = next {
            if let Err(error) = self.start_in_turn(&session, &run).await {
                self.mirror.complete(RunComplete::unstarted(&session, run.id.clone(), error));
            }
            next = self.runs.advance(&session);
        }
    }

    /// An error without a failure means that the run was dropped.
    async fn start_in_turn(&self, session: &SessionId, run: &Run) -> Result<(), Option<Failure>> {
        let listener = self.listen(Subscription::Session(session.clone()));
        let is_an_end = |event: &Event| matches!(event, Event::Session { event: SessionEvent::TurnEnded { .. }, .. });
        while !run.dropped.is_cancelled() {
            match self.start(session, run).await {
                Ok(()) if run.dropped.is_cancelled() => {
                    return Ok(self.command(Command::Cancel { session: session.clone() }).await?);
                }
                Err(failure) if failure.kind == Kind::Busy => {}
                started => return Ok(started?),
            }
            loop {
                let events = run.dropped.run_until_cancelled(listener.events()).await;
                if events.filter(|events| !events.is_empty()).ok_or(None)?.iter().any(is_an_end) {
                    break;
                }
            }
        }
        Err(None)
    }
}
