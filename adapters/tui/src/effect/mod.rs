//! The work that the interface asks the event loop to do, and the results that come back.
//!
//! The rest of the interface never waits, and never touches the connection or the terminal. It adds an [`Effect`] to
//! [`Effects`] and carries on. The event loop runs the effect and later hands back an [`EffectResult`]. Both are plain
//! data. Those of a dialog, of a screen or of the interface as a whole say so, and the rest belong to their tab.

mod chat;
mod dialog;
mod root;

use std::collections::VecDeque;
use std::time::Duration;

use crossterm::Command as _;
use crossterm::clipboard::CopyToClipboard;
use crush_domain::agents::ChangeSize;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Account, Command, EnteredApiKey};

pub(crate) use self::chat::{ChatEffect, ChatResult, DraftNumber, HistoryPurpose, Purpose, Report};
pub(crate) use self::dialog::{DialogEffect, DialogResult, ModelChoice};
pub(crate) use self::root::{RootEffect, RootResult, TabId};
use crate::widgets::syntax::HighlightedCode;

/// Something for the event loop to do.
pub(crate) enum Effect {
    Root(RootEffect),
    App(AppEffect),
    Dialog(DialogEffect),
    /// Work for the screen of `session`, which is `None` for a screen that has no session yet.
    Chat {
        session: Option<SessionId>,
        effect: ChatEffect,
    },
    /// Hands back the result once the time has passed.
    After(Duration, Box<EffectResult>),
    /// Continues the syntax highlighting of these blocks of code. Its result is not urgent enough to force a redraw.
    Highlight(Vec<HighlightedCode>),
    /// Writes escape sequences that draw nothing.
    WriteToTerminal(String),
    /// Stops the process until the shell continues it.
    Suspend,
    /// Gives the terminal to the user's own editor, if they have one, to work on a screen's draft.
    EditExternally {
        session: Option<SessionId>,
        text: String,
    },
}

/// Work whose result goes to the tab that has asked for it.
pub(crate) enum AppEffect {
    /// Sends a command, and shows its failure.
    Send(Command),
    /// Sends a command ahead of the requests that are waiting, and shows its failure.
    SendAtOnce(Command),
    /// Sends a command, and shows either `notice` or its failure.
    SendAndTell {
        command: Command,
        notice: String,
    },
    /// Finds the size of what this session has changed.
    MeasureChange(SessionId),
    /// Asks the engine whether to offer to import other agents' set-ups, or else to write instructions for this project.
    FetchOffer,
    /// Saves the key of the chosen model's provider. With `check`, the provider must accept it first.
    SaveKey {
        key: EnteredApiKey,
        check: bool,
        choice: ModelChoice,
    },
    SignIn(Account),
    CopyToSystemClipboard(String),
    OpenBrowser(String),
}

/// What came of an [`Effect`].
pub(crate) enum EffectResult {
    Root(RootResult),
    Dialog(DialogResult),
    Chat {
        session: Option<SessionId>,
        result: ChatResult,
    },
    /// The effect has ended, and there is nothing to say about it.
    Done,
    /// The banner shows this as a neutral message.
    Info(&'static str),
    /// The banner shows this as a success.
    Succeeded(String),
    Failed(Failure),
    /// The engine suggests initialising the project, which would write this file.
    InitializationOffered(String),
    /// The user has a set-up for each of these agents, and has not been asked about it.
    ImportOffered(Vec<crush_domain::settings::import::Import>),
    KeySaved {
        choice: ModelChoice,
        result: Result<(), Failure>,
    },
    SignInRefused {
        account: Account,
        failure: Failure,
    },
    ChangeMeasured(ChangeSize),
}

impl Effect {
    pub(crate) fn send(command: Command) -> Self {
        Self::App(AppEffect::Send(command))
    }

    pub(crate) fn send_and_tell(command: Command, notice: String) -> Self {
        Self::App(AppEffect::SendAndTell { command, notice })
    }

    pub(crate) fn after(delay: Duration, result: impl Into<EffectResult>) -> Self {
        Self::After(delay, Box::new(result.into()))
    }

    /// Copies both through the terminal, which works over SSH, and through the system, which works in any terminal.
    pub(crate) fn copy(text: String) -> Vec<Self> {
        let mut effects = Vec::new();
        let mut sequence = String::new();
        if CopyToClipboard::to_clipboard_from(&text).write_ansi(&mut sequence).is_ok() {
            effects.push(Self::WriteToTerminal(sequence));
        }
        effects.push(AppEffect::CopyToSystemClipboard(text).into());
        effects
    }

    /// Whether the effect joins the queue of requests, which go to the engine one at a time and in order. All other
    /// effects start at once.
    pub(crate) fn is_queued(&self) -> bool {
        match self {
            Self::App(effect) => matches!(
                effect,
                AppEffect::Send(_)
                    | AppEffect::SendAndTell { .. }
                    | AppEffect::FetchOffer
                    | AppEffect::SaveKey { .. }
                    | AppEffect::SignIn(_)
            ),
            Self::Dialog(effect) => matches!(
                effect,
                DialogEffect::ListSessions | DialogEffect::ListCommands | DialogEffect::SelectFirstModel(_)
            ),
            Self::Chat { effect, .. } => matches!(
                effect,
                ChatEffect::Command { .. } | ChatEffect::Invoke { .. } | ChatEffect::GetInitializationPrompt
            ),
            _ => false,
        }
    }
}

impl From<AppEffect> for Effect {
    fn from(effect: AppEffect) -> Self {
        Self::App(effect)
    }
}

impl From<RootEffect> for Effect {
    fn from(effect: RootEffect) -> Self {
        Self::Root(effect)
    }
}

impl From<RootResult> for EffectResult {
    fn from(result: RootResult) -> Self {
        Self::Root(result)
    }
}

impl From<DialogEffect> for Effect {
    fn from(effect: DialogEffect) -> Self {
        Self::Dialog(effect)
    }
}

impl From<DialogResult> for EffectResult {
    fn from(result: DialogResult) -> Self {
        Self::Dialog(result)
    }
}

/// The effects that the event loop has not picked up yet, oldest first.
#[derive(Default)]
pub(crate) struct Effects(VecDeque<Effect>);

impl Effects {
    pub(crate) fn push(&mut self, effect: impl Into<Effect>) {
        self.0.push_back(effect.into());
    }

    pub(crate) fn push_all(&mut self, effects: Vec<Effect>) {
        self.0.extend(effects);
    }

    /// Adds a command whose only result is a message if it fails.
    pub(crate) fn send(&mut self, command: Command) {
        self.push(Effect::send(command));
    }

    pub(crate) fn pop(&mut self) -> Option<Effect> {
        self.0.pop_front()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
