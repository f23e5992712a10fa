//! The state of one open session, apart from its messages, which the transcript holds.

use crush_domain::session::{Session, SessionId, TodoStatus};
use crush_ports::protocol::{Activity, ModelView, QueuedPrompt, RequestId, SessionEvent, SessionView};

use super::changes::ChangedFiles;
use super::turn::Turn;

/// The sender of a prompt that was queued before the workspace opened. Any client may treat it as its own.
const NO_SENDER: u64 = 0;

/// A session as its events have described it so far.
pub(crate) struct SessionState {
    session: Session,
    model: Option<ModelView>,
    turn: Option<Turn>,
    queue: Vec<QueuedPrompt>,
    /// Whether the session's token count is a guess, because the provider did not report one.
    has_estimated_tokens: bool,
    changed_files: ChangedFiles,
    /// How many clients have the session open, including this one.
    viewers: usize,
    /// The number by which the engine knows this client.
    client: u64,
}

impl SessionState {
    /// Makes the state of a session in which nothing is happening.
    pub(crate) fn idle(session: Session) -> Self {
        Self {
            session,
            model: None,
            turn: None,
            queue: Vec::new(),
            has_estimated_tokens: false,
            changed_files: ChangedFiles::default(),
            viewers: 1,
            client: NO_SENDER,
        }
    }

    /// Makes the state of a session that has just been opened, perhaps in the middle of a turn.
    pub(crate) fn from_view(view: SessionView) -> Self {
        Self {
            model: view.model,
            turn: view.activity.map(|activity| Turn::joined(activity, view.is_background, view.subagents)),
            queue: view.queue,
            viewers: view.viewers,
            client: view.client,
            ..Self::idle(view.session)
        }
    }

    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::Updated(session) => {
                if session.context_tokens() != self.session.context_tokens() {
                    self.has_estimated_tokens = false;
                }
                self.session.clone_from(session);
            }
            SessionEvent::TokensEstimated => self.has_estimated_tokens = true,
            SessionEvent::Viewers(viewers) => self.viewers = *viewers,
            SessionEvent::ModelChanged(model) => self.model = Some(model.clone()),
            SessionEvent::Queue(queue) => self.queue.clone_from(queue),
            // The files are counted again from the messages that remain.
            SessionEvent::Removed(_) => self.changed_files = ChangedFiles::default(),
            SessionEvent::TurnStarted => self.turn = Some(Turn::new(Activity::AskingModel)),
            SessionEvent::Activity(activity) => {
                if let Some(turn) = &mut self.turn {
                    turn.set_activity(activity.clone());
                }
            }
            SessionEvent::Subagents(subagents) => {
                if let Some(turn) = &mut self.turn {
                    turn.set_subagents(subagents.clone());
                }
            }
            SessionEvent::PermissionAsked(request) => {
                self.wait_for_user(&request.id, &request.call_id, request.describe())
            }
            SessionEvent::QuestionAsked(request) => self.wait_for_user(&request.id, "", "has a question".to_owned()),
            SessionEvent::PermissionClosed { request, .. } | SessionEvent::QuestionClosed(request) => {
                if let Some(turn) = &mut self.turn {
                    turn.close_request(request);
                }
            }
            SessionEvent::TurnEnded { .. } => {
                self.turn = None;
                self.queue.clear();
            }
            SessionEvent::Created(_)
            | SessionEvent::Deleted
            | SessionEvent::Tagged(_)
            | SessionEvent::Spent(_)
            | SessionEvent::Edited(_)
            | SessionEvent::Message(_)
            | SessionEvent::Delta { .. }
            | SessionEvent::Output { .. }
            | SessionEvent::Notice(_) => {}
        }
    }

    fn wait_for_user(&mut self, request: &RequestId, call_id: &str, summary: String) {
        let turn = self.turn.get_or_insert_with(|| Turn::new(Activity::AskingModel));
        turn.open_request(request.clone(), call_id.to_owned(), summary);
    }

    /// Forgets the turn when the connection breaks, since what it does is unknown until the next snapshot.
    pub(crate) fn forget_turn(&mut self) {
        self.turn = None;
    }

    pub(crate) fn id(&self) -> &SessionId {
        &self.session.id
    }

    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    /// Returns the model that this session uses in place of the workspace's, if it has one.
    pub(crate) fn model(&self) -> Option<&ModelView> {
        self.model.as_ref()
    }

    pub(crate) fn turn(&self) -> Option<&Turn> {
        self.turn.as_ref()
    }

    pub(crate) fn turn_mut(&mut self) -> Option<&mut Turn> {
        self.turn.as_mut()
    }

    /// Whether a turn is running that began here and that no other client is watching.
    pub(crate) fn owns_turn(&self) -> bool {
        self.viewers <= 1 && self.turn().is_some_and(|turn| !turn.was_joined())
    }

    /// Returns the prompts that wait for the turn's next step.
    pub(crate) fn queue(&self) -> &[QueuedPrompt] {
        &self.queue
    }

    /// Returns the queued prompts that no other client sent.
    pub(crate) fn own_queue(&self) -> impl DoubleEndedIterator<Item = &QueuedPrompt> {
        self.queue.iter().filter(|queued| queued.sender == NO_SENDER || queued.sender == self.client)
    }

    pub(crate) fn has_open_todos(&self) -> bool {
        self.session.todos.iter().any(|todo| todo.status != TodoStatus::Completed)
    }

    pub(crate) fn has_estimated_tokens(&self) -> bool {
        self.has_estimated_tokens
    }

    pub(crate) fn changed_files(&self) -> &ChangedFiles {
        &self.changed_files
    }

    pub(crate) fn changed_files_mut(&mut self) -> &mut ChangedFiles {
        &mut self.changed_files
    }
}
