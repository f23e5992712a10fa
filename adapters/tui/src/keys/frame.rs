//! The keys of the window as a whole, and those that dialogs share.

use super::Scroll::{Bottom, HalfPages, Lines, Top};
use super::{Action as A, Row, Scope as S, row};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Busy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Quit,
    Palette,
    Initialize,
    NewSession,
    SwitchFocus,
    Cancel,
}

pub(super) const ROWS: &[Row] = &[
    row(S::Always, &["ctrl+c"], A::Frame(Action::Quit)).named("quit").help("quit").palette(250, "Quit", "exit"),
    row(S::Global, &["ctrl+p"], A::Frame(Action::Palette)).named("commands").help("commands"),
    row(S::Global, &["ctrl+n"], A::Frame(Action::NewSession)).named("new_session").palette(10, "New Session", "clear"),
    row(S::Global, &["tab"], A::Frame(Action::SwitchFocus)).named("switch_focus"),
    row(S::Global, &[], A::Frame(Action::Initialize)).named("initialize").palette(200, "Initialize Project", ""),
    row(S::Frame(Scope::Busy), &["esc"], A::Frame(Action::Cancel)).named("cancel").help("cancel"),
    row(S::Buttons, &["left", "h", "shift+tab"], A::Previous).help("choose"),
    row(S::Buttons, &["right", "l", "tab"], A::Next).help("choose"),
    row(S::Buttons, &["enter", "ctrl+y"], A::Accept).help("confirm"),
    row(S::Pager, &["up", "shift+up", "K", "k"], A::Scroll(Lines(-1))).help("scroll"),
    row(S::Pager, &["down", "shift+down", "J", "j"], A::Scroll(Lines(1))).help("scroll"),
    row(S::Pager, &["pgup"], A::Scroll(HalfPages(-2))).help("page"),
    row(S::Pager, &["pgdown"], A::Scroll(HalfPages(2))).help("page"),
    row(S::Pager, &["home"], A::Scroll(Top)),
    row(S::Pager, &["end"], A::Scroll(Bottom)),
    row(S::List, &["up", "ctrl+p"], A::Previous).help("move"),
    row(S::List, &["down", "ctrl+n"], A::Next).help("move"),
    row(S::List, &["enter", "ctrl+y"], A::Accept).help("choose"),
    row(S::List, &["esc"], A::Back).help("close"),
    row(S::List, &["pgup"], A::Scroll(HalfPages(-2))),
    row(S::List, &["pgdown"], A::Scroll(HalfPages(2))),
    row(S::Entry, &["enter"], A::Accept).help("confirm"),
    row(S::Entry, &["esc"], A::Back).help("back"),
    row(S::Fields, &["up", "shift+tab"], A::Previous).help("move"),
    row(S::Fields, &["down", "tab"], A::Next).help("move"),
    row(S::Tabs, &["tab", "shift+tab"], A::NextTab).help("switch"),
    row(S::Offer, &["left", "shift+tab"], A::Previous).help("choose"),
    row(S::Offer, &["right", "tab"], A::Next).help("choose"),
    row(S::Offer, &["enter"], A::Accept).help("confirm"),
    row(S::YesNo, &["y", "Y"], A::Yes).help("yes"),
    row(S::YesNo, &["n", "N", "esc"], A::No).help("no"),
];
