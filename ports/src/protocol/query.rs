//! The queries with which a front end asks for information.
//!
//! One table gives each query its arguments and the type of its answer. A caller uses the typed method, such as
//! `connection.sessions()`. [`Query`] and [`Answer`] are the same requests as plain data, for a transport or a queue.

use std::collections::BTreeMap;
use std::sync::Arc;

use crush_domain::context::compaction::Breakdown;
use crush_domain::extension::command::{Form, Invocation, Listed};
use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::project::undo::UndoRequest;
use crush_domain::session::bill::Bill;
use crush_domain::session::{Session, SessionId};
use serde::{Deserialize, Serialize};

use super::{ApplyView, Connection, FileDiff, JobView, Prompt, RewindView, SessionView, WorkspaceView};
use crate::recall::Found;

/// Defines [`Query`], [`Answer`] and a typed method on [`Connection`] from each row of the table below.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident: fn $method:ident($($($argument:ident: $kind:ty),+)?) -> $answer:ty;)*) => {
        /// A request for information. It changes nothing in a session.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Query {
            $($(#[$doc])* $name $({ $($argument: $kind),+ })?,)*
        }

        /// Each variant answers the [`Query`] of the same name.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub enum Answer {
            $($name($answer),)*
        }

        impl dyn Connection + '_ {
            $($(#[$doc])* pub async fn $method(&self $($(, $argument: $kind)+)?) -> Result<$answer, Failure> {
                match self.query(Query::$name $({ $($argument),+ })?).await? {
                    Answer::$name(answer) => Ok(answer),
                    _ => Err(Failure::new("the workspace answered another query").hint("restart the server")),
                }
            })*
        }
    };
}

queries! {
    /// The state of the workspace.
    Workspace: fn workspace() -> Box<WorkspaceView>;
    /// The top-level sessions, and which of them are in use.
    Sessions: fn sessions() -> SessionList;
    /// The top-level session that changed last.
    LatestSession: fn latest_session() -> Option<Session>;
    /// A session as it is now. The client does not open it.
    Session: fn session(session: SessionId) -> Box<SessionView>;
    /// The models that the user can pick from.
    Models: fn models() -> ModelList;
    /// The known providers that lack only a key.
    KeylessProviders: fn keyless_providers() -> Vec<Provider>;
    /// The provider and model that a user means by `model` or `provider/model`.
    FindModel: fn find_model(slot: Slot, name: String) -> FoundModel;
    /// Earlier prompts of every session, newest first and each once. The user's own commands start with `!`.
    PromptHistory: fn prompt_history() -> Vec<String>;
    /// The paths that `@` completes, relative to the workspace and shallowest first. Folders end in `/`.
    Files: fn files() -> Arc<[String]>;
    /// A prompt with a file of the workspace as its attachment, or with none if the session has already seen that
    /// content. Sending it counts as the model reading the file.
    Attach: fn attach(session: Option<SessionId>, path: String) -> Prompt;
    /// The background jobs, oldest first.
    Jobs: fn jobs() -> Vec<JobView>;
    /// The custom commands, and the skills that a user may pick.
    Commands: fn commands() -> Vec<Listed>;
    /// Expands a custom command or a skill. Nothing is sent to the model.
    Invoke: fn invoke(invocation: Invocation) -> Expansion;
    /// The file that initialising the project would write, if the user should be offered that.
    InitializationOffer: fn initialization_offer() -> Option<String>;
    /// The agents whose set-up the user should be offered to import.
    ImportOffer: fn import_offer() -> Vec<crush_domain::settings::import::Import>;
    /// The prompt that initialises the project.
    InitializationPrompt: fn initialization_prompt() -> Prompt;
    /// What [`Command::Rewind`](super::Command::Rewind) would do.
    Rewind: fn preview_rewind(session: SessionId, request: UndoRequest) -> RewindView;
    /// Everything that a session has done to files.
    Changes: fn changes(session: SessionId) -> SessionChanges;
    /// What [`Command::Apply`](super::Command::Apply) would do.
    Apply: fn preview_apply(session: SessionId) -> ApplyView;
    /// What fills the model's context.
    Context: fn context(session: SessionId) -> Breakdown;
    /// What each of a session's requests cost.
    Bill: fn bill(session: SessionId) -> Bill;
    /// This project's sessions that hold these words.
    Recall: fn recall(text: String) -> Found;
}

/// The answer to [`Query::Sessions`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionList {
    /// The top-level sessions, with the most recently changed first.
    pub sessions: Vec<Session>,
    /// The sessions that have a running turn.
    pub busy: Vec<SessionId>,
    /// How many clients have each session open. Sessions that nobody has open are left out.
    pub viewers: BTreeMap<SessionId, usize>,
}

/// The answer to [`Query::Models`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelList {
    /// The providers that can be used.
    pub providers: Vec<Provider>,
    /// The large models that were picked before, newest first.
    pub recent: Vec<ModelRef>,
}

/// The answer to [`Query::FindModel`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FoundModel {
    pub model: ModelRef,
    /// The small model that would write titles if `model` were chosen.
    pub small: ModelRef,
}

/// What a custom command or a skill expands to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Expansion {
    /// A command's template, which may still lack arguments.
    Form(Form),
    /// A prompt that is ready to send.
    Prompt(Prompt),
    /// No command has that name, so what the user typed is an ordinary prompt.
    NoCommand,
}

impl Expansion {
    /// The prompt to send, for a front end that cannot ask for missing arguments. It is `None` if there is no command.
    pub fn into_prompt(self) -> Result<Option<Prompt>, Failure> {
        match self {
            Self::Form(form) => Ok(Some(form.with_empty_rest().prompt()?.as_str().into())),
            Self::Prompt(prompt) => Ok(Some(prompt)),
            Self::NoCommand => Ok(None),
        }
    }
}

/// The answer to [`Query::Changes`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionChanges {
    pub files: Vec<FileDiff>,
    /// Sentences that name what the diffs do not cover.
    pub caveats: Vec<String>,
}
