//! Snapshots of a workspace and its parts, with all that a front end needs to show them.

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

/// The state of a workspace, apart from its sessions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceView {
    pub cwd: PathBuf,
    /// The model for a new session, or why there is none.
    pub model: Result<ModelView, Failure>,
    pub small_model: Option<ModelRef>,
    /// The balance that is left with each provider that sells credits, by the provider's id.
    pub credits: BTreeMap<String, f64>,
    pub mode: Mode,
    pub sandbox: SandboxStatus,
    pub preferences: Preferences,
    /// The names of the skills that are enabled.
    pub skills: Vec<String>,
    pub mcp_servers: Vec<ServerView>,
    pub language_servers: Vec<ServerView>,
    pub warnings: Vec<String>,
    /// The project's files that are left out until the user trusts them.
    pub untrusted: Option<TrustRequest>,
}

impl WorkspaceView {
    /// Every warning that a front end without dialogs should print.
    pub fn all_warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if let Some(request) = &self.untrusted {
            for file in &request.files {
                warnings.push(format!("going on without {}, which needs `crush trust`", file.subject()));
            }
        }
        warnings.extend(self.server_warnings("run `crush mcp login`"));
        warnings
    }

    /// The warnings about servers that do not fully work. `remedy` tells the user how to sign in.
    pub fn server_warnings(&self, remedy: &str) -> Vec<String> {
        let mcp = self.mcp_servers.iter().filter_map(|server| server_warning("MCP server", server, remedy));
        let language =
            self.language_servers.iter().filter_map(|server| server_warning("language server", server, remedy));
        mcp.chain(language).collect()
    }
}

/// The warning about one server, if it needs one. `kind` is what the sentence calls the server.
fn server_warning(kind: &str, server: &ServerView, remedy: &str) -> Option<String> {
    let ServerView { name, state, left_out, .. } = server;
    match state {
        ServerState::Failed(cause) => Some(format!("the {kind} {name} is not available: {cause}")),
        ServerState::NeedsSignIn => Some(format!("the {kind} {name} needs a sign-in; {remedy}")),
        _ if left_out.is_empty() => None,
        _ => Some(format!("the {kind} {name} has tools that are left out: {}", left_out.join(", "))),
    }
}

/// A selected model, with its provider and how hard it reasons.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelView {
    pub provider: String,
    pub provider_name: String,
    pub model: Box<Model>,
    pub reasoning: Reasoning,
}

/// How hard a model reasons before it answers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasoning {
    /// The level of effort, for a model that has levels.
    pub effort: Option<String>,
    /// Whether reasoning is on, for a model that has no levels.
    pub think: bool,
}

/// A prompt that was sent during a turn, and waits for the next step.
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
    /// The command's exit code, or `None` while it runs.
    pub exit_code: Option<i32>,
    pub output: String,
}

/// All that a client needs to show a session, even if it joins in the middle of a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub session: Session,
    /// The conversation. A reply that is still streaming comes last, as far as it has got.
    pub messages: Vec<Arc<Message>>,
    pub model: Option<ModelView>,
    /// What the running turn is doing, or `None` if the session is idle.
    pub activity: Option<Activity>,
    pub queue: Vec<QueuedPrompt>,
    pub question: Option<QuestionRequest>,
    pub permission: Option<PermissionRequest>,
    /// How many clients have the session open.
    pub viewers: usize,
    /// The number of the client that this view is for, to compare with [`QueuedPrompt::sender`].
    pub client: u64,
    /// The tag of the running turn, if it was given one.
    pub tag: Option<String>,
    /// The sub-agents that are at work in the background.
    #[serde(default)]
    pub subagents: Vec<SubagentView>,
    /// Whether the running turn goes on without a terminal.
    #[serde(default)]
    pub is_background: bool,
}

/// A sub-agent that is at work in the background.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubagentView {
    /// Its number within its parent's turn, from 1.
    pub number: usize,
    /// The start of its prompt.
    pub task: String,
    /// How many calls it has made.
    pub call_count: usize,
    /// Its latest call, or nothing if it has made none.
    pub latest_call: String,
}

/// A skill, as a front end lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkillView {
    pub name: String,
    pub description: String,
    pub location: String,
    pub source: Source,
    /// Whether the user may pick the skill like a command.
    pub is_user_invocable: bool,
}
