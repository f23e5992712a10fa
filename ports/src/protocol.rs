//! How a front end drives the engine: commands and queries in, events out, all plain data.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::command::{Form, Invocation, Listed};
use crush_domain::failure::Failure;
use crush_domain::message::{Attachment, Delta, Message, MessageId};
use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_domain::preferences::{Preference, Preferences};
use crush_domain::provider::Provider;
use crush_domain::question::{Questions, Response};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use serde::{Deserialize, Serialize};

use crate::login::Invitation;
pub use crate::servers::{ServerState, ServerView};
use crate::store::FileChange;

/// One front end's link to a workspace.
#[async_trait]
pub trait Connection: Send + Sync {
    /// Returns once the command is accepted and its first events are queued. It never waits for a
    /// model, a tool or unread events.
    async fn command(&self, command: Command) -> Result<(), Failure>;

    async fn query(&self, query: Query) -> Result<Answer, Failure>;

    /// Waits for events and returns all that are ready, in order; none once the workspace has closed.
    /// The very first is [`Event::Workspace`]. Dropping the future loses nothing.
    async fn events(&self) -> Vec<Event>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, or joins the next step of the one that is running. Without a session, it
    /// makes one and first sends this client [`Event::SessionOpened`].
    Prompt {
        session: Option<SessionId>,
        prompt: Prompt,
    },
    /// Sends this client [`Event::SessionOpened`], which later events build on.
    OpenSession {
        session: SessionId,
    },
    /// Ends the session's turn, if it has one.
    Cancel {
        session: SessionId,
    },
    /// The first answer wins; a later one is ignored.
    Decide {
        request: RequestId,
        decision: Decision,
    },
    /// Sets the workspace's model and, if given, a session's, from its next step on.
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

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), attachments: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Query {
    Sessions,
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    /// Top-level sessions, the most recently changed first.
    Sessions {
        sessions: Vec<Session>,
        busy: Vec<SessionId>,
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
}

/// Every client gets the events of every session. None is dropped, but deltas may be merged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Sent on connecting, and again whenever it changes.
    Workspace(WorkspaceView),
    SessionOpened(Box<SessionView>),
    /// The user asked for it, or a turn needs it.
    SignIn {
        account: Account,
        step: SignInStep,
    },
    Session {
        session: SessionId,
        event: SessionEvent,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Account {
    Provider(String),
    /// Signing in to one that needs none connects it anew.
    Mcp(String),
}

impl Account {
    pub fn name(&self) -> &str {
        let (Self::Provider(name) | Self::Mcp(name)) = self;
        name
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignInStep {
    Started,
    Invited(Invitation),
    Done,
    Cancelled,
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum SessionEvent {
    /// Its title, tokens, cost or to-dos changed.
    Updated(Session),
    /// The provider did not count the tokens of the latest update, so they are a guess.
    TokensEstimated,
    Deleted,
    ModelChanged(ModelView),
    TurnStarted,
    /// A new message, or the whole of one already sent, which it replaces. A reply is sent empty as
    /// it starts, empty again if it is retried, and whole with a `finish` as it ends.
    Message(Arc<Message>),
    /// To be added to a reply with [`Message::append`].
    Delta {
        message: MessageId,
        delta: Delta,
    },
    Activity(Activity),
    PermissionAsked(PermissionRequest),
    /// The request was answered, here or elsewhere, or its turn ended.
    PermissionClosed(RequestId),
    QuestionAsked(QuestionRequest),
    /// As `PermissionClosed`.
    QuestionClosed(RequestId),
    /// The end of what a running command has printed. It replaces the last one for that call, and the
    /// call's result replaces it in turn. `call` is empty for the user's own command.
    Output {
        call: String,
        tail: String,
    },
    /// The prompts that wait for the next step.
    Queue(Vec<QueuedPrompt>),
    /// Something that the user should know, and that does not end the turn.
    Notice(String),
    /// Comes exactly once for each `TurnStarted`. `unsent` hands back prompts that were still queued.
    TurnEnded {
        outcome: Outcome,
        unsent: Vec<Prompt>,
    },
}

/// What a turn is doing now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    AskingModel,
    WritingCall {
        tool: String,
    },
    /// These calls are permitted and under way. Each ends with a message that holds its result.
    RunningTools {
        calls: Vec<String>,
    },
    Summarizing,
    /// The user's own command.
    RunningShell {
        command: String,
    },
    Retrying {
        retry: u32,
        max_retries: u32,
        wait_ms: u64,
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceView {
    pub cwd: PathBuf,
    /// The model for a new session, or why there is none.
    pub model: Result<ModelView, Failure>,
    pub small_model: Option<ModelRef>,
    /// What is left with the providers that sell credits, by their ids.
    pub credits: BTreeMap<String, f64>,
    pub mode: Mode,
    pub preferences: Preferences,
    /// The names of the skills that are enabled.
    pub skills: Vec<String>,
    pub mcp_servers: Vec<ServerView>,
    pub language_servers: Vec<ServerView>,
    pub warnings: Vec<String>,
    pub untrusted: Option<TrustRequest>,
}

impl WorkspaceView {
    /// What the user should know of servers that do not work. `remedy` says how to sign in.
    pub fn troubles(&self, remedy: &str) -> Vec<String> {
        let trouble = |kind: &str, ServerView { name, state, left_out, .. }: &ServerView| match state {
            ServerState::Failed(cause) => Some(format!("the {kind} {name} is not available: {cause}")),
            ServerState::NeedsSignIn => Some(format!("the {kind} {name} needs a sign-in; {remedy}")),
            _ if !left_out.is_empty() => {
                Some(format!("the {kind} {name} has tools too large to use: {}", left_out.join(", ")))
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuestionRequest {
    pub id: RequestId,
    pub questions: Questions,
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
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RequestId(pub String);

/// A call that waits for the user. A session has at most one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub call_id: String,
    pub tool: String,
    /// Why it asks, such as "writes outside the workspace".
    pub reason: String,
    pub preview: Preview,
    /// The rules that either lasting answer adds. Empty when only "allow once" can let it through.
    pub rules: Vec<String>,
    /// False for a shell line that may hide a denied command, which asks in every mode.
    pub yolo_would_allow: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Preview {
    Read {
        path: PathBuf,
    },
    /// `before` is `None` for a new file.
    Change {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
    Command {
        command: String,
        description: String,
        dir: PathBuf,
    },
    /// To several files at once.
    Changes {
        files: Vec<FileChange>,
    },
    /// To something outside, such as a web address or a server's tool.
    Request {
        subject: String,
        detail: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Decision {
    AllowOnce,
    AllowForSession,
    /// Saved for this project.
    AllowAlways,
    /// Ends the turn.
    Deny,
    /// The model reads the message and goes on.
    DenyWith {
        message: String,
    },
    /// There is nobody to ask. The model is told so and goes on.
    Unattended,
}

/// Files of the project that take effect only once the user trusts them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustRequest {
    pub files: Vec<UntrustedFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UntrustedFile {
    pub path: PathBuf,
    /// Why it needs trust, such as "sets environment variables".
    pub reason: String,
    /// What to show of it. A `.env` shows its names and no values.
    pub content: String,
}

impl UntrustedFile {
    /// The reason of a project's own folder, which stands for its code.
    pub const CODE: &str = "is run by the language servers that are installed";

    /// What is left out until it is trusted.
    pub fn subject(&self) -> String {
        if self.reason == Self::CODE { "starting language servers".into() } else { self.path.display().to_string() }
    }
}
