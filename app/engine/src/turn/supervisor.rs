//! Owns the running turns, those of sub-agents included. It starts them, cancels them and announces their end.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::turn::{Outcome, Turn};
use crush_ports::jobs::Jobs;
use crush_ports::protocol::QueuedPrompt;
use crush_ports::recall::Recall;
use crush_ports::store::{Change, Claim};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::factory::TurnFactory;
use super::runner::{TurnKind, TurnRunner};
use super::state::TurnState;
use super::subagents::Subagents;
use super::waker::Waker;
use crate::background::BackgroundWork;
use crate::client::ClientContext;
use crate::event_bus::EventBus;
use crate::publisher::AgentPublisher;
use crate::services::Services;
use crate::session::active::SessionGuard;
use crate::session::hooks::SessionHooks;
use crate::session::registry::SessionRegistry;
use crate::tasks::Tasks;

/// The recall index is updated this long after a turn. A session's row records its time to the second, so an earlier
/// update could miss a later change within the same second.
const INDEX_DELAY: Duration = Duration::from_secs(3);

pub(crate) struct TurnSupervisor {
    recall: Arc<dyn Recall>,
    jobs: Arc<dyn Jobs>,
    waker: Waker,
    factory: Arc<TurnFactory>,
    sessions: Arc<SessionRegistry>,
    hooks: Arc<SessionHooks>,
    background: Arc<BackgroundWork>,
    publisher: Arc<AgentPublisher>,
    bus: Arc<EventBus>,
    tasks: Tasks,
    running: Mutex<HashMap<SessionId, RunningTurn>>,
}

pub(crate) struct NewTurn {
    pub kind: TurnKind,
    pub client: Arc<ClientContext>,
    pub claim: Claim,
    /// A name by which the client recognises its turn among the session's events.
    pub tag: Option<String>,
}

struct RunningTurn {
    cancel: CancellationToken,
    client: Arc<ClientContext>,
    /// Whether the client has ended the turn by leaving, so that it cannot take waiting prompts back.
    is_abandoned: bool,
}

impl TurnSupervisor {
    pub(crate) fn new(
        services: &Services,
        factory: Arc<TurnFactory>,
        sessions: Arc<SessionRegistry>,
        hooks: Arc<SessionHooks>,
        background: Arc<BackgroundWork>,
        publisher: Arc<AgentPublisher>,
        bus: Arc<EventBus>,
    ) -> Self {
        Self {
            recall: services.recall.clone(),
            jobs: services.jobs.clone(),
            waker: Waker::new(services.jobs.clone(), sessions.clone(), bus.clone()),
            tasks: factory.tasks.clone(),
            factory,
            sessions,
            hooks,
            background,
            publisher,
            bus,
            running: Mutex::default(),
        }
    }

    pub(crate) fn factory(&self) -> &TurnFactory {
        &self.factory
    }

    pub(super) fn sessions(&self) -> &SessionRegistry {
        &self.sessions
    }

    pub(crate) fn ensure_open(&self) -> Result<(), Failure> {
        if self.tasks.is_closing() {
            return Err(Failure::new("the workspace is closing").of(Kind::Conflict));
        }
        Ok(())
    }

    /// Starts a turn in an idle session. It runs in a task of its own.
    pub(crate) fn start(self: &Arc<Self>, session: &SessionGuard, turn: NewTurn) {
        let state = TurnState::new(Arc::clone(session), turn.client, self.tasks.cancellation_token());
        if turn.kind == TurnKind::Prompt {
            self.waker.allow(session.id(), state.client());
            state.client().record_prompt();
        }
        session.mark_turn_started(Some(turn.claim), turn.tag);
        self.publisher.start(session, state.client());
        self.spawn(Arc::new(state), turn.kind);
    }

    /// Starts a sub-agent's turn, which works under its parent's claim.
    pub(super) fn start_subagent(
        self: &Arc<Self>,
        session: &SessionGuard,
        state: Arc<TurnState>,
    ) -> JoinHandle<Outcome> {
        session.mark_turn_started(None, None);
        self.spawn(state, TurnKind::Prompt)
    }

    /// Cancels a session's turn, and its prompts whose hooks are still running. The turn's token reaches its request
    /// to the model, its tools and its sub-agents.
    pub(crate) fn cancel(&self, session: &SessionId) {
        self.hooks.cancel_prompts_of_session(session);
        self.keep_asleep(session);
        if let Some(turn) = self.running.lock().get(session) {
            turn.cancel.cancel();
        }
    }

    /// Keeps the end of a job from starting a turn in the session, until the user has sent another prompt.
    pub(crate) fn keep_asleep(&self, session: &SessionId) {
        self.waker.forbid(session);
    }

    /// Starts a turn in a session that has become idle, once one of its jobs has ended.
    fn wake_for_jobs(self: &Arc<Self>, session: &SessionId) {
        let Some(alarm) = self.waker.alarm_of(session) else { return };
        let this = self.clone();
        self.tasks.spawn_until_closed(async move {
            if let Some((session, turn)) = this.waker.wait(alarm).await {
                this.start(&session, turn);
            }
        });
    }

    /// Cancels a session's turn because the client that started it is leaving.
    pub(crate) fn abandon(&self, session: &SessionId, client: &Arc<ClientContext>) {
        if self.is_background(session) {
            return;
        }
        let mut running = self.running.lock();
        let Some(turn) = running.get_mut(session) else { return };
        // A client that runs only one turn means that turn, although it may have reconnected since it began.
        if Arc::ptr_eq(&turn.client, client) || client.behavior().exits_after_turn {
            turn.is_abandoned = true;
            turn.cancel.cancel();
        }
    }

    /// Cancels every turn that has not been sent to the background, because the process is leaving its terminal.
    pub(crate) fn abandon_foreground_turns(&self) {
        for (session, turn) in self.running.lock().iter_mut() {
            if !session.is_subagent() && !self.is_background(session) {
                turn.is_abandoned = true;
                turn.cancel.cancel();
            }
        }
    }

    fn is_background(&self, session: &SessionId) -> bool {
        self.sessions.get(session).is_some_and(|session| session.is_background())
    }

    fn spawn(self: &Arc<Self>, state: Arc<TurnState>, kind: TurnKind) -> JoinHandle<Outcome> {
        let running =
            RunningTurn { cancel: state.cancel_token().clone(), client: state.client().clone(), is_abandoned: false };
        self.running.lock().insert(state.session().id().clone(), running);
        state.session().set_activity(kind.first_activity());
        let isolator = self.factory.isolator.clone();
        let spawner = Arc::new(Subagents { supervisor: self.clone(), isolator, parent: state.clone() });
        let runner = self.factory.build_runner(&state, spawner);
        // Several sessions can work at once, so each line that a turn logs names its session.
        let span = tracing::info_span!("turn", session = %state.session().id());
        self.tasks.spawn(self.clone().supervise(state, runner, kind).instrument(span))
    }

    /// Runs a turn, and goes on with it for as long as new prompts arrive before it has ended.
    async fn supervise(self: Arc<Self>, state: Arc<TurnState>, runner: TurnRunner, mut kind: TurnKind) -> Outcome {
        runner.wait_for_tools(&kind).await;
        // A prompt that a crash left in the queue waits for the user's next prompt, not for a command or a summary.
        let left_over = if kind == TurnKind::Prompt { Vec::new() } else { state.session().state().queue.ids() };
        let mut turn = Turn::default();
        loop {
            let outcome = match AssertUnwindSafe(runner.run(&mut turn, kind)).catch_unwind().await {
                Ok(Ok(outcome)) => outcome,
                Ok(Err(failure)) => Outcome::Failed(failure),
                Err(_) => Outcome::Failed(Failure::new("the turn hit a bug in crush").hint("the log has the details")),
            };
            if outcome != Outcome::Done {
                runner.stop_subagents().await;
            }
            let session = state.session().lock().await;
            let has_new_prompt = session.state().queue.ids().iter().any(|prompt| !left_over.contains(prompt));
            if outcome != Outcome::Done || !has_new_prompt {
                self.finish(&session, &state, &outcome).await;
                return outcome;
            }
            kind = TurnKind::Prompt;
            self.waker.allow(session.id(), state.client());
        }
    }

    async fn finish(self: &Arc<Self>, session: &SessionGuard, state: &TurnState, outcome: &Outcome) {
        if let Outcome::Failed(failure) | Outcome::Stopped(failure) = outcome {
            tracing::error!(error = %failure.message, "turn ended early");
        }
        if !matches!(outcome, Outcome::Failed(_)) {
            self.sessions.save_model(session).await;
        }
        session.terms().end_model_choice();
        let turn = self.running.lock().remove(session.id());
        // If nobody is left to take the waiting prompts back, they stay stored.
        let is_abandoned = self.tasks.is_closing() || turn.is_some_and(|turn| turn.is_abandoned);
        let unsent = if is_abandoned { Vec::new() } else { self.take_back_prompts(session).await };
        self.publisher.finish(session.id(), outcome, self.bus.has_person_viewing(session.id())).await;
        session.mark_turn_ended(outcome, &unsent);
        // A sub-agent's session stays loaded, since its parent reads the answer from it.
        if state.subagent().is_some() {
            self.jobs.hand_over(session.id(), state.visible_session().id());
            return;
        }
        // After a cancel, a refusal, a limit or an error, it is for the user to say whether the work goes on.
        if *outcome != Outcome::Done {
            self.keep_asleep(session.id());
        }
        self.wake_for_jobs(session.id());
        self.start_follow_up_work(state);
        if self.bus.viewer_count(session.id()) == 0 {
            session.unload();
        }
    }

    /// Removes from the queue the prompts whose senders still have the session open, and returns them.
    async fn take_back_prompts(&self, session: &SessionGuard) -> Vec<QueuedPrompt> {
        let mut prompts = session.state().queue.view();
        prompts.retain(|queued| self.bus.is_viewing(queued.sender, session.id()));
        if prompts.is_empty() {
            return prompts;
        }
        let changes = prompts.iter().map(|queued| Change::Dequeue(queued.id.clone())).collect();
        match session.commit(changes).await {
            Ok(()) => prompts,
            Err(_) => Vec::new(),
        }
    }

    fn start_follow_up_work(&self, state: &TurnState) {
        self.hooks.notify_when_idle(state.session());
        self.background.refresh_credits();
        if state.client().behavior().updates_recall_index && !state.settings().recall.is_empty() {
            let recall = self.recall.clone();
            self.tasks.spawn_until_closed(async move {
                tokio::time::sleep(INDEX_DELAY).await;
                recall.refresh().await;
            });
        }
    }
}
