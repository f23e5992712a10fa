//! A session in memory. Every change is stored first, then applied here, and then announced.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::{Failure, Kind};
use crush_domain::model::ModelRef;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::question::Response;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::turn::Outcome;
use crush_ports::clock::Clock;
use crush_ports::protocol::{
    Activity, Decision, Event, PermissionRequest, QuestionRequest, QueuedPrompt, RequestId, SessionEvent, SubagentView,
};
use crush_ports::store::{Change, Claim, SessionStore};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio_util::sync::CancellationToken;

use super::state::{SessionState, TurnStatus};
use super::terms::PromptTerms;
use crate::event_bus::EventBus;
use crate::new_id;

/// The user is told when a write to the store takes longer than this.
const SLOW_STORE: Duration = Duration::from_secs(5);

pub(crate) struct ActiveSession {
    id: SessionId,
    turn_lock: Arc<tokio::sync::Mutex<()>>,
    /// An event that describes a change of this state is sent while it is still locked. So a client that takes a
    /// snapshot gets each change exactly once: in the snapshot, or as an event after it.
    state: Mutex<SessionState>,
    /// They are apart from `state`, since they are read while that is locked.
    terms: PromptTerms,
    /// Is signalled by every event but those that stream.
    changes: watch::Sender<()>,
    bus: Arc<EventBus>,
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
}

impl ActiveSession {
    pub(crate) fn new(id: SessionId, bus: Arc<EventBus>, store: Arc<dyn SessionStore>, clock: Arc<dyn Clock>) -> Self {
        let state = Mutex::new(SessionState::unloaded(id.clone()));
        let changes = watch::Sender::new(());
        Self { id, turn_lock: Arc::default(), state, terms: PromptTerms::default(), changes, bus, store, clock }
    }

    pub(crate) fn id(&self) -> &SessionId {
        &self.id
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, SessionState> {
        self.state.lock()
    }

    pub(crate) fn terms(&self) -> &PromptTerms {
        &self.terms
    }

    /// Waits for the turn lock.
    pub(crate) async fn lock(self: &Arc<Self>) -> SessionGuard {
        SessionGuard { _lock: self.turn_lock.clone().lock_owned().await, session: self.clone() }
    }

    /// Returns a receiver that learns when the session changes, apart from text and output that stream in.
    pub(crate) fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(crate) fn emit(&self, event: SessionEvent) {
        if !matches!(event, SessionEvent::Delta { .. } | SessionEvent::Output { .. }) {
            self.changes.send_replace(());
        }
        self.bus.broadcast(Event::Session { session: self.id.clone(), event });
    }

    pub(crate) fn notice(&self, text: String) {
        self.emit(SessionEvent::Notice(text));
    }

    /// The time for a new message. Readers sort by it, so it never runs backwards, even if the clock does.
    pub(crate) fn now(&self) -> Timestamp {
        let last = self.state().history.messages().last().map_or(0, |last| last.created_at);
        self.clock.now().max(last)
    }

    /// Stores the changes, applies them and announces them.
    pub(crate) async fn commit(&self, changes: Vec<Change>) -> Result<(), Failure> {
        let mut write = self.store.commit(&self.id, changes.clone());
        match tokio::time::timeout(SLOW_STORE, &mut write).await {
            Ok(written) => written?,
            Err(_) => {
                self.notice(
                    "The session's store does not answer. Waiting for it, so that nothing goes on unsaved.".into(),
                );
                write.await?;
            }
        }
        self.apply_stored(changes);
        Ok(())
    }

    /// Adds a message with the user's role, as the output of a `!` command or a hook's feedback has.
    pub(crate) async fn add_user_message(&self, parts: Vec<Part>) -> Result<(), Failure> {
        let message = Message::new(MessageId(new_id()), Role::User, parts, self.now());
        self.commit(vec![Change::Message(Arc::new(message))]).await
    }

    /// Applies and announces changes that are in the store already.
    pub(crate) fn apply_stored(&self, changes: Vec<Change>) {
        let mut state = self.state();
        for event in state.apply(changes, self.clock.now()) {
            self.emit(event);
        }
    }

    /// Frees the history of a session that is idle and that nobody has open.
    pub(crate) fn unload_if_unused(&self) {
        let Ok(_turn_lock) = self.turn_lock.try_lock() else { return };
        if !self.is_busy() && self.bus.viewer_count(&self.id) == 0 {
            self.state().history.unload();
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.state().turn.is_some()
    }

    pub(crate) fn ensure_idle(&self) -> Result<(), Failure> {
        if self.is_busy() {
            let failure = Failure::new("the session is busy").hint("wait for its turn to end, or cancel it");
            return Err(failure.of(Kind::Busy));
        }
        Ok(())
    }

    /// Tells clients what the running turn is doing, if that has changed.
    pub(crate) fn set_activity(&self, activity: Activity) {
        let mut state = self.state();
        if let Some(turn) = &mut state.turn
            && turn.activity != activity
        {
            turn.activity = activity.clone();
            self.emit(SessionEvent::Activity(activity));
        }
    }

    pub(crate) fn is_background(&self) -> bool {
        self.state().turn.as_ref().is_some_and(|turn| turn.is_background)
    }

    pub(crate) fn mark_background(&self) {
        if let Some(turn) = &mut self.state().turn {
            turn.is_background = true;
        }
    }

    /// Tells clients which sub-agents of the running turn are at work in the background.
    pub(crate) fn set_subagents(&self, subagents: Vec<SubagentView>) {
        if let Some(turn) = &mut self.state().turn {
            turn.subagents.clone_from(&subagents);
            self.emit(SessionEvent::Subagents(subagents));
        }
    }

    /// Waits for any client's decision on a call. It returns `None` if the turn is cancelled first.
    pub(crate) async fn ask_approval(
        &self,
        request: PermissionRequest,
        cancel: &CancellationToken,
    ) -> Option<Decision> {
        let id = request.id.clone();
        let decision = {
            let mut state = self.state();
            let decision = state.interactions.open_approval(request.clone());
            self.emit(SessionEvent::PermissionAsked(request));
            decision
        };
        let decision = cancel.run_until_cancelled(decision).await.and_then(Result::ok);
        // The request is still open if the turn was cancelled.
        self.answer_approval(&id, &Decision::Deny);
        decision
    }

    /// Passes on a client's decision, and returns whether the request was still open.
    pub(crate) fn answer_approval(&self, id: &RequestId, decision: &Decision) -> bool {
        let mut state = self.state();
        let Some(sender) = state.interactions.close_approval(id) else { return false };
        let is_granted = matches!(decision, Decision::AllowOnce | Decision::AllowForSession | Decision::AllowAlways);
        self.emit(SessionEvent::PermissionClosed { request: id.clone(), is_granted });
        sender.send(decision.clone()).is_ok()
    }

    /// Waits for any client's responses. It returns `None` if the questions are dismissed or the turn is cancelled.
    pub(crate) async fn ask_questions(
        &self,
        request: QuestionRequest,
        cancel: &CancellationToken,
    ) -> Option<Vec<Response>> {
        let id = request.id.clone();
        let responses = {
            let mut state = self.state();
            let responses = state.interactions.open_questions(request.clone());
            self.emit(SessionEvent::QuestionAsked(request));
            responses
        };
        let responses = cancel.run_until_cancelled(responses).await.and_then(Result::ok);
        self.answer_questions(&id, None);
        responses
    }

    /// Passes on a client's responses, or its dismissal, and returns whether the questions were still open.
    pub(crate) fn answer_questions(&self, id: &RequestId, responses: Option<&[Response]>) -> bool {
        let mut state = self.state();
        let Some(sender) = state.interactions.close_questions(id) else { return false };
        self.emit(SessionEvent::QuestionClosed(id.clone()));
        match responses {
            Some(responses) => sender.send(responses.to_vec()).is_ok(),
            None => true,
        }
    }
}

/// Proof that a session's turn lock is held.
///
/// The lock is held while a prompt is accepted and while a turn starts or ends, so that no prompt is queued behind a
/// turn that has gone. It also keeps a loaded session from being unloaded.
pub(crate) struct SessionGuard {
    session: Arc<ActiveSession>,
    _lock: OwnedMutexGuard<()>,
}

impl Deref for SessionGuard {
    type Target = Arc<ActiveSession>;

    fn deref(&self) -> &Self::Target {
        &self.session
    }
}

impl SessionGuard {
    /// Fills in a session that has just been created in the store, and announces it.
    pub(crate) fn begin(&self, session: Session, model: ModelRef) {
        self.state().begin(session.clone(), model);
        self.emit(SessionEvent::Created(session));
    }

    pub(crate) async fn ensure_loaded(&self) -> Result<(), Failure> {
        if self.state().history.is_loaded() {
            return Ok(());
        }
        self.reload().await
    }

    /// Reads an idle session from the store again, and tells its viewers what another process has changed.
    pub(crate) async fn reload(&self) -> Result<(), Failure> {
        let Some(stored) = self.store.load(&self.id).await? else {
            return Err(Failure::new(format!("session not found: {}", self.id)).of(Kind::NotFound));
        };
        let mut state = self.state();
        for event in state.load(stored) {
            self.emit(event);
        }
        Ok(())
    }

    /// Takes the right to run a turn, and loads whatever other processes have added to the session.
    pub(crate) async fn claim(&self) -> Result<Claim, Failure> {
        self.ensure_idle()?;
        let claim = self.store.claim(&self.id).await?;
        let is_current = self.state().history.is_current(claim.last_message.as_ref());
        if !is_current {
            self.reload().await?;
        }
        Ok(claim)
    }

    /// Returns the changes that move every waiting prompt into the conversation. The lock makes sure that a prompt is
    /// either sent or withdrawn, and never both.
    pub(crate) fn drain_queue_changes(&self) -> Vec<Change> {
        let now = self.now();
        self.state().queue.drain_changes(now)
    }

    pub(crate) fn mark_turn_started(&self, claim: Option<Claim>, tag: Option<String>) {
        let mut state = self.state();
        state.turn = Some(TurnStatus {
            activity: Activity::AskingModel,
            tag: tag.clone(),
            subagents: Vec::new(),
            is_background: false,
            _claim: claim,
        });
        self.emit(SessionEvent::TurnStarted);
        if let Some(tag) = tag {
            self.emit(SessionEvent::Tagged(tag));
        }
    }

    /// Announces the end of the turn, and gives each of the `unsent` prompts back to the client that sent it.
    pub(crate) fn mark_turn_ended(&self, outcome: &Outcome, unsent: &[QueuedPrompt]) {
        let mut state = self.state();
        state.turn = None;
        // A draft that is still here could not be stored.
        state.draft = None;
        self.bus.send_per_client(|client| {
            let own_prompts = unsent.iter().filter(|queued| queued.sender == client);
            let unsent = own_prompts.map(|queued| queued.prompt.clone()).collect();
            Event::Session {
                session: self.id.clone(),
                event: SessionEvent::TurnEnded { outcome: outcome.clone(), unsent },
            }
        });
        if !state.queue.is_empty() {
            self.emit(SessionEvent::Queue(state.queue.view()));
        }
    }

    /// Frees the history, which is read again when it is next needed.
    pub(crate) fn unload(&self) {
        self.state().history.unload();
    }
}

#[cfg(test)]
mod tests {
    use crush_ports::protocol::{Preview, Subscription};

    use super::*;
    use crate::test_support::{MockStore, prompt, session_on};

    fn permission_request() -> PermissionRequest {
        PermissionRequest {
            id: RequestId("r".into()),
            call_id: "c".into(),
            tool: "bash".into(),
            action: "execute".into(),
            input: serde_json::Value::Null,
            reason: String::new(),
            preview: Preview::Read { path: "a".into() },
            rules: Vec::new(),
            yolo_would_allow: true,
        }
    }

    #[tokio::test]
    async fn a_change_that_cannot_be_stored_is_neither_applied_nor_announced() {
        let mut store = MockStore::new();
        store.expect_commit().returning(|_, _| Err(Failure::new("the disk is full")));
        let bus = Arc::new(EventBus::default());
        let inbox = bus.subscribe(Subscription::Everything, Event::Reconnected);
        let session = session_on(store, bus);

        assert!(session.commit(vec![Change::Message(Arc::new(prompt("hi")))]).await.is_err());
        assert!(session.state().history.messages().is_empty());
        assert_eq!(inbox.take().await, [Event::Reconnected]);
    }

    #[tokio::test]
    async fn the_first_answer_to_an_approval_wins() {
        let session = session_on(MockStore::new(), Arc::default());
        let cancel = CancellationToken::new();
        let answer_twice = async {
            let id = RequestId("r".into());
            [session.answer_approval(&id, &Decision::AllowOnce), session.answer_approval(&id, &Decision::Deny)]
        };
        let (decision, accepted) =
            tokio::join!(biased; session.ask_approval(permission_request(), &cancel), answer_twice);
        assert_eq!(decision, Some(Decision::AllowOnce));
        assert_eq!(accepted, [true, false]);
    }

    #[tokio::test]
    async fn a_cancelled_approval_is_closed() {
        let session = session_on(MockStore::new(), Arc::default());
        let cancel = CancellationToken::new();
        cancel.cancel();
        assert_eq!(session.ask_approval(permission_request(), &cancel).await, None);
        assert!(!session.answer_approval(&RequestId("r".into()), &Decision::AllowOnce));
    }
}
