//! The keys of sessions, models, questions and jobs.

use self::{Action as Own, Scope as In};
use super::Scroll::{Bottom, HalfPages, Lines, Top};
use super::{Action as A, Row, Scope as S, row};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Sessions,
    Models,
    /// A list with no way back.
    Welcome,
    /// The provider gave no verdict on a key.
    UncheckedKey,
    Jobs,
    RunningJob,
    Question,
    /// It does not fit.
    TallQuestion,
    YesOrNo,
    Choices,
    Ticks,
    /// The row after the choices.
    OwnWords,
    FreeText,
    Note,
    Confirmation,
    Tabs,
    TabsWhileTyping,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Sessions,
    Models,
    Effort,
    Thinking,
    Jobs,
    RenameSession,
    DeleteSession,
    SwitchSlot,
    EnterKey,
    SaveUnchecked,
    StopJob,
    Dismiss,
    Note,
    Tick,
    AnswerNewline,
    PreviousTab,
    NextTab,
}

const fn global(keys: &'static [&'static str], action: Action, name: &'static str) -> Row {
    row(S::Global, keys, A::Managing(action)).named(name)
}

const fn own(scope: Scope, keys: &'static [&'static str], action: Action) -> Row {
    common(scope, keys, A::Managing(action))
}

const fn common(scope: Scope, keys: &'static [&'static str], action: A) -> Row {
    row(S::Managing(scope), keys, action)
}

pub(super) const ROWS: &[Row] = &[
    global(&["ctrl+s"], Own::Sessions, "sessions").help("sessions").palette(20, "Sessions", "resume"),
    global(&["ctrl+l", "ctrl+m"], Own::Models, "models").help("models").palette(30, "Switch Model", "models"),
    global(&[], Own::Thinking, "toggle_thinking").palette(50, "Thinking Mode", "reasoning"),
    global(&[], Own::Effort, "reasoning_effort").palette(51, "Select Reasoning Effort", "thinking"),
    // tmux keeps the first of these for itself.
    global(&["ctrl+b", "alt+j"], Own::Jobs, "jobs").palette(60, "Background Jobs", "processes"),
    common(In::Sessions, &["tab"], A::Accept),
    own(In::Sessions, &["ctrl+r"], Own::RenameSession).help("rename"),
    own(In::Sessions, &["ctrl+x"], Own::DeleteSession).help("delete"),
    own(In::Models, &["tab", "shift+tab"], Own::SwitchSlot).help("large/small"),
    own(In::Models, &["ctrl+e"], Own::EnterKey).help("new key"),
    common(In::Welcome, &["up", "ctrl+p"], A::Previous).help("move"),
    common(In::Welcome, &["down", "ctrl+n"], A::Next).help("move"),
    common(In::Welcome, &["enter", "ctrl+y"], A::Accept).help("choose"),
    common(In::Welcome, &["pgup"], A::Scroll(HalfPages(-2))),
    common(In::Welcome, &["pgdown"], A::Scroll(HalfPages(2))),
    own(In::Welcome, &["ctrl+e"], Own::EnterKey),
    own(In::UncheckedKey, &["ctrl+s"], Own::SaveUnchecked).help("save unchecked"),
    own(In::RunningJob, &["x", "ctrl+x"], Own::StopJob).help("stop"),
    common(In::Jobs, &["up", "k", "ctrl+p"], A::Previous).help("job"),
    common(In::Jobs, &["down", "j", "ctrl+n"], A::Next).help("job"),
    common(In::Jobs, &["pgup"], A::Scroll(HalfPages(-2))).help("scroll"),
    common(In::Jobs, &["pgdown"], A::Scroll(HalfPages(2))).help("scroll"),
    common(In::Jobs, &["shift+up", "K"], A::Scroll(Lines(-1))),
    common(In::Jobs, &["shift+down", "J"], A::Scroll(Lines(1))),
    common(In::Jobs, &["home", "g"], A::Scroll(Top)),
    common(In::Jobs, &["end", "G"], A::Scroll(Bottom)).help("follow"),
    common(In::Jobs, &["esc", "ctrl+b", "alt+j"], A::Back).help("close"),
    common(In::Question, &["enter"], A::Accept).help("accept"),
    own(In::Question, &["esc"], Own::Dismiss).help("dismiss"),
    own(In::Question, &["alt+n"], Own::Note).help("note"),
    common(In::TallQuestion, &["pgup"], A::Scroll(HalfPages(-1))).help("scroll"),
    common(In::TallQuestion, &["pgdown"], A::Scroll(HalfPages(1))).help("scroll"),
    common(In::YesOrNo, &["y", "Y"], A::Yes).help("yes"),
    common(In::YesOrNo, &["n", "N"], A::No).help("no"),
    common(In::YesOrNo, &["left", "h"], A::Previous),
    common(In::YesOrNo, &["right", "l"], A::Next),
    common(In::Choices, &["up", "k"], A::Previous).help("move"),
    common(In::Choices, &["down", "j"], A::Next).help("move"),
    own(In::Ticks, &["space"], Own::Tick).help("tick"),
    common(In::OwnWords, &["up"], A::Previous).help("move"),
    common(In::OwnWords, &["down"], A::Next).help("move"),
    own(In::FreeText, &["ctrl+j", "shift+enter", "alt+enter"], Own::AnswerNewline).help("newline"),
    own(In::Note, &["enter", "esc", "alt+n"], Own::Note).help("done"),
    common(In::Confirmation, &["enter"], A::Accept).help("confirm"),
    common(In::Confirmation, &["esc"], A::No).help("back"),
    own(In::Tabs, &["[", "ctrl+left"], Own::PreviousTab).help("tabs"),
    own(In::Tabs, &["]", "ctrl+right"], Own::NextTab).help("tabs"),
    own(In::TabsWhileTyping, &["ctrl+left"], Own::PreviousTab),
    own(In::TabsWhileTyping, &["ctrl+right"], Own::NextTab).help("next"),
];
