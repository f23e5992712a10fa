//! Mock ports and sample values for the engine's unit tests, which build no real adapter.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, Hook, HookEndpoint, HookInvocation, Transcript};
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, Provider};
use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::permission::{Mode, Rule};
use crush_domain::project::undo::Undo;
use crush_domain::secret::Secret;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::model_choice::ModelChoice;
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::settings::Settings;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use crush_ports::clock::Clock;
use crush_ports::config::{CredentialStore, Edit, ModelCatalog, Scope, SettingsStore, TrustStore};
use crush_ports::hooks::{HookClient, HookFiles, HookRunner};
use crush_ports::login::SignInCallback;
use crush_ports::protocol::{ClientOptions, Reasoning, TrustRequest};
use crush_ports::store::{Change, Claim, FileVersion, SessionStore, SessionTail, StoredSession};
use tokio_util::sync::CancellationToken;

use crate::client::{ClientContext, WorkspaceMode};
use crate::event_bus::EventBus;
use crate::hooks::HookDispatcher;
use crate::models::ModelResolver;
use crate::session::active::ActiveSession;
use crate::session::hooks::SessionHooks;
use crate::tasks::Tasks;
use crate::turn::state::TurnState;

mockall::mock! {
    pub(crate) Settings {}

    #[async_trait]
    impl SettingsStore for Settings {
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
}

mockall::mock! {
    pub(crate) Credentials {}

    #[async_trait]
    impl CredentialStore for Credentials {
        fn credentials(&self) -> Vec<Secret>;
        async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure>;
        async fn sign_in<'a>(&self, provider: &str, callback: SignInCallback<'a>) -> Result<(), Failure>;
        fn keyless_providers(&self) -> Vec<Provider>;
        async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure>;
        async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure>;
    }
}

mockall::mock! {
    pub(crate) Trust {}

    #[async_trait]
    impl TrustStore for Trust {
        fn untrusted(&self) -> Option<TrustRequest>;
        async fn trust(&self) -> Result<(), Failure>;
        fn is_trusted(&self, path: &Path) -> bool;
        fn check_scripts_of(&self, hook: &Hook) -> Result<(), Failure>;
        fn check_scripts_in(&self, command: &str) -> Result<(), Failure>;
        async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure>;
    }
}

mockall::mock! {
    pub(crate) Catalog {}

    #[async_trait]
    impl ModelCatalog for Catalog {
        async fn discover_models(&self) -> bool;
        async fn update_catalog(&self) -> bool;
        fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64>;
        async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure>;
    }
}

mockall::mock! {
    pub(crate) Store {}

    #[async_trait]
    impl SessionStore for Store {
        async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure>;
        async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure>;
        async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure>;
        async fn list(&self) -> Result<Vec<Session>, Failure>;
        async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure>;
        async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure>;
        async fn delete(&self, session: &SessionId) -> Result<(), Failure>;
        async fn claim(&self, session: &SessionId) -> Result<Claim, Failure>;
        async fn file_versions<'a>(&self, session: &SessionId, path: Option<&'a Path>) -> Result<Vec<FileVersion>, Failure>;
        async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure>;
        async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure>;
        async fn requests(&self, session: &SessionId) -> Result<Vec<RequestRecord>, Failure>;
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

/// Settings with one provider, `p`, whose models `big` and `little` each have a window of 10,000 tokens.
pub(crate) fn settings() -> Settings {
    let models = ["big", "little"].map(|id| Model { id: id.into(), context_window: 10_000, ..Model::default() });
    let mut settings = Settings::new("/app");
    settings.models.providers.push(Provider { id: "p".into(), models: models.into(), ..Provider::default() });
    settings
}

pub(crate) fn fixed_settings(settings: Settings) -> Arc<dyn SettingsStore> {
    let mut store = MockSettings::new();
    store.expect_settings().return_const(Arc::new(settings));
    Arc::new(store)
}

pub(crate) fn model(id: &str) -> ModelRef {
    ModelRef::new("p", id)
}

pub(crate) fn resolver() -> ModelResolver {
    let mut catalog = MockCatalog::new();
    catalog.expect_real_window().returning(|_, _| None);
    catalog.expect_remember_window().returning(|_, _, _| Ok(()));
    ModelResolver::new(fixed_settings(settings()), Arc::new(MockCredentials::new()), Arc::new(catalog))
}

/// A user's message whose id is its text.
pub(crate) fn prompt(text: &str) -> Message {
    Message::new(MessageId(text.into()), Role::User, vec![Part::Text(text.into())], 0)
}

pub(crate) fn session_on(store: MockStore, bus: Arc<EventBus>) -> Arc<ActiveSession> {
    Arc::new(ActiveSession::new(SessionId("s".into()), bus, Arc::new(store), Arc::new(StoppedClock)))
}

/// The state of a main agent's turn, in a session whose store expects no call.
pub(crate) fn turn_state(options: ClientOptions) -> TurnState {
    let client = ClientContext::new(options, fixed_settings(settings()), Arc::new(WorkspaceMode::new(Mode::default())));
    TurnState::new(session_on(MockStore::new(), Arc::default()), Arc::new(client), CancellationToken::new())
}

/// Session hooks for settings that have no hook, so that the runner is never called.
pub(crate) fn session_hooks() -> Arc<SessionHooks> {
    Arc::new(SessionHooks::new(Arc::new(HookDispatcher::unused()), fixed_settings(settings()), Tasks::default()))
}

/// Ports with which every hook times out, and no file can be written.
pub(crate) struct FailingHooks;

#[async_trait]
impl HookRunner for FailingHooks {
    async fn run(&self, _: &HookInvocation, _: &Settings) -> Result<Exit, String> {
        Err("timed out".into())
    }

    async fn read_exports(&self, _: &Path, _: &Settings) -> Result<Vec<(String, String)>, String> {
        Err("timed out".into())
    }
}

#[async_trait]
impl HookClient for FailingHooks {
    async fn post(&self, _: HookEndpoint, _: String, _: Duration, _: &Settings) -> Result<String, String> {
        Err("timed out".into())
    }
}

#[async_trait]
impl HookFiles for FailingHooks {
    async fn write_transcript(&self, _: Transcript) -> Result<PathBuf, String> {
        Err("no room".into())
    }

    async fn create_env_file(&self, _: &SessionId) -> Result<PathBuf, String> {
        Err("no room".into())
    }

    async fn remove(&self, _: &SessionId) {}

    async fn remove_all(&self) {}
}
