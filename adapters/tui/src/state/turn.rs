//! A running turn as the user sees it: what it is doing, for how long, and whether it waits for an answer.

use std::time::Duration;

use crush_ports::protocol::{Activity, RequestId, SubagentView};
use tokio::time::Instant;

const SPINNER_STEP_MS: u64 = 100;
/// The cancel key must be pressed twice within this time.
const CANCEL_WINDOW: Duration = Duration::from_secs(2);

/// The work that the agent does on one prompt, from its first request to its last reply.
pub(crate) struct Turn {
    activity: Activity,
    activity_since: Instant,
    started_at: Instant,
    open_request: Option<OpenRequest>,
    /// Whether the turn was already running when the session was opened here.
    was_joined: bool,
    /// Whether the turn goes on after its clients have left.
    is_background: bool,
    subagents: Vec<SubagentView>,
    cancel_key: CancelKey,
}

/// A permission request or a question that the user has not answered yet.
struct OpenRequest {
    id: RequestId,
    /// The tool call that needs the permission. It is empty for a question.
    call_id: String,
    summary: String,
}

impl Turn {
    pub(super) fn new(activity: Activity) -> Self {
        let now = Instant::now();
        Self {
            activity,
            activity_since: now,
            started_at: now,
            open_request: None,
            was_joined: false,
            is_background: false,
            subagents: Vec::new(),
            cancel_key: CancelKey::default(),
        }
    }

    pub(super) fn joined(activity: Activity, is_background: bool, subagents: Vec<SubagentView>) -> Self {
        Self { was_joined: true, is_background, subagents, ..Self::new(activity) }
    }

    pub(super) fn set_subagents(&mut self, subagents: Vec<SubagentView>) {
        self.subagents = subagents;
    }

    /// The sub-agents that are at work in the background.
    pub(crate) fn subagents(&self) -> &[SubagentView] {
        &self.subagents
    }

    pub(crate) fn is_background(&self) -> bool {
        self.is_background
    }

    /// Says what the turn asks of the user, if anything.
    pub(crate) fn request_summary(&self) -> Option<&str> {
        self.open_request.as_ref().map(|request| request.summary.as_str())
    }

    pub(super) fn set_activity(&mut self, activity: Activity) {
        self.activity = activity;
        self.activity_since = Instant::now();
    }

    pub(super) fn open_request(&mut self, id: RequestId, call_id: String, summary: String) {
        self.open_request = Some(OpenRequest { id, call_id, summary });
    }

    pub(super) fn close_request(&mut self, id: &RequestId) {
        if self.is_waiting_for(id) {
            self.open_request = None;
        }
    }

    pub(super) fn was_joined(&self) -> bool {
        self.was_joined
    }

    pub(crate) fn activity(&self) -> &Activity {
        &self.activity
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started_at.elapsed()
    }

    pub(crate) fn activity_elapsed(&self) -> Duration {
        self.activity_since.elapsed()
    }

    pub(crate) fn is_waiting_for_user(&self) -> bool {
        self.open_request.is_some()
    }

    pub(crate) fn is_waiting_for(&self, id: &RequestId) -> bool {
        self.open_request.as_ref().is_some_and(|request| request.id == *id)
    }

    pub(crate) fn call_awaiting_permission(&self) -> Option<&str> {
        self.open_request.as_ref().map(|request| request.call_id.as_str())
    }

    pub(crate) fn press_cancel(&mut self) -> Press {
        self.cancel_key.press()
    }

    pub(crate) fn is_cancel_armed(&self) -> bool {
        self.cancel_key.is_armed()
    }

    /// Returns how many steps the spinner has taken.
    pub(crate) fn spinner_steps(&self) -> u64 {
        self.elapsed().as_millis() as u64 / SPINNER_STEP_MS
    }

    /// Returns when the spinner takes its next step. It stands still while the turn waits for the user.
    pub(crate) fn next_spinner_step(&self) -> Option<Instant> {
        if self.is_waiting_for_user() {
            return None;
        }
        Some(self.started_at + Duration::from_millis((self.spinner_steps() + 1) * SPINNER_STEP_MS))
    }
}

/// Counts presses of the cancel key. It takes two, so that a stray one loses no work.
#[derive(Default)]
pub(crate) struct CancelKey {
    first_press_at: Option<Instant>,
}

/// Which of the two presses of the cancel key has just happened.
#[derive(PartialEq)]
pub(crate) enum Press {
    First,
    Second,
}

impl CancelKey {
    pub(crate) fn press(&mut self) -> Press {
        if self.is_armed() {
            self.first_press_at = None;
            Press::Second
        } else {
            self.first_press_at = Some(Instant::now());
            Press::First
        }
    }

    /// Whether the next press would cancel.
    fn is_armed(&self) -> bool {
        self.first_press_at.is_some_and(|at| at.elapsed() < CANCEL_WINDOW)
    }
}
