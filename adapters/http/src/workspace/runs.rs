//! The queue of runs.
//!
//! A prompt that is sent with a `run_id` must get a turn of its own. The engine's queue would add it to the turn that
//! is running, so it waits here until its session is idle.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Connection, Event, Prompt, SessionEvent, Subscription};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::broadcast::Broadcaster;
use super::engine::EngineHandle;
use crate::payload::event::RunComplete;

/// The most runs that may wait for one session.
const MAX_WAITING: usize = 100;

/// Starts the waiting runs of a workspace's sessions, in order.
pub(crate) struct RunQueue {
    engine: Arc<EngineHandle>,
    broadcaster: Arc<Broadcaster>,
    tasks: TaskTracker,
    /// Each session's waiting runs, oldest first. A session has an entry only while a task is draining it.
    queues: Mutex<HashMap<SessionId, VecDeque<Arc<Run>>>>,
}

struct Run {
    id: String,
    prompt: Prompt,
    cancelled: CancellationToken,
}

/// Why a waiting run never got its turn.
enum NotStarted {
    /// A client cleared the queue, or the workspace closed.
    Cancelled,
    Failed(Failure),
}

impl RunQueue {
    pub(super) fn new(engine: Arc<EngineHandle>, broadcaster: Arc<Broadcaster>, tasks: TaskTracker) -> Self {
        Self { engine, broadcaster, tasks, queues: Mutex::default() }
    }

    /// The text of each prompt that waits for the session.
    pub(crate) fn waiting_prompts(&self, session: &SessionId) -> Vec<String> {
        let queues = self.queues.lock();
        let Some(queue) = queues.get(session) else { return Vec::new() };
        queue.iter().filter(|run| !run.cancelled.is_cancelled()).map(|run| run.prompt.text.clone()).collect()
    }

    /// Cancels the session's waiting runs. Each of them still gets its `run_complete` event.
    pub(crate) fn cancel_all(&self, session: &SessionId) {
        if let Some(queue) = self.queues.lock().get(session) {
            for run in queue {
                run.cancelled.cancel();
            }
        }
    }

    /// Starts a run at once if its session is idle, and queues it otherwise.
    pub(crate) async fn submit(
        self: &Arc<Self>,
        session: SessionId,
        prompt: Prompt,
        id: String,
    ) -> Result<(), Failure> {
        let run = Arc::new(Run { id, prompt, cancelled: CancellationToken::new() });
        let has_queue = self.queues.lock().contains_key(&session);
        if !has_queue {
            match self.start_turn(&session, &run).await {
                Err(failure) if failure.kind == Kind::Busy => {}
                result => return result,
            }
        }
        let mut queues = self.queues.lock();
        let queue = queues.entry(session.clone()).or_default();
        if queue.len() >= MAX_WAITING {
            return Err(Failure::new(format!("{MAX_WAITING} prompts are already waiting")).of(Kind::Conflict));
        }
        queue.push_back(run.clone());
        if queue.len() == 1 {
            self.tasks.spawn(self.clone().drain(session, run));
        }
        Ok(())
    }

    async fn start_turn(&self, session: &SessionId, run: &Run) -> Result<(), Failure> {
        let command = Command::StartTurn {
            session: Some(session.clone()),
            prompt: run.prompt.clone(),
            tag: Some(run.id.clone()),
        };
        self.engine.command(command).await
    }

    /// Starts the session's runs one after another, until its queue is empty.
    async fn drain(self: Arc<Self>, session: SessionId, first: Arc<Run>) {
        let mut next = Some(first);
        while let Some(run) = next {
            if let Err(reason) = self.start_when_idle(&session, &run).await {
                self.report_not_started(&session, &run, reason);
            }
            next = self.advance(&session);
        }
    }

    async fn start_when_idle(&self, session: &SessionId, run: &Run) -> Result<(), NotStarted> {
        // Listening begins before the first attempt, so that the end of the running turn cannot be missed.
        let listener = self.engine.listen(Subscription::Session(session.clone()));
        while !run.cancelled.is_cancelled() {
            match self.start_turn(session, run).await {
                Ok(()) if run.cancelled.is_cancelled() => {
                    // The run was cancelled while its turn was starting.
                    let cancel = Command::Cancel { session: session.clone() };
                    return self.engine.command(cancel).await.map_err(NotStarted::Failed);
                }
                Ok(()) => return Ok(()),
                Err(failure) if failure.kind == Kind::Busy => wait_for_turn_end(&*listener, run).await?,
                Err(failure) => return Err(NotStarted::Failed(failure)),
            }
        }
        Err(NotStarted::Cancelled)
    }

    /// A run without a turn causes no engine events, so its `run_complete` is made here.
    fn report_not_started(&self, session: &SessionId, run: &Run, reason: NotStarted) {
        let mut event =
            RunComplete { session_id: session.0.clone(), run_id: Some(run.id.clone()), ..RunComplete::default() };
        match reason {
            NotStarted::Cancelled => event.cancelled = true,
            NotStarted::Failed(failure) => event.error = Some(failure.message),
        }
        self.broadcaster.publish_run_complete(event);
    }

    /// Removes the session's first run, and returns the one after it.
    fn advance(&self, session: &SessionId) -> Option<Arc<Run>> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(session)?;
        queue.pop_front();
        let next = queue.front().cloned();
        if next.is_none() {
            queues.remove(session);
        }
        next
    }
}

async fn wait_for_turn_end(listener: &dyn Connection, run: &Run) -> Result<(), NotStarted> {
    loop {
        let Some(events) = run.cancelled.run_until_cancelled(listener.events()).await else {
            return Err(NotStarted::Cancelled);
        };
        let has_workspace_closed = events.is_empty();
        if has_workspace_closed {
            return Err(NotStarted::Cancelled);
        }
        if events.iter().any(|event| matches!(event, Event::Session { event: SessionEvent::TurnEnded { .. }, .. })) {
            return Ok(());
        }
    }
}
