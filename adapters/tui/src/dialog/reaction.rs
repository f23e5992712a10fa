//! The values that a dialog returns: what should become of the dialog, and what the user chose in it.

use std::path::PathBuf;

use crush_domain::extension::command::Invocation;
use crush_domain::project::undo::UndoRequest;
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_ports::protocol::{Account, QueuedPrompt};

use crate::effect::{Effect, ModelChoice};
use crate::keys::AppCommand;

/// A dialog's answer to one input. The dialog stays open unless the variant says otherwise.
pub(crate) enum Reaction {
    Handled,
    /// The dialog closes with nothing chosen.
    Close,
    /// The dialog closes, and the input goes to what lies under it.
    PassOn,
    Warn(&'static str),
    Run(Vec<Effect>),
    /// These effects send the user's answer. The banner is dismissed, and a prompt gives the keyboard back, since it
    /// stays until the engine closes it and what is typed meanwhile is for the editor.
    Submit(Vec<Effect>),
    /// The choice is acted on while the dialog stays open.
    Stay(Choice),
    /// The dialog closes, and then the choice is acted on.
    Done(Choice),
}

impl Reaction {
    pub(super) fn run(effect: impl Into<Effect>) -> Self {
        Self::Run(vec![effect.into()])
    }

    pub(super) fn done(choice: impl Into<Choice>) -> Self {
        Self::Done(choice.into())
    }
}

/// Something that the user chose in a dialog.
pub(crate) enum Choice {
    Chat(ChatChoice),
    Command(AppCommand),
    /// The choice needs nothing more than this effect.
    Effect(Effect),
    Root(RootChoice),
    RefuseTrust,
    EnableYolo,
    Theme(String),
    Model(ModelChoice),
    SignIn {
        account: Account,
        next_step: AfterSignIn,
    },
}

/// A choice that concerns more than the session on screen.
pub(crate) enum RootChoice {
    Quit,
    /// Does something with a session of the project that holds `folder`, or else of the project on screen.
    Agent {
        session: SessionId,
        folder: Option<PathBuf>,
        action: AgentAction,
    },
    Race(RaceChoice),
}

pub(crate) enum AgentAction {
    Open,
    /// Opens the session, and turns to its prompt.
    Answer,
    /// Opens the session, and shows what applying its worktree would do.
    Apply,
    Steer(String),
    Stop,
}

pub(crate) enum RaceChoice {
    /// Starts a race among these models. Without a task, the draft is the task.
    Start {
        models: Vec<String>,
        task: Option<String>,
    },
    /// Asks for the models and the task of another race.
    New,
    Stop,
    /// Applies the work of the entry at this position.
    Apply(usize),
}

/// A choice that the active screen acts on.
pub(crate) enum ChatChoice {
    GrantTrust,
    /// Expands a custom command or a skill, and sends it.
    Invoke(Invocation),
    /// Sends this text as a prompt.
    Send(String),
    /// Puts this text in the editor, before what is there.
    Draft(String),
    /// Shows a prompt from the history in the editor.
    EarlierPrompt(String),
    AttachImage(PathBuf),
    /// Summarises the session, dwelling on `focus`.
    Compact {
        focus: String,
    },
    Session(SessionChoice),
}

/// A choice about the open session. It is ignored if that session has gone meanwhile.
pub(crate) enum SessionChoice {
    /// Shows what going back to before this prompt would do.
    PreviewRewind(MessageId),
    Rewind {
        request: UndoRequest,
        force: bool,
    },
    Fork {
        before: Option<MessageId>,
    },
    /// Applies the work in its worktree.
    Apply,
    EditQueued(QueuedPrompt),
    WithdrawQueued(MessageId),
}

/// What happens once a sign-in has succeeded.
#[derive(Clone)]
pub(crate) enum AfterSignIn {
    SelectModel(ModelChoice),
    /// Shows this in the banner.
    Tell(String),
}

impl From<RootChoice> for Choice {
    fn from(choice: RootChoice) -> Self {
        Self::Root(choice)
    }
}

impl From<RaceChoice> for Choice {
    fn from(choice: RaceChoice) -> Self {
        Self::Root(RootChoice::Race(choice))
    }
}

impl From<ChatChoice> for Choice {
    fn from(choice: ChatChoice) -> Self {
        Self::Chat(choice)
    }
}

impl From<SessionChoice> for Choice {
    fn from(choice: SessionChoice) -> Self {
        Self::Chat(ChatChoice::Session(choice))
    }
}
