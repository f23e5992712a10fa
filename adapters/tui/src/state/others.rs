//! What the interface shows of a session that is not the one on screen.

use std::path::PathBuf;

use crush_domain::agents::{AgentState, ChangeSize};
use crush_domain::session::SessionId;

/// One session as the sidebar and the list of agents show it.
#[derive(Clone)]
pub(crate) struct SessionSummary {
    /// It is `None` until the first prompt has been sent.
    pub session: Option<SessionId>,
    pub title: String,
    /// The folder in which the session works.
    pub folder: PathBuf,
    /// It is `None` if the session is idle, and the user has seen how its last turn ended.
    pub state: Option<AgentState>,
    pub activity: String,
    pub change: ChangeSize,
    pub cost: f64,
}

impl SessionSummary {
    pub(crate) fn is_waiting(&self) -> bool {
        self.state == Some(AgentState::Waiting)
    }

    pub(crate) fn has_turn(&self) -> bool {
        self.state.is_some_and(|state| !state.has_ended())
    }

    pub(crate) fn state_name(&self) -> &'static str {
        self.state.map_or("idle", AgentState::name)
    }
}
