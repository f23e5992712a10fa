//! The port to the tools that a model can call.
//!
//! A call has two stages. [`Tool::plan`] turns its arguments into an [`Invocation`], which declares what it will touch.
//! The engine runs the invocation only once that is permitted.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::model::window::Window;
use crush_domain::permission::Access;
use crush_domain::session::message::Media;
use crush_domain::session::question::{Questions, Response};
use crush_domain::session::sent::ToolDefinition;
use crush_domain::session::{Digest, SessionId, Todo};
use crush_domain::settings::Settings;
use crush_domain::tool::masking::Masker;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use tokio_util::sync::CancellationToken;

use crate::protocol::{Account, Preview};
use crate::store::{FileChange, SeenFiles};
pub use crate::tool_schema::parameters_of;

/// A tool that a model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Describes the tool to the model and to the permission rules.
    fn spec(&self) -> ToolSpec;

    /// Reads the arguments and works out what the call would touch. It may resolve paths, but has
    /// no effect and reads no content, since the call is not yet permitted.
    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError>;

    /// Ends whatever the tool left running, as the workspace closes.
    async fn shut_down(&self) {}
}

/// A call that has been planned and has not run yet.
#[async_trait]
pub trait Invocation: Send + Sync {
    /// What the call will read, write or run. The permission rules judge this.
    fn access(&self) -> Access;

    /// Finds out more of what the call will do, such as which files a search would show, and adds that to `access`.
    /// It changes nothing, and nothing that it reads reaches the model.
    async fn inspect(&mut self, _context: &ToolContext) {}

    /// What to show a user who is asked about the call. An error ends the call without asking.
    async fn preview(&self, _context: &ToolContext) -> Result<Preview, ToolError> {
        Err("This call needs permission, but its tool cannot describe it to the user.".into())
    }

    /// Does the work. Once `context.cancel` fires, it returns soon with what was done until then.
    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

/// The description of a tool.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Value,
    /// The second half of a `tool:action` rule, such as `write`.
    pub action: &'static str,
    /// Whether calls change nothing, so that neighbouring ones may run at the same time.
    pub read_only: bool,
}

impl ToolSpec {
    /// What a model is told of the tool.
    pub fn into_definition(self) -> ToolDefinition {
        ToolDefinition { name: self.name, description: self.description, parameters: self.parameters }
    }
}

/// What a call is given besides its arguments.
#[derive(Clone)]
pub struct ToolContext {
    pub settings: Arc<Settings>,
    pub session: SessionId,
    /// The session that the user sees. For a sub-agent's call, that is its parent's.
    pub visible_session: SessionId,
    /// The call's id.
    pub call: String,
    /// The way to ask the user while the call runs.
    pub caller: Arc<dyn Caller>,
    /// The size of the model's context window.
    pub window: Window,
    /// The files that the model has read or written, by which an edit to a stale file is noticed.
    pub seen: Arc<SeenFiles>,
    pub todos: Vec<Todo>,
    /// What masks the credentials in results. A tool that writes text uses it to put them back.
    pub masker: Arc<Masker>,
    /// Whether the model takes images.
    pub images: bool,
    /// The limit on a result's text. Longer text loses its middle, so a tool that can page or narrow its output should
    /// stay below this.
    pub max_output_bytes: usize,
    pub cancel: CancellationToken,
    pub progress: Progress,
    pub processes: ProcessObserver,
}

/// What a running call can ask of the engine and the user.
#[async_trait]
pub trait Caller: Send + Sync {
    /// Asks for permission for an effect that was not known when the call was planned.
    async fn permit(&self, access: Access, preview: Preview) -> Result<(), ToolError>;

    /// Whether somebody is there to answer questions.
    fn is_attended(&self) -> bool {
        false
    }

    /// Asks the user questions. The result is `None` if they are dismissed, or if nobody is there.
    async fn ask(&self, _questions: Questions) -> Option<Vec<Response>> {
        None
    }

    /// Asks the user to sign in to an account, and returns whether they did.
    async fn sign_in(&self, _account: Account) -> bool {
        false
    }
}

/// The caller of a context that has no user. It refuses every request.
struct NoApprover;

#[async_trait]
impl Caller for NoApprover {
    async fn permit(&self, _: Access, _: Preview) -> Result<(), ToolError> {
        Err("Refused: nobody is there to approve it.".into())
    }
}

/// Shows the user the latest output of a running call. The default value shows it to nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl Progress {
    /// Creates a reporter that passes each report to `show`.
    pub fn new(show: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(show)))
    }

    /// Shows the end of the call's output so far, in place of the previous report.
    pub fn report(&self, tail: String) {
        if let Some(show) = &self.0 {
            show(tail);
        }
    }
}

/// Keeps track of the commands that a call starts. The default does nothing.
#[derive(Clone, Default)]
pub struct ProcessObserver {
    /// A variable and its value, which each command must get in its environment.
    pub variable: Option<(&'static str, String)>,
    /// A callback that gets the id of each command's first process.
    pub on_start: Option<Arc<dyn Fn(u32) + Send + Sync>>,
}

impl ToolContext {
    /// Creates a context with no user, in which no file has been read yet.
    pub fn new(settings: Arc<Settings>, session: SessionId) -> Self {
        Self {
            settings,
            visible_session: session.clone(),
            session,
            call: String::new(),
            caller: Arc::new(NoApprover),
            window: Window(0),
            seen: Arc::default(),
            todos: Vec::new(),
            masker: Arc::default(),
            images: false,
            max_output_bytes: 100_000,
            cancel: CancellationToken::new(),
            progress: Progress::default(),
            processes: ProcessObserver::default(),
        }
    }
}

/// The result of a call that succeeded.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolOutput {
    /// The text that the model reads.
    pub text: String,
    pub media: Option<Media>,
    /// Details that are stored for front ends and never sent to the model. It is `Null` if there are none.
    pub metadata: Value,
    pub effects: Vec<Effect>,
}

impl ToolOutput {
    /// Creates a result that has no media and no effects.
    pub fn new(text: impl Into<String>, metadata: Value) -> Self {
        Self { text: text.into(), metadata, ..Self::default() }
    }
}

/// What the session must remember of a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// The model now knows this content of the file at this resolved path.
    Seen(PathBuf, Digest),
    /// The call changed a text file.
    Edited(FileChange),
    /// The call replaced the to-do list.
    Todos(Vec<Todo>),
}

/// A failed call. The text goes to the model, so it says what to do differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError(pub String);

impl<T: Into<String>> From<T> for ToolError {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

/// An error that starts with these words is followed by how to call the tool.
pub const INVALID_ARGUMENTS: &str = "Invalid arguments";

/// Parses a call's arguments. The error names the argument that is wrong.
pub fn arguments<T: DeserializeOwned>(input: Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(input).map_err(|error| ToolError(format!("{INVALID_ARGUMENTS}: {error}.")))
}
