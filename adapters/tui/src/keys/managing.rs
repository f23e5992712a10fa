//! The keys of sessions, models and questions.

use super::{Action as A, Row, Scope as S, row};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Sessions,
    Models,
}

pub(super) const ROWS: &[Row] = &[
    row(S::Global, &["ctrl+s"], A::Managing(Action::Sessions))
        .named("sessions")
        .help("sessions")
        .palette(20, "Sessions", "resume"),
    row(S::Global, &["ctrl+l", "ctrl+m"], A::Managing(Action::Models)).named("models").help("models").palette(
        30,
        "Switch Model",
        "models",
    ),
    row(S::Sessions, &["tab"], A::Accept),
    row(S::Sessions, &["ctrl+r"], A::Rename).help("rename"),
    row(S::Sessions, &["ctrl+x"], A::Delete).help("delete"),
    row(S::Models, &["tab", "shift+tab"], A::SwitchSlot).help("large/small"),
];
