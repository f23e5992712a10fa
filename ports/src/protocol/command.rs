//! The commands that a front end sends to make the engine act.

use crush_domain::extension::command::Invocation;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_domain::project::undo::{self, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, MessageId, Part};
use crush_domain::session::question::Response;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use serde::{Deserialize, Serialize};

use super::{Account, Decision, Reasoning, RequestId};

/// A request to change something. Its results arrive as events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn. If one is running, the prompt waits in a queue for its next step.
    /// Without a session, it creates one and first sends
    /// this client [`Event::SessionOpened`](super::Event::SessionOpened).
    Prompt { session: Option<SessionId>, prompt: Prompt },
    /// Does what `Prompt` does, but is refused instead of queued while a turn runs. A `tag` comes back in
    /// [`SessionEvent::Tagged`](super::SessionEvent::Tagged).
    StartTurn { session: Option<SessionId>, prompt: Prompt, tag: Option<String> },
    /// Sends this client a snapshot in [`Event::SessionOpened`](super::Event::SessionOpened), which later events build
    /// on.
    OpenSession { session: SessionId },
    /// Says that this client no longer shows a session.
    LeaveSession,
    /// Makes an empty session. With no title, its first prompt names it.
    CreateSession { session: SessionId, title: String },
    /// Stops the hooks that are still checking prompts of this client. Those prompts then fail, and are not stored.
    #[serde(rename = "cancel_prompts")]
    CancelPromptHooks,
    /// Ends the session's turn, if it has one, and stops the hooks that are still checking its prompts.
    Cancel { session: SessionId },
    /// Ends the session's turn if this client started it, unless it is in the background. As on an exit, queued prompts
    /// stay stored for the next turn.
    Abandon { session: SessionId },
    /// Lets the session's turn, if it has one, go on after its clients have left.
    SendToBackground { session: SessionId },
    /// Runs the project's check in an idle session, as a turn that asks no model. The turn is stopped if the check
    /// fails. The command fails as [`Kind::NotFound`](crush_domain::failure::Kind::NotFound) if there is no check.
    Verify { session: SessionId },
    /// Merges the work in an idle session's worktree into the files of the main checkout.
    Apply { session: SessionId },
    /// Answers a permission request. The first answer wins, and a later one fails as
    /// [`Kind::Late`](crush_domain::failure::Kind::Late).
    #[serde(rename = "decide")]
    AnswerPermission { request: RequestId, decision: Decision },
    /// Sets the large or the small model, as `slot` says, for the workspace and for `session`. With `remember`, the
    /// choice is saved for later runs. Without it, a script or an editor chooses only for its own turns.
    SelectModel { slot: Slot, model: ModelRef, session: Option<SessionId>, remember: bool },
    /// Sets a session's title.
    RenameSession { session: SessionId, title: String },
    /// Deletes a session. It is refused while the session has a turn.
    DeleteSession { session: SessionId },
    /// Runs the user's own command, with no permission check, as a turn that asks no model. Without a
    /// session it makes one, as `Prompt` does. The result is a user message that the model sees later.
    RunShell { session: Option<SessionId>, command: String },
    /// Replaces an idle session's conversation with a summary, as a turn of its own. Unless `focus` is empty, the
    /// summary concentrates on it.
    Compact { session: SessionId, focus: String },
    /// Undoes or redoes turns of an idle session. With `force` it also restores files that the user has changed since,
    /// and keeps their version beside each.
    Rewind { session: SessionId, request: UndoRequest, force: bool },
    /// Copies the conversation before a prompt, or all of it, to a new session, and opens that for this client.
    Fork { session: SessionId, before: Option<MessageId> },
    /// Takes a prompt out of the queue. Fails if it has already been sent.
    Withdraw { session: SessionId, prompt: MessageId },
    /// Answers a question request, with one response for each question. `None` dismisses them, which ends the turn.
    #[serde(rename = "respond")]
    AnswerQuestions { request: RequestId, responses: Option<Vec<Response>> },
    /// Sets the permission mode.
    SetMode { mode: Mode },
    /// Sets and saves how hard a model reasons.
    SetReasoning { model: ModelRef, reasoning: Reasoning },
    /// Records that the user has been offered to import these agents' set-ups, and imports the accepted ones.
    AnswerImportOffer { offered: Vec<Import>, accepted: Vec<Import> },
    /// Sets and saves a preference of the user interface.
    SetPreference { preference: Preference },
    /// Saves a provider's key, which makes it usable. With `check`, a key that the provider rejects is not saved.
    SaveKey { provider: String, key: EnteredApiKey, check: bool },
    /// Starts a sign-in, whose progress is reported in [`Event::SignIn`](super::Event::SignIn).
    SignIn { account: Account },
    /// Stops a sign-in that is in progress.
    CancelSignIn { account: Account },
    /// Adds Docker's catalog of MCP servers to the user's config, or takes it out.
    SetDockerMcp { enabled: bool },
    /// Makes the command that the session's model is waiting for a background job. It fails if there is none.
    MoveToBackground { session: SessionId },
    /// Ends a background job.
    StopJob { id: String },
    /// Trusts the files in [`WorkspaceView::untrusted`](super::WorkspaceView::untrusted).
    Trust,
    /// Records that the user has answered the offer to write instructions for this project, so it is not made again.
    #[serde(rename = "settle_initialization")]
    EndInitializationOffers,
}

/// What the user sends to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// A command that the turn expands before it asks the model, because that may run shell lines and change rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Invocation>,
}

impl Prompt {
    pub fn new(text: String, attachments: Vec<Attachment>) -> Self {
        Self { text, attachments, invocation: None }
    }
}

/// Recovers a prompt as the user wrote it, without what hooks or a rewind added.
impl From<&Message> for Prompt {
    fn from(message: &Message) -> Self {
        let mut attachments = Vec::new();
        for part in &message.parts {
            if let Part::Attachment(attachment) = part
                && attachment.hook_event().is_none()
                && !undo::is_reminder(attachment)
            {
                attachments.push(attachment.clone());
            }
        }
        Self::new(message.text().to_owned(), attachments)
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::new(text.to_owned(), Vec::new())
    }
}

/// An API key that the user has typed. Its `Debug` output hides it, so that it stays out of the log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EnteredApiKey(pub String);

impl std::fmt::Debug for EnteredApiKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("EnteredApiKey")
    }
}
