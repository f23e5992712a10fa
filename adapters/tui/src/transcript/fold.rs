//! How much of a long item is shown. Reasoning, tool calls and shell commands can be collapsed and expanded.

/// A collapsed item shows at most this many rows of its body.
pub(super) const COLLAPSED_ROWS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold {
    Collapsed,
    /// A few hundred rows are shown. Only reasoning has this step, because it can be very long.
    Partial,
    Expanded,
}
