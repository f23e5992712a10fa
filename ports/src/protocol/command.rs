//! What a front end asks to be done.

use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_domain::project::undo::{self, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, MessageId, Part};
use crush_domain::session::question::Response;
use crush_domain::settings::preferences::Preference;
use serde::{Deserialize, Serialize};

use super::{Account, Decision, Reasoning, RequestId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, or joins the next step of the one that is running. Without a session, it
    /// makes one and first sends this client [`Event::SessionOpened`].
    Prompt {
        session: Option<SessionId>,
        prompt: Prompt,
    },
    /// As `Prompt`, but refused while the session has a turn. A `tag` comes back in [`SessionEvent::Tagged`].
    StartTurn {
        session: Option<SessionId>,
        prompt: Prompt,
        tag: Option<String>,
    },
    /// Sends this client [`Event::SessionOpened`], which later events build on.
    OpenSession {
        session: SessionId,
    },
    /// This client no longer shows a session.
    LeaveSession,
    /// Makes an empty session. With no title, its first prompt names it.
    CreateSession {
        session: SessionId,
        title: String,
    },
    /// Gives up this client's prompts whose hooks are still running. Each then fails, and is not stored.
    CancelPrompts,
    /// Ends the session's turn, if it has one, and gives up its prompts whose hooks are still running.
    Cancel {
        session: SessionId,
    },
    /// Ends it, if this client started it, as an exit does: prompts that wait stay stored for the next turn.
    Abandon {
        session: SessionId,
    },
    /// The first answer wins; a later one fails as [`Kind::Late`](crush_domain::failure::Kind::Late).
    Decide {
        request: RequestId,
        decision: Decision,
    },
    /// Sets the workspace's model and, if given, a session's, from its next step on. A script or an editor
    /// chooses only for its own turns.
    SelectModel {
        slot: Slot,
        model: ModelRef,
        session: Option<SessionId>,
        remember: bool,
    },
    RenameSession {
        session: SessionId,
        title: String,
    },
    /// Refused while the session has a turn.
    DeleteSession {
        session: SessionId,
    },
    /// Runs the user's own command, with no permission check, as a turn that asks no model. Without a
    /// session it makes one, as `Prompt` does. The result is a user message that the model sees later.
    RunShell {
        session: Option<SessionId>,
        command: String,
    },
    /// Summarises an idle session, as a turn of its own.
    Summarize {
        session: SessionId,
    },
    /// As `Summarize`, with what the summary is to dwell on.
    Compact {
        session: SessionId,
        focus: String,
    },
    /// Takes turns of an idle session back, or brings them back. With `force`, files that the user has changed since are set aside.
    Rewind {
        session: SessionId,
        request: UndoRequest,
        force: bool,
    },
    /// Copies the conversation before a prompt, or all of it, to a new session, and opens that for this client.
    Fork {
        session: SessionId,
        before: Option<MessageId>,
    },
    /// Takes a prompt out of the queue. Fails if it has already been sent.
    Withdraw {
        session: SessionId,
        prompt: MessageId,
    },
    /// One response for each question. `None` dismisses them, which ends the turn.
    Respond {
        request: RequestId,
        responses: Option<Vec<Response>>,
    },
    SetMode {
        mode: Mode,
    },
    /// Sets and saves how hard a model reasons.
    SetReasoning {
        model: ModelRef,
        reasoning: Reasoning,
    },
    SetPreference {
        preference: Preference,
    },
    /// Saves a provider's key, which makes it usable. With `check`, a key that the provider rejects is not saved.
    SaveKey {
        provider: String,
        key: TypedKey,
        check: bool,
    },
    /// Starts a sign-in, which goes on in [`Event::SignIn`]s.
    SignIn {
        account: Account,
    },
    CancelSignIn {
        account: Account,
    },
    /// Adds Docker's catalog of MCP servers to the user's config, or takes it out.
    SetDockerMcp {
        enabled: bool,
    },
    StopJob {
        id: String,
    },
    /// Grants [`WorkspaceView::untrusted`].
    Trust,
    /// Ends the offers to initialise this project, whatever the answer was.
    SettleInitialization,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// As the user wrote it, without what hooks or a rewind added.
impl From<&Message> for Prompt {
    fn from(message: &Message) -> Self {
        let attachment = |part: &Part| match part {
            Part::Attachment(it) if it.hook_event().is_none() && it.path != undo::REMINDER => Some(it.clone()),
            _ => None,
        };
        Self { text: message.text().to_owned(), attachments: message.parts.iter().filter_map(attachment).collect() }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), attachments: Vec::new() }
    }
}

/// A key on its way to being saved. It does not show in a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TypedKey(pub String);

impl std::fmt::Debug for TypedKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TypedKey")
    }
}
