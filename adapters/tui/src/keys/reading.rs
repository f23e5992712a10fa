//! The keys of the transcript and the permission dialog.

use super::Scroll::{Bottom, HalfPages, Lines, Top};
use super::{Action as A, Row, Scope as S, row};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Expand,
}

pub(super) const ROWS: &[Row] = &[
    row(S::Global, &["pgup"], A::Scroll(HalfPages(-2))).named("page_up"),
    row(S::Global, &["pgdown"], A::Scroll(HalfPages(2))).named("page_down"),
    row(S::Global, &["ctrl+end"], A::Scroll(Bottom)).named("follow"),
    row(S::Transcript, &["up", "k", "ctrl+k"], A::Scroll(Lines(-1))).named("scroll_up").help("scroll"),
    row(S::Transcript, &["down", "j", "ctrl+j"], A::Scroll(Lines(1))).named("scroll_down").help("scroll"),
    row(S::Transcript, &["K", "shift+up"], A::Previous).named("previous_item").help("select"),
    row(S::Transcript, &["J", "shift+down"], A::Next).named("next_item").help("select"),
    row(S::Transcript, &["space"], A::Reading(Action::Expand)).named("expand").help("expand"),
    row(S::Transcript, &["tab", "esc"], A::Frame(super::frame::Action::SwitchFocus)).named("leave_chat").help("editor"),
    row(S::Transcript, &["u"], A::Scroll(HalfPages(-1))).named("half_page_up"),
    row(S::Transcript, &["d"], A::Scroll(HalfPages(1))).named("half_page_down"),
    row(S::Transcript, &["b"], A::Scroll(HalfPages(-2))).named("chat_page_up"),
    row(S::Transcript, &["f"], A::Scroll(HalfPages(2))).named("chat_page_down"),
    row(S::Transcript, &["g", "home"], A::Scroll(Top)).named("top"),
    row(S::Transcript, &["G", "end"], A::Scroll(Bottom)).named("bottom"),
    row(S::Permission, &["a", "A", "ctrl+a"], A::AllowOnce),
    row(S::Permission, &["d", "D", "esc"], A::Deny),
    row(S::Permission, &["m", "M"], A::DenyWithMessage),
    row(S::LastingPermission, &["s", "S", "ctrl+s"], A::AllowForSession),
    row(S::LastingPermission, &["p", "P"], A::AllowAlways),
];
