//! Tools that a model can call.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::model::window::Window;
use crush_domain::permission::Access;
use crush_domain::session::message::Media;
use crush_domain::session::question::{Questions, Response};
use crush_domain::session::{Digest, SessionId, Todo};
use crush_domain::settings::Settings;
use crush_domain::tool::masking::Masker;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use tokio_util::sync::CancellationToken;

use crate::protocol::{Account, Preview};
use crate::store::{FileChange, SeenFiles};
pub use crate::tool_schema::parameters_of;

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Reads the arguments and works out what the call would touch. It may resolve paths, but has
    /// no effect and reads no content, since the call is not yet permitted.
    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError>;

    /// Ends whatever the tool left running, as the workspace closes.
    async fn shut_down(&self) {}
}

/// One planned call.
#[async_trait]
pub trait Invocation: Send + Sync {
    fn access(&self) -> Access;

    /// Finds out more of what the call will do, such as which files a search would show, and adds that to `access`.
    /// It changes nothing, and nothing that it reads reaches the model.
    async fn inspect(&mut self, _context: &ToolContext) {}

    /// What to show a user who is asked about the call. An error ends the call without asking.
    async fn preview(&self, _context: &ToolContext) -> Result<Preview, ToolError> {
        Err("This call needs permission, but its tool cannot describe it to the user.".into())
    }

    /// Returns soon after `context.cancel` fires, with what was done until then.
    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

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

#[derive(Clone)]
pub struct ToolContext {
    pub settings: Arc<Settings>,
    pub session: SessionId,
    /// The call's id.
    pub call: String,
    pub caller: Arc<dyn Caller>,
    pub window: Window,
    pub seen: Arc<SeenFiles>,
    pub todos: Vec<Todo>,
    /// What masks the credentials in results. A tool that writes text uses it to put them back.
    pub masker: Arc<Masker>,
    /// Whether the model takes images.
    pub images: bool,
    /// Text past this loses its middle, so a tool that can page or narrow should stop short of it.
    pub max_output_bytes: usize,
    pub cancel: CancellationToken,
    pub progress: Progress,
    pub processes: ProcessObserver,
}

/// What a running call can ask for.
#[async_trait]
pub trait Caller: Send + Sync {
    /// Has an effect judged that was not known when the call was planned.
    async fn permit(&self, access: Access, preview: Preview) -> Result<(), ToolError>;

    /// Whether somebody is there to answer questions.
    fn is_attended(&self) -> bool {
        false
    }

    /// `None` if they are dismissed, or nobody is there.
    async fn ask(&self, _questions: Questions) -> Option<Vec<Response>> {
        None
    }

    /// Whether the user has signed in.
    async fn sign_in(&self, _account: Account) -> bool {
        false
    }
}

struct NoApprover;

#[async_trait]
impl Caller for NoApprover {
    async fn permit(&self, _: Access, _: Preview) -> Result<(), ToolError> {
        Err("Refused: nobody is there to approve it.".into())
    }
}

/// Takes the end of a running call's output, to show the user. The default shows nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl Progress {
    pub fn new(show: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(show)))
    }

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
    /// Is told the id of each command's first process.
    pub on_start: Option<Arc<dyn Fn(u32) + Send + Sync>>,
}

impl ToolContext {
    /// A context in which nothing has been read yet.
    pub fn new(settings: Arc<Settings>, session: SessionId) -> Self {
        let cancel = CancellationToken::new();
        Self {
            settings,
            session,
            call: String::new(),
            caller: Arc::new(NoApprover),
            window: Window(0),
            seen: Arc::default(),
            todos: Vec::new(),
            masker: Arc::default(),
            images: false,
            max_output_bytes: 100_000,
            cancel,
            progress: Progress::default(),
            processes: ProcessObserver::default(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolOutput {
    pub text: String,
    pub media: Option<Media>,
    /// Stored for front ends and never sent to the model. `Null` for none.
    pub metadata: Value,
    pub effects: Vec<Effect>,
}

impl ToolOutput {
    pub fn new(text: impl Into<String>, metadata: Value) -> Self {
        Self { text: text.into(), metadata, ..Self::default() }
    }
}

/// What the session must remember of a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// The model now knows this content of the file at this resolved path.
    Seen(PathBuf, Digest),
    Edited(FileChange),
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

/// Types a call's arguments, naming the one that is wrong.
pub fn arguments<T: DeserializeOwned>(input: Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| ToolError(format!("Invalid arguments: {error}. Correct them and call again.")))
}
