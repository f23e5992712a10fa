//! What a screen borrows from the application while it handles something or draws.

use crate::dialog::Stack;
use crate::effect::Effects;
use crate::pane::Banner;
use crate::state::WorkspaceState;

/// The parts of the interface that all screens share.
pub(crate) struct Context<'a> {
    pub workspace: &'a WorkspaceState,
    pub dialogs: &'a mut Stack,
    pub banner: &'a mut Banner,
    pub effects: &'a mut Effects,
}
