//! A workspace and its parts, as a front end shows them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use crush_domain::model::{Model, ModelRef};
use crush_domain::permission::Mode;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::Session;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::settings::preferences::Preferences;
use serde::{Deserialize, Serialize};

use super::{Activity, PermissionRequest, Prompt, QuestionRequest, ServerState, ServerView, TrustRequest};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceView {
    pub cwd: PathBuf,
    /// The model for a new session, or why there is none.
    pub model: Result<ModelView, Failure>,
    pub small_model: Option<ModelRef>,
    /// What is left with the providers that sell credits, by their ids.
    pub credits: BTreeMap<String, f64>,
    pub mode: Mode,
    pub sandbox: SandboxStatus,
    pub preferences: Preferences,
    /// The names of the skills that are enabled.
    pub skills: Vec<String>,
    pub mcp_servers: Vec<ServerView>,
    pub language_servers: Vec<ServerView>,
    pub warnings: Vec<String>,
    pub untrusted: Option<TrustRequest>,
}

impl WorkspaceView {
    /// All that a front end without dialogs warns of.
    pub fn all_warnings(&self) -> Vec<String> {
        let untrusted = self.untrusted.iter().flat_map(|request| &request.files);
        let left_out = untrusted.map(|file| format!("going on without {}, which needs `crush trust`", file.subject()));
        self.warnings.iter().cloned().chain(left_out).chain(self.server_warnings("run `crush mcp login`")).collect()
    }

    /// What the user should know of servers that do not work. `remedy` says how to sign in.
    pub fn server_warnings(&self, remedy: &str) -> Vec<String> {
        let trouble = |kind: &str, ServerView { name, state, left_out, .. }: &ServerView| match state {
            ServerState::Failed(cause) => Some(format!("the {kind} {name} is not available: {cause}")),
            ServerState::NeedsSignIn => Some(format!("the {kind} {name} needs a sign-in; {remedy}")),
            _ if !left_out.is_empty() => {
                Some(format!("the {kind} {name} has tools that are left out: {}", left_out.join(", ")))
            }
            _ => None,
        };
        let kinds = [("MCP server", &self.mcp_servers), ("language server", &self.language_servers)];
        kinds.iter().flat_map(|(kind, servers)| servers.iter().filter_map(|server| trouble(kind, server))).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelView {
    pub provider: String,
    pub provider_name: String,
    pub model: Box<Model>,
    pub reasoning: Reasoning,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasoning {
    /// For a model that has levels.
    pub effort: Option<String>,
    /// For one that has none.
    pub think: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedPrompt {
    pub id: MessageId,
    pub prompt: Prompt,
    /// The number of the client that sent it, or 0 if it is from before the workspace opened.
    pub sender: u64,
}

/// A command that goes on in the background.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobView {
    pub id: String,
    pub command: String,
    pub description: String,
    pub seconds_since_start: u64,
    /// `None` while it runs.
    pub exit_code: Option<i32>,
    pub output: String,
}

/// All that a late joiner needs to show a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub session: Session,
    /// A reply that is still streaming comes last, as far as it has got.
    pub messages: Vec<Arc<Message>>,
    pub model: Option<ModelView>,
    /// Set while a turn runs.
    pub activity: Option<Activity>,
    pub queue: Vec<QueuedPrompt>,
    pub question: Option<QuestionRequest>,
    pub permission: Option<PermissionRequest>,
    /// How many clients have it open.
    pub viewers: usize,
    /// The number of the client that this is for.
    pub client: u64,
    /// Of the turn that is running, if it was given one.
    pub tag: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkillView {
    pub name: String,
    pub description: String,
    pub location: String,
    pub source: Source,
    pub is_user_invocable: bool,
}
