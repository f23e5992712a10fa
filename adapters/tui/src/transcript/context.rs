//! What the look of the transcript depends on, apart from its messages.

use crush_domain::settings::preferences::{DiffMode, Scrollbar};
use crush_ports::protocol::Activity;

use crate::widgets::text::BaseDirs;

/// Items are never wider than this, because longer lines are hard to read.
pub(super) const MAX_WIDTH: u16 = 120;
/// An item starts with a mark, such as `✓` or `┃`. The mark and the space after it take this many columns.
pub(super) const MARK_COLUMNS: usize = 2;

/// The state outside the transcript that is needed to lay it out and draw it.
pub(crate) struct RenderContext<'a> {
    pub base_dirs: &'a BaseDirs,
    /// This is `None` while no turn is running.
    pub turn: Option<TurnProgress<'a>>,
    pub diff_mode: DiffMode,
    pub scrollbar: Scrollbar,
    /// Whether the transcript has the keyboard focus.
    pub focused: bool,
}

/// What the running turn is doing, which decides how its unfinished tool calls are shown.
#[derive(Clone, Copy)]
pub(crate) struct TurnProgress<'a> {
    pub activity: &'a Activity,
    /// The id of the tool call that waits for the user's permission.
    pub call_awaiting_permission: Option<&'a str>,
}

impl<'a> RenderContext<'a> {
    /// Makes the context for a transcript that is only being read: it has no running turn, focus or scrollbar.
    pub(super) fn idle(base_dirs: &'a BaseDirs) -> Self {
        Self { base_dirs, turn: None, diff_mode: DiffMode::Unified, scrollbar: Scrollbar::Never, focused: false }
    }
}
