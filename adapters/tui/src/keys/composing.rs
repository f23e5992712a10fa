//! The keys of the editor.

use super::{Action as A, Row, Scope as S, row};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {}

pub(super) const ROWS: &[Row] = &[
    row(S::Editor, &["enter"], A::Accept).named("send"),
    row(S::Editor, &["ctrl+j", "shift+enter", "alt+enter"], A::Newline).named("newline").help("newline"),
    row(S::Editor, &["up"], A::Previous).named("history_previous"),
    row(S::Editor, &["down"], A::Next).named("history_next"),
    row(S::Editor, &["esc"], A::Back),
    row(S::Chips, &["ctrl+r"], A::Delete).named("detach").help("detach"),
    row(S::Removing, &["r"], A::DeleteAll).help("remove all, or a digit for one"),
    row(S::Removing, &["esc"], A::Back).help("keep"),
];
