//! Keeps what the user should know of a tab's session while it is not on screen.

use std::mem;

use crush_domain::agents::{self, AgentState, ChangeSize};
use crush_domain::turn::Outcome;
use crush_ports::protocol::SessionEvent;

use crate::screen::ChatScreen;
use crate::state::{SessionState, SessionSummary, WorkspaceState};

#[derive(Default)]
pub(super) struct Progress {
    /// How the last turn has ended, until the user has seen that.
    unseen_outcome: Option<Outcome>,
    change: ChangeSize,
    /// Whether `change` has been asked for since the conversation last changed.
    is_measured: bool,
}

impl Progress {
    pub(super) fn apply(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted => self.unseen_outcome = None,
            SessionEvent::TurnEnded { outcome, .. } => self.unseen_outcome = Some(outcome.clone()),
            SessionEvent::Message(_) | SessionEvent::Removed(_) => self.is_measured = false,
            _ => {}
        }
    }

    pub(super) fn mark_seen(&mut self) {
        self.unseen_outcome = None;
    }

    /// Returns whether the size of the change is out of date, and counts it as asked for.
    pub(super) fn take_needs_measuring(&mut self) -> bool {
        !mem::replace(&mut self.is_measured, true)
    }

    pub(super) fn set_change(&mut self, change: ChangeSize) {
        self.change = change;
    }

    pub(super) fn summary(&self, screen: &ChatScreen, workspace: &WorkspaceState) -> SessionSummary {
        let session = screen.session().map(SessionState::session);
        let mut activity = screen.describe_activity();
        let state = match (screen.session().and_then(SessionState::turn), &self.unseen_outcome) {
            (Some(turn), _) if turn.is_waiting_for_user() => Some(AgentState::Waiting),
            (Some(_), _) => Some(AgentState::Working),
            // The model has written a plan, which the user has to accept.
            (None, _) if screen.has_form() => Some(AgentState::Waiting),
            (None, _) if screen.has_unaccepted_prompt() => Some(AgentState::Working),
            (None, Some(outcome)) => {
                activity = agents::describe_outcome(outcome, &activity);
                Some(AgentState::after(outcome))
            }
            (None, None) => None,
        };
        SessionSummary {
            session: session.map(|session| session.id.clone()),
            title: session.map_or("New session", |session| &session.title).to_owned(),
            folder: workspace.base_dirs().cwd.clone().unwrap_or_default(),
            state,
            activity,
            change: self.change,
            cost: session.map_or(0.0, |session| session.cost),
        }
    }
}
