//! What a front end asks to be told.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::context::compaction::Breakdown;
use crush_domain::extension::command::{Form, Invocation, Listed};
use crush_domain::model::provider::Provider;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::project::undo::UndoRequest;
use crush_domain::session::message::Message;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::tool::code::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FileDiff, RewindView};
use super::{JobView, Prompt, SessionView, SkillView, WorkspaceView};
use crate::mcp::McpPrompt;
use crate::recall::Found;
use crate::store::FileVersion;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Query {
    Sessions,
    /// Answered as `Sessions`, with at most the first.
    LatestSession,
    Models,
    /// Gives [`Answer::Models`] with the known providers that lack only a key.
    KeylessProviders,
    /// Earlier prompts of every session.
    PromptHistory,
    /// What `@` completes.
    Files,
    /// Gives an [`Answer::Prompt`] that holds a file of the workspace as its one attachment, or none if
    /// the session has already seen that content. Sending it counts as the model reading the file.
    Attach {
        session: Option<SessionId>,
        path: String,
    },
    Jobs,
    /// The provider and model that a user means by `model` or `provider/model`.
    FindModel {
        slot: Slot,
        name: String,
    },
    /// The custom commands, and the skills that a user may pick.
    Commands,
    /// Gives [`Answer::Form`] for a custom command and [`Answer::Prompt`] for a skill. Nothing is sent.
    Invoke {
        invocation: Invocation,
    },
    InitializationOffer,
    /// Gives the [`Answer::Prompt`] that initialises the project.
    InitializationPrompt,
    Workspace,
    /// A session as it stands, without opening it.
    Session {
        session: SessionId,
    },
    /// Of every top-level session, newest first.
    UserMessages {
        count: usize,
    },
    FileVersions {
        session: SessionId,
        path: Option<PathBuf>,
    },
    Reads {
        session: SessionId,
    },
    Config,
    Skills,
    /// Gives the [`Answer::Text`] of its `SKILL.md`.
    Skill {
        location: String,
    },
    Diagnostics {
        server: String,
    },
    McpPrompts,
    /// Gives [`Answer::Text`].
    McpPrompt {
        server: String,
        name: String,
        arguments: BTreeMap<String, String>,
    },
    /// Gives an [`Answer::Prompt`] that holds it as attachments.
    McpResource {
        server: String,
        uri: String,
    },
    /// What [`Command::Rewind`](super::Command::Rewind) would do.
    Rewind {
        session: SessionId,
        wish: UndoRequest,
    },
    /// All that a session has done to files.
    Changes {
        session: SessionId,
    },
    /// What fills the model's context.
    Context {
        session: SessionId,
    },
    /// This project's sessions that hold these words.
    Recall {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    /// Top-level sessions, the most recently changed first.
    Sessions {
        sessions: Vec<Session>,
        busy: Vec<SessionId>,
        /// How many clients have each one open, where any do.
        viewers: BTreeMap<SessionId, usize>,
    },
    /// Usable providers, and the large models picked before, newest first.
    Models {
        providers: Vec<Provider>,
        recent: Vec<ModelRef>,
    },
    /// Newest first, each once. The user's own commands start with `!`.
    PromptHistory {
        prompts: Vec<String>,
    },
    /// Relative to the workspace, shallowest first. Folders end in `/`.
    Files {
        paths: Arc<[String]>,
    },
    Jobs {
        jobs: Vec<JobView>,
    },
    /// `small` is the model that would write titles beside it.
    Model {
        model: ModelRef,
        small: ModelRef,
    },
    Commands {
        commands: Vec<Listed>,
    },
    Form {
        form: Form,
    },
    Prompt {
        prompt: Prompt,
    },
    /// The file that would be written, if the offer is due.
    InitializationOffer {
        file: Option<String>,
    },
    Workspace {
        view: Box<WorkspaceView>,
    },
    Session {
        view: Box<SessionView>,
    },
    Messages {
        messages: Vec<(SessionId, Arc<Message>)>,
    },
    FileVersions {
        versions: Vec<FileVersion>,
    },
    Reads {
        reads: Vec<(PathBuf, Timestamp)>,
    },
    /// The merged config as `crush.json` spells it, with secrets masked.
    Config {
        config: Value,
    },
    /// Those that are enabled, and the files that are not valid, each with the reason.
    Skills {
        skills: Vec<SkillView>,
        invalid: Vec<(PathBuf, String)>,
    },
    Text {
        text: String,
    },
    Diagnostics {
        diagnostics: Vec<Diagnostic>,
    },
    McpPrompts {
        prompts: Vec<McpPrompt>,
    },
    Rewind {
        view: RewindView,
    },
    Changes {
        files: Vec<FileDiff>,
        caveats: Vec<String>,
    },
    Context {
        breakdown: Breakdown,
    },
    Recall {
        found: Found,
    },
}
