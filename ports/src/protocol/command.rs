//! The commands that a front end sends to make the engine act.

use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_domain::project::undo::{self, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, MessageId, Part};
use crush_domain::session::question::Response;
use crush_domain::settings::preferences::Preference;
use serde::{Deserialize, Serialize};

use super::{Account, Decision, Reasoning, RequestId};

/// A request to change something. Its results arrive as events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, or joins the next step of the one that is running. Without a session, it creates one and first
    /// sends this client [`Event::SessionOpened`](super::Event::SessionOpened).
    Prompt { session: Option<SessionId>, prompt: Prompt },
    /// Does what `Prompt` does, but is refused while the session has a turn. A `tag` comes back in
    /// [`SessionEvent::Tagged`](super::SessionEvent::Tagged).
    StartTurn { session: Option<SessionId>, prompt: Prompt, tag: Option<String> },
    /// Sends this client a snapshot in [`Event::SessionOpened`](super::Event::SessionOpened), which later events build
    /// on.
    OpenSession { session: SessionId },
    /// Says that this client no longer shows a session.
    LeaveSession,
    /// Makes an empty session. With no title, its first prompt names it.
    CreateSession { session: SessionId, title: String },
    /// Gives up this client's prompts whose hooks are still running. Each then fails, and is not stored.
    CancelPrompts,
    /// Ends the session's turn, if it has one, and gives up its prompts whose hooks are still running.
    Cancel { session: SessionId },
    /// Ends the session's turn if this client started it. As on an exit, queued prompts stay stored for the next turn.
    Abandon { session: SessionId },
    /// Answers a permission request. The first answer wins, and a later one fails as
    /// [`Kind::Late`](crush_domain::failure::Kind::Late).
    Decide { request: RequestId, decision: Decision },
    /// Sets the workspace's model and, if given, a session's, from its next step on. A script or an editor
    /// chooses only for its own turns.
    SelectModel { slot: Slot, model: ModelRef, session: Option<SessionId>, remember: bool },
    /// Sets a session's title.
    RenameSession { session: SessionId, title: String },
    /// Deletes a session. It is refused while the session has a turn.
    DeleteSession { session: SessionId },
    /// Runs the user's own command, with no permission check, as a turn that asks no model. Without a
    /// session it makes one, as `Prompt` does. The result is a user message that the model sees later.
    RunShell { session: Option<SessionId>, command: String },
    /// Summarises an idle session, as a turn of its own.
    Summarize { session: SessionId },
    /// Does what `Summarize` does, with a `focus` that the summary is to concentrate on.
    Compact { session: SessionId, focus: String },
    /// Undoes or redoes turns of an idle session. With `force`, files that the user has changed since are set aside.
    Rewind { session: SessionId, request: UndoRequest, force: bool },
    /// Copies the conversation before a prompt, or all of it, to a new session, and opens that for this client.
    Fork { session: SessionId, before: Option<MessageId> },
    /// Takes a prompt out of the queue. Fails if it has already been sent.
    Withdraw { session: SessionId, prompt: MessageId },
    /// Answers a question request, with one response for each question. `None` dismisses them, which ends the turn.
    Respond { request: RequestId, responses: Option<Vec<Response>> },
    /// Sets the permission mode.
    SetMode { mode: Mode },
    /// Sets and saves how hard a model reasons.
    SetReasoning { model: ModelRef, reasoning: Reasoning },
    /// Sets and saves a preference of the user interface.
    SetPreference { preference: Preference },
    /// Saves a provider's key, which makes it usable. With `check`, a key that the provider rejects is not saved.
    SaveKey { provider: String, key: TypedKey, check: bool },
    /// Starts a sign-in, whose progress is reported in [`Event::SignIn`](super::Event::SignIn).
    SignIn { account: Account },
    /// Stops a sign-in that is in progress.
    CancelSignIn { account: Account },
    /// Adds Docker's catalog of MCP servers to the user's config, or takes it out.
    SetDockerMcp { enabled: bool },
    /// Ends a background job.
    StopJob { id: String },
    /// Trusts the files in [`WorkspaceView::untrusted`](super::WorkspaceView::untrusted).
    Trust,
    /// Ends the offers to initialise this project, whatever the answer was.
    SettleInitialization,
}

/// What the user sends to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// Recovers a prompt as the user wrote it, without what hooks or a rewind added.
impl From<&Message> for Prompt {
    fn from(message: &Message) -> Self {
        let mut attachments = Vec::new();
        for part in &message.parts {
            if let Part::Attachment(attachment) = part
                && attachment.hook_event().is_none()
                && attachment.path != undo::REMINDER
            {
                attachments.push(attachment.clone());
            }
        }
        Self { text: message.text().to_owned(), attachments }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), attachments: Vec::new() }
    }
}

/// An API key that the user has typed. Its `Debug` output hides it, so that it stays out of the log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TypedKey(pub String);

impl std::fmt::Debug for TypedKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TypedKey")
    }
}
