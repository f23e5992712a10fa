//! Tests the engine through its protocol, with mocked ports and a paused clock. This file holds the fixtures: `Setup`
//! builds a workspace, and `Rig` drives it as a client.

mod context;
mod extensions;
mod interaction;
mod protocol;
mod retries;
mod rewinding;
mod tools;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use crush_domain::agents::Agent;
use crush_domain::context::system_prompt::ContextFile;
use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::model::provider::{Endpoint, Provider, ProviderType};
use crush_domain::model::selection::ModelSettings;
use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::permission::{Mode, Rule};
use crush_domain::project::apply::Applied;
use crush_domain::recall::Terms;
use crush_domain::recall::precedent::Precedent;
use crush_domain::secret::Secret;
use crush_domain::session::message::{Delta, FinishReason, Message, ToolCall};
use crush_domain::session::model_choice::ModelChoice;
use crush_domain::session::{SessionId, Timestamp, title};
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use crush_domain::settings::{Settings, Storage};
use crush_domain::turn::Outcome;
use crush_engine::{OpenWorktree, Services, Workspace, WorktreeOpener};
use crush_ports::agents::AgentRecords;
use crush_ports::clock::Clock;
use crush_ports::config::{ContextFiles, CredentialStore, Edit, ModelCatalog, Scope, SettingsStore, TrustStore};
use crush_ports::login::SignInCallback;
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use crush_ports::protocol::{
    ClientKind, Command, Connection, Event, Reasoning, SessionEvent, Subscription, TrustRequest,
};
use crush_ports::recall::{Found, IndexWait, Recall, SearchScope};
use crush_ports::servers::ServerSetup;
use crush_ports::store::{SessionStore, StoredSession};
use crush_ports::tool::Tool;
use crush_ports::worktrees::{WorktreeChanges, Worktrees};
use crush_store::MemoryStore;
use futures_util::{StreamExt, stream};

mockall::mock! {
    Config {}
    #[async_trait]
    impl SettingsStore for Config {
        fn settings(&self) -> Arc<Settings>;
        fn warnings(&self) -> Vec<String>;
        fn import_offer(&self) -> Vec<Import>;
        async fn answer_import_offer(&self, offered: Vec<Import>, accepted: Vec<Import>) -> Result<(), Failure>;
        async fn remember_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure>;
        fn session_model(&self, session: &SessionId) -> Option<ModelChoice>;
        async fn remember_session_model(&self, session: &SessionId, choice: ModelChoice) -> Result<(), Failure>;
        async fn remember_reasoning(&self, model: &ModelRef, reasoning: &Reasoning) -> Result<(), Failure>;
        async fn set_preference(&self, preference: Preference) -> Result<(), Failure>;
        async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure>;
        async fn always_allow(&self, rules: &[Rule]) -> Result<(), Failure>;
        fn document(&self) -> serde_json::Value;
        async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure>;
        async fn reload(&self) -> Result<(), Failure>;
        async fn reload_if_changed(&self) -> Result<bool, Failure>;
        async fn tighten_if_changed(&self) -> Result<(), Failure>;
    }
    #[async_trait]
    impl CredentialStore for Config {
        fn credentials(&self) -> Vec<Secret>;
        async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure>;
        async fn sign_in<'a>(&self, provider: &str, invite: SignInCallback<'a>) -> Result<(), Failure>;
        fn keyless_providers(&self) -> Vec<Provider>;
        async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure>;
        async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure>;
    }
    #[async_trait]
    impl TrustStore for Config {
        fn untrusted(&self) -> Option<TrustRequest>;
        async fn trust(&self) -> Result<(), Failure>;
        fn is_trusted(&self, path: &Path) -> bool;
        fn check_scripts_of(&self, hook: &crush_domain::extension::hook::Hook) -> Result<(), Failure>;
        fn check_scripts_in(&self, command: &str) -> Result<(), Failure>;
        async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure>;
    }
    impl ContextFiles for Config {
        fn context_files(&self, settings: &Settings) -> Vec<ContextFile>;
        fn folder_context_files(&self, folder: &Path, settings: &Settings) -> Vec<ContextFile>;
        fn rules_for(&self, file: &Path, settings: &Settings) -> Vec<ContextFile>;
    }
    #[async_trait]
    impl ModelCatalog for Config {
        async fn discover_models(&self) -> bool;
        async fn update_catalog(&self) -> bool;
        fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64>;
        async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure>;
    }
}

mockall::mock! {
    Servers {}
    #[async_trait]
    impl ServerSetup for Servers {
        fn settings(&self) -> Arc<Settings>;
        async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure>;
        fn trusts_found_servers(&self) -> bool;
        fn grant(&self, server: &str) -> Option<serde_json::Value>;
        async fn save_grant(&self, server: &str, grant: Option<serde_json::Value>) -> Result<(), Failure>;
        async fn lock_grant(&self, server: &str) -> Result<Box<dyn Send>, Failure>;
    }
}

mockall::mock! {
    Index {}

    #[async_trait]
    impl Recall for Index {
        async fn search(&self, terms: &Terms, scope: SearchScope, wait: IndexWait, limit: usize) -> Result<Found, Failure>;
        async fn read(&self, session: &str, message: usize, scope: SearchScope) -> Result<Option<String>, Failure>;
        async fn precedents(&self, signature: u64, scope: SearchScope, except: &SessionId) -> Result<Vec<Precedent>, Failure>;
        async fn refresh(&self);
        async fn forget(&self, session: &SessionId) -> Result<(), Failure>;
    }
}

struct NoWorktrees;

#[async_trait]
impl Worktrees for NoWorktrees {
    fn admit(&self, _: &SessionId) -> Result<(), Failure> {
        Ok(())
    }

    fn worktree_of(&self, _: &SessionId) -> Option<String> {
        None
    }

    fn applies(&self, _: &str) -> Vec<Applied> {
        Vec::new()
    }

    fn record_apply(&self, _: &str, _: Applied) -> Result<(), Failure> {
        Err(Failure::new("there are no worktrees"))
    }

    async fn changes(&self, _: String, _: Option<String>) -> Result<WorktreeChanges, Failure> {
        Err(Failure::new("there are no worktrees"))
    }
}

#[async_trait]
impl WorktreeOpener for NoWorktrees {
    async fn open(&self) -> Result<(Services, Box<dyn OpenWorktree>), Failure> {
        Err(Failure::new("there are no worktrees"))
    }
}

struct NoRecords;

#[async_trait]
impl AgentRecords for NoRecords {
    async fn publish(&self, _: Agent, _: Vec<Arc<Message>>) -> Result<(), Failure> {
        Ok(())
    }

    async fn mark_seen(&self, _: &SessionId) {}

    async fn remove(&self, _: &SessionId) {}
}

struct NoGit;

#[async_trait]
impl crush_ports::git::GitStatusSource for NoGit {
    async fn git_status(&self, _: Arc<Settings>) -> crush_domain::context::git_status::GitStatus {
        Default::default()
    }
}

struct StoppedClock;

impl Clock for StoppedClock {
    fn now(&self) -> Timestamp {
        1000
    }

    fn today(&self) -> String {
        "2030-01-01".into()
    }
}

/// The events that the model sends for one request. Unless they end with a finish or an error, the stream then stalls.
type Answer = Vec<Result<ModelEvent, ModelError>>;

/// Returns an answer that sends `text` and never finishes.
fn partial(text: &str) -> Answer {
    vec![Ok(ModelEvent::Delta(Delta::Text(text.into())))]
}

/// Ends `answer` normally, reporting `input` tokens of input.
fn finished(mut answer: Answer, input: u64) -> Answer {
    let usage = Some(Usage { input, output: 10, ..Usage::default() });
    answer.push(Ok(ModelEvent::Finished { reason: FinishReason::EndTurn, usage }));
    answer
}

fn says(text: &str) -> Answer {
    finished(partial(text), 100)
}

/// Returns an unfinished answer that makes these calls, each given as `(id, tool, input)`.
fn calls(calls: &[(&str, &str, &str)]) -> Answer {
    let mut answer = Answer::new();
    for &(id, name, input) in calls {
        let call = ToolCall { id: id.into(), name: name.into(), input: input.into() };
        answer.push(Ok(ModelEvent::Call(call)));
    }
    answer
}

fn fails(kind: ErrorKind) -> Answer {
    vec![Err(ModelError::new(kind, "no"))]
}

/// A record of one request to the model.
#[derive(Debug, Clone)]
struct Asked {
    model: String,
    key: String,
    has_tools: bool,
    /// The conversation that was sent, in its `Debug` form.
    history: String,
    at: tokio::time::Instant,
}

/// A model that gives its answers in order. Requests for a title are answered separately and not recorded.
#[derive(Default)]
struct Script {
    answers: Mutex<VecDeque<Answer>>,
    asked: Mutex<Vec<Asked>>,
}

#[async_trait]
impl ModelProvider for Script {
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError> {
        let answer = if request.system == title::INSTRUCTIONS {
            says(&format!("Named by {}", request.model.id))
        } else {
            self.asked.lock().unwrap().push(Asked {
                model: request.model.id.clone(),
                key: request.endpoint.api_key.as_ref().unwrap().expose().into(),
                has_tools: !request.tools.is_empty(),
                history: format!("{:?}", request.history),
                at: tokio::time::Instant::now(),
            });
            self.answers.lock().unwrap().pop_front().expect("the script has no more answers")
        };
        // Yield as a real request would, so that background tasks get to run.
        tokio::task::yield_now().await;
        Ok(stream::iter(answer).chain(stream::pending()).boxed())
    }

    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError> {
        let is_good = endpoint.api_key == Some(Secret::new("good"));
        if is_good { Ok(()) } else { Err(ModelError::new(ErrorKind::Unauthorized, "no")) }
    }
}

/// The ports of a workspace, which a test can adjust before it opens the workspace.
struct Setup {
    config: MockConfig,
    store: Arc<dyn SessionStore>,
    tools: Vec<Arc<dyn Tool>>,
}

impl Setup {
    /// Sets up the models `big`, `other` and `little`. Each has a window of 10,000 tokens and costs $1 per output
    /// token.
    fn new() -> Self {
        Self::at(Path::new("/app"))
    }

    /// Adds the shell tools, which need `cwd` to be a folder that exists.
    fn with_a_shell(cwd: &Path) -> Self {
        let mut setup = Self::at(cwd);
        setup.tools.extend(crush_shell::tools(Default::default()).0);
        setup
    }

    fn at(cwd: &Path) -> Self {
        let model = |id: &str| Model {
            id: id.into(),
            context_window: 10_000,
            cost_per_1m_out: 1e6,
            supports_attachments: true,
            ..Model::default()
        };
        let models = ["big", "other", "little"].map(model).into();
        let provider = Provider { id: "p".into(), models, default_small: Some("little".into()), ..Provider::default() };
        let mut config = MockConfig::new();
        config.expect_settings().return_const(Arc::new(Settings {
            models: ModelSettings { providers: vec![provider], ..ModelSettings::default() },
            env: [("PATH", "/usr/bin:/bin")].into_iter().collect(),
            ..Settings::new(cwd)
        }));
        config.expect_credentials().returning(Vec::new);
        config.expect_reload_if_changed().returning(|| Ok(false));
        config.expect_tighten_if_changed().returning(|| Ok(()));
        config.expect_session_model().returning(|_| None);
        config.expect_remember_session_model().returning(|_, _| Ok(()));
        config.expect_warnings().returning(Vec::new);
        config.expect_real_window().returning(|_, _| None);
        config.expect_discover_models().return_const(false);
        config.expect_update_catalog().return_const(false);
        config.expect_untrusted().returning(|| None);
        config.expect_context_files().returning(|_| Vec::new());
        config.expect_folder_context_files().returning(|_, _| Vec::new());
        config.expect_rules_for().returning(|_, _| Vec::new());
        config.expect_endpoint().returning(|provider, refresh| {
            let api_key = Some(Secret::new(if refresh { "fresh" } else { "stale" }));
            Ok(Arc::new(Endpoint { api_key, ..Endpoint::new(provider, ProviderType::OpenaiCompat, "") }))
        });
        Self { config, store: Arc::new(MemoryStore::new()), tools: crush_tools::all(None) }
    }

    /// Opens the workspace with a model that gives `answers`, and connects a client.
    fn open(self, answers: Vec<Answer>) -> Rig {
        let Self { config, store, tools } = self;
        let script = Arc::new(Script { answers: Mutex::new(answers.into()), ..Script::default() });
        let mut servers = MockServers::new();
        servers.expect_settings().return_const(config.settings());
        let servers = Arc::new(servers);
        let mut index = MockIndex::new();
        index.expect_precedents().returning(|_, _, _| Ok(Vec::new()));
        index.expect_refresh().return_const(());
        index.expect_forget().returning(|_| Ok(()));
        let settings = Arc::new(Settings { storage: Storage::Memory, ..Settings::clone(&config.settings()) });
        let state = tempfile::tempdir().unwrap();
        let config = Arc::new(config);
        let services = Services {
            checkpoints: Arc::new(crush_checkpoint::DiskCheckpoints::new(settings, state.path(), Vec::new())),
            recall: Arc::new(index),
            mcp: Arc::new(crush_mcp::Mcp::new(servers.clone())),
            code: Arc::new(crush_lsp::Lsp::new(servers)),
            settings: config.clone(),
            credentials: config.clone(),
            trust: config.clone(),
            context_files: config.clone(),
            catalog: config.clone(),
            extensions: extensions::none(),
            jobs: crush_shell::tools(Default::default()).1,
            outputs: Arc::new(crush_shell::OutputFiles::new(&config.settings())),
            files: Arc::new(crush_tools::DiskFiles),
            hooks: Arc::new(crush_shell::ShellHooks::new(Default::default())),
            hook_client: Arc::new(crush_web::HttpHooks::default()),
            hook_files: Arc::new(crush_shell::DiskHookFiles::new(state.path().join("hook-files"))),
            store: store.clone(),
            models: script.clone(),
            tools,
            clock: Arc::new(StoppedClock),
            git: Arc::new(NoGit),
            worktrees: Arc::new(NoWorktrees),
            worktree_opener: Arc::new(NoWorktrees),
            agent_records: Arc::new(NoRecords),
        };
        let workspace = Workspace::new(services, Mode::default());
        Rig {
            client: workspace.connect(ClientKind::Person.into(), Subscription::OpenSession),
            workspace,
            _state: state,
            store,
            script,
            session: None,
            unread: VecDeque::new(),
            seen: Vec::new(),
        }
    }
}

/// An open workspace with one client, and access to its store and its model.
struct Rig {
    workspace: Workspace,
    /// The folder in which undo keeps the files that it replaces.
    _state: tempfile::TempDir,
    client: Arc<dyn Connection>,
    store: Arc<dyn SessionStore>,
    script: Arc<Script>,
    /// The session of the latest event, to which prompts are sent.
    session: Option<SessionId>,
    /// The events that have been received but not yet examined.
    unread: VecDeque<Event>,
    /// The session events that have been examined so far.
    seen: Vec<SessionEvent>,
}

impl Rig {
    async fn send(&self, command: Command) {
        self.client.command(command).await.unwrap();
    }

    async fn prompt(&self, text: &str) {
        self.send(Command::Prompt { session: self.session.clone(), prompt: text.into() }).await;
    }

    /// Reads session events until `pick` returns a value for one.
    async fn until<T>(&mut self, pick: impl Fn(&SessionEvent) -> Option<T>) -> T {
        loop {
            match self.unread.pop_front() {
                None => {
                    // The clock is paused, so this ends a stuck test at once.
                    let events =
                        tokio::time::timeout(std::time::Duration::from_secs(86_400), self.client.events()).await;
                    self.unread = events.unwrap_or_else(|_| panic!("nothing followed {:#?}", self.seen)).into();
                }
                Some(Event::Session { session, event }) => {
                    let picked = pick(&event);
                    self.session = Some(session);
                    self.seen.push(event);
                    if let Some(picked) = picked {
                        return picked;
                    }
                }
                Some(_) => {}
            }
        }
    }

    /// Waits for the turn to end.
    async fn outcome(&mut self) -> Outcome {
        self.until(|event| match event {
            SessionEvent::TurnEnded { outcome, .. } => Some(outcome.clone()),
            _ => None,
        })
        .await
    }

    async fn turn(&mut self, text: &str) -> Outcome {
        self.prompt(text).await;
        self.outcome().await
    }

    fn id(&self) -> SessionId {
        self.session.clone().unwrap()
    }

    async fn stored(&self) -> StoredSession {
        self.store.load(&self.id()).await.unwrap().unwrap()
    }

    /// Returns the text or tool result of each stored message, skipping empty ones.
    async fn texts(&self) -> Vec<String> {
        let messages = self.stored().await.messages;
        let texts = messages
            .iter()
            .map(|message| message.tool_results().next().map_or(message.text(), |result| &result.content));
        texts.filter(|text| !text.is_empty()).map(str::to_owned).collect()
    }

    fn asked(&self) -> Vec<Asked> {
        self.script.asked.lock().unwrap().clone()
    }
}
