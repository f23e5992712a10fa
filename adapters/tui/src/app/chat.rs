//! The open session and its turn.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::session::message::Message;
use crush_domain::session::{Session, TodoStatus};
use crush_ports::protocol::{Activity, ModelView, QueuedPrompt, RequestId};
use tokio::time::Instant;

use crate::pane::changes::ChangedFile;
use crate::transcript::Transcript;

const TICK_MS: u64 = 100;
pub(super) const CANCEL_WINDOW: Duration = Duration::from_secs(2);

pub(crate) struct Chat {
    pub session: Session,
    pub model: Option<ModelView>,
    pub transcript: Transcript,
    pub turn: Option<Turn>,
    pub queue: Vec<QueuedPrompt>,
    /// Whether the session's tokens are a guess.
    pub is_estimated: bool,
    pub changes: Vec<ChangedFile>,
    /// How many clients have the session open, this one included.
    pub viewers: usize,
    /// What the engine calls us.
    pub client: u64,
}

impl Chat {
    pub(super) fn at_rest(session: Session, messages: Vec<Arc<Message>>) -> Self {
        Self {
            session,
            model: None,
            transcript: Transcript::new(messages),
            turn: None,
            queue: Vec::new(),
            is_estimated: false,
            changes: Vec::new(),
            viewers: 1,
            client: 0,
        }
    }

    /// The queued prompts that no other client sent.
    pub(crate) fn own_queue(&self) -> impl Iterator<Item = &QueuedPrompt> {
        self.queue.iter().filter(|queued| [0, self.client].contains(&queued.sender))
    }

    /// Whether any are open.
    pub(crate) fn has_todos(&self) -> bool {
        self.session.todos.iter().any(|todo| todo.status != TodoStatus::Completed)
    }
}

pub(crate) struct Turn {
    pub activity: Activity,
    pub activity_since: Instant,
    pub started_at: Instant,
    pub asking: Option<Asking>,
    /// Whether it was under way when the session was opened here.
    pub was_joined: bool,
    cancel_pressed_at: Option<Instant>,
}

pub(crate) struct Asking {
    pub request: RequestId,
    pub call: String,
}

impl Turn {
    pub(super) fn new(activity: Activity) -> Self {
        let now = Instant::now();
        Self {
            activity,
            activity_since: now,
            started_at: now,
            asking: None,
            was_joined: false,
            cancel_pressed_at: None,
        }
    }

    pub(super) fn joined(activity: Activity) -> Self {
        Self { was_joined: true, ..Self::new(activity) }
    }

    /// Returns whether this press is the second, which cancels.
    pub(super) fn press_cancel(&mut self) -> bool {
        let second = self.cancel_is_armed();
        self.cancel_pressed_at = (!second).then(Instant::now);
        second
    }

    pub(crate) fn cancel_is_armed(&self) -> bool {
        self.cancel_pressed_at.is_some_and(|at| at.elapsed() < CANCEL_WINDOW)
    }

    /// How many steps the spinner has taken.
    pub(crate) fn ticks(&self) -> u64 {
        self.started_at.elapsed().as_millis() as u64 / TICK_MS
    }

    /// Nothing moves while the turn waits for the user.
    pub(super) fn next_tick(&self) -> Option<Instant> {
        self.asking.is_none().then(|| self.started_at + Duration::from_millis((self.ticks() + 1) * TICK_MS))
    }
}
