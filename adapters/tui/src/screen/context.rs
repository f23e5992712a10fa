//! What a screen borrows from its tab while it handles something or draws.

use crate::dialog::Stack;
use crate::effect::Effects;
use crate::pane::Banner;
use crate::state::{SessionSummary, WorkspaceState};

/// The parts of its tab that a screen works with.
pub(crate) struct Context<'a> {
    pub workspace: &'a WorkspaceState,
    /// The sessions that are open beside this one, or are entries of the race.
    pub others: &'a [SessionSummary],
    pub dialogs: &'a mut Stack,
    pub banner: &'a mut Banner,
    pub effects: &'a mut Effects,
}
