//! The configuration of one workspace, as the engine sees it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use crush_domain::context::system_prompt::ContextFile;
use crush_domain::extension::hook::Hook;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, Provider};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Rule;
use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_domain::settings::preferences::Preference;
use crush_ports::catalog::Catalog;
use crush_ports::config::{Configuration, Edit, Scope};
use crush_ports::login::SignInCallback;
use crush_ports::protocol::{Reasoning, TrustRequest};

use crush_ports::servers::ServerSetup;
use serde_json::{Value, json};

use crate::context::{self, Finder};
use crate::credentials::ResolvedSecrets;
use crate::effective::Setting;
use crate::json::Object;
use crate::layers::PROJECT_FILES;
use crate::load::{Loaded, load};
use crate::places::{Dirs, real};
use crate::providers::Endpoints;
use crate::record::{self, Record};
use crate::trust::{self, Gate, Kind};
use crate::{Launch, file, json, mask, scripts, state, windows};

pub struct Config {
    pub(crate) launch: Launch,
    places: Dirs,
    pub(crate) catalog: Arc<dyn Catalog>,
    current: Mutex<Loaded>,
    pub(crate) endpoints: Endpoints,
    pub(crate) resolved_secrets: ResolvedSecrets,
    pub(crate) dotenv_folders: std::sync::OnceLock<Vec<PathBuf>>,
}

impl Config {
    /// Loads everything but what still needs trust.
    pub async fn load(launch: Launch, catalog: Arc<dyn Catalog>) -> Result<Self, Failure> {
        let places = Dirs::find(&launch)?;
        let current = Mutex::new(load(&launch, &places, &*catalog).await?);
        Ok(Self {
            launch,
            places,
            catalog,
            current,
            endpoints: Endpoints::default(),
            resolved_secrets: ResolvedSecrets::default(),
            dotenv_folders: std::sync::OnceLock::new(),
        })
    }

    /// Ends trust in the project, and returns its root. It works even when the config does not load.
    pub fn revoke_trust(launch: &Launch) -> Result<PathBuf, Failure> {
        let places = Dirs::find(launch)?;
        Record::update(&places, |record| record.files.clear())?;
        Ok(places.root().to_owned())
    }

    /// Every known provider that cannot be used, with its models.
    pub fn unconfigured_providers(&self) -> Vec<Provider> {
        let settings = self.settings();
        let known = self.catalog.providers().into_iter().filter(|known| settings.unavailable.contains_key(&known.id));
        known
            .map(|it| Provider { models: self.catalog.models(&it.id), id: it.id, name: it.name, ..Provider::default() })
            .collect()
    }

    pub fn dirs(&self) -> &Dirs {
        &self.places
    }

    /// The keys and tokens that are written out in the config.
    pub fn secrets(&self) -> Vec<Secret> {
        self.current().merged.object.iter().flat_map(|(key, value)| mask::secrets(key, value)).collect()
    }

    /// The same of a project that is not loaded, as far as its JSON files tell. Nothing is run.
    pub fn secrets_of(project: &Path, data_dir: &Path) -> Vec<Secret> {
        let files = [project.join("crush.json"), project.join(".crush.json"), data_dir.join("crush.json")];
        files
            .iter()
            .filter_map(|path| file::read_json::<Value>(path).ok())
            .flat_map(|config| mask::secrets("", &config))
            .collect()
    }

    /// Every setting in force, in the order of the keys.
    pub fn effective(&self) -> Vec<Setting> {
        let current = self.current();
        current.merged.effective(&current.settings)
    }

    /// All that is left out for lack of trust, if config is among it.
    pub fn untrusted_config(&self) -> Option<TrustRequest> {
        let gate = &self.current().gate;
        gate.request(|file| !file.is_trusted && file.kind == Kind::Config).and(gate.request(|file| !file.is_trusted))
    }

    /// Every file that needs trust, whether or not it has it.
    pub fn files_needing_trust(&self) -> Option<TrustRequest> {
        self.current().gate.request(|_| true)
    }

    /// Goes on without what the user has declined to trust, and does not ask again in this run.
    pub fn decline_trust(&self) {
        let current = &mut *self.current();
        let declined = current.gate.files.extract_if(.., |file| !file.is_trusted);
        current
            .warnings
            .extend(declined.map(|file| format!("{} is not trusted, so it is left out", file.shown.subject())));
    }

    pub(crate) fn current(&self) -> MutexGuard<'_, Loaded> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a write that may wait for another process's lock, off the runtime's thread.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Dirs) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let places = self.places.clone();
        tokio::task::spawn_blocking(move || write(&places)).await.map_err(|error| Failure::new(error.to_string()))?
    }

    async fn update_record(&self, change: impl FnOnce(&mut Record) + Send + 'static) -> Result<(), Failure> {
        let record = self.write(|places| Record::update(places, change)).await?;
        self.current().gate.record = record;
        Ok(())
    }

    /// The name under which trust covers the file that `target` is the real path of.
    fn covered(&self, target: &Path) -> Option<PathBuf> {
        let current = self.current();
        let dirs = self.places.project_dirs();
        let usual = dirs.iter().flat_map(|dir| PROJECT_FILES.map(|name| dir.join(name)));
        let gated = current
            .gate
            .files
            .iter()
            .filter(|file| matches!(file.kind, Kind::Config | Kind::Variables))
            .map(|file| file.shown.path.clone());
        let others = [self.places.cwd.join(".env"), current.settings.data_dir.join("crush.json")];
        usual.chain(others).chain(gated).find(|path| real(path) == target)
    }
}

#[async_trait]
impl Configuration for Config {
    fn settings(&self) -> Arc<Settings> {
        self.current().settings.clone()
    }

    fn warnings(&self) -> Vec<String> {
        self.current().warnings.clone()
    }

    fn credentials(&self) -> Vec<Secret> {
        self.known_credentials()
    }

    async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure> {
        self.reach(provider, refresh).await
    }

    async fn sign_in<'a>(&self, provider: &str, invite: SignInCallback<'a>) -> Result<(), Failure> {
        self.get_credentials(provider, invite).await
    }

    async fn discover_models(&self) -> bool {
        self.ask_servers().await
    }

    async fn update_catalog(&self) -> bool {
        self.fetch_catalog().await
    }

    async fn remember_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
        if slot == Slot::Large {
            let settings = &mut self.current().settings;
            Arc::make_mut(settings).recent_models = state::with_recent(&settings.recent_models, model);
        }
        let model = model.clone();
        let save = move |places: &Dirs| {
            let has_forgotten_small = slot == Slot::Large && state::forget_stale_small(places, &model)?;
            state::remember_model(places, slot, &model)?;
            Ok(has_forgotten_small)
        };
        if self.write(save).await? {
            self.reload().await?;
        }
        Ok(())
    }

    async fn remember_reasoning(&self, model: &ModelRef, reasoning: &Reasoning) -> Result<(), Failure> {
        self.remember_model(Slot::Large, model).await?;
        let reasoning = reasoning.clone();
        self.write(move |places| state::remember_reasoning(places, &reasoning)).await
    }

    async fn set_preference(&self, preference: Preference) -> Result<(), Failure> {
        Arc::make_mut(&mut self.current().settings).preferences.set(preference.clone());
        self.write(move |places| state::remember_preference(places, preference)).await
    }

    async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure> {
        if enabled {
            let probe = ServerSetup::expand(self, "mcp.docker", "$(docker mcp version)").await;
            probe.map_err(|_| Failure::new("`docker mcp` does not run here").hint("install Docker's MCP Toolkit"))?;
        }
        self.write(move |places| state::remember_docker(places, enabled)).await?;
        self.reload().await
    }

    fn keyless_providers(&self) -> Vec<Provider> {
        self.current().connections.keyless(&*self.catalog)
    }

    async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure> {
        let connections = self.current().connections.clone();
        connections.endpoint(provider, Some(key)).await
    }

    async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure> {
        let (provider, key) = (provider.to_owned(), key.clone());
        self.write(move |places| state::remember_key(places, &provider, &key)).await?;
        self.reload().await
    }

    async fn always_allow(&self, rules: &[Rule]) -> Result<(), Failure> {
        let (workspace, texts): (_, Vec<_>) =
            (record::key(&self.places.cwd), rules.iter().map(Rule::to_string).collect());
        self.update_record(move |record| {
            let saved = record.allowed.entry(workspace).or_default();
            saved.retain(|text| !texts.contains(text));
            saved.extend(texts);
        })
        .await?;
        Arc::make_mut(&mut self.current().settings).rules.allow.extend_from_slice(rules);
        Ok(())
    }

    fn context_files(&self) -> Vec<ContextFile> {
        let Loaded { gate, warnings, context_paths, .. } = &mut *self.current();
        let paths = Finder::new(&self.places, gate, warnings).for_every_session(context_paths);
        context::read(&paths, warnings)
    }

    fn folder_context_files(&self, folder: &Path) -> Vec<ContextFile> {
        let Loaded { gate, warnings, .. } = &mut *self.current();
        let paths = Finder::new(&self.places, gate, warnings).in_folder(folder);
        context::read(&paths, warnings)
    }

    fn untrusted(&self) -> Option<TrustRequest> {
        self.current().gate.request(|file| !file.is_trusted)
    }

    async fn trust(&self) -> Result<(), Failure> {
        let shown = self.current().gate.files.clone();
        self.update_record(move |record| {
            record.files.extend(shown.into_iter().map(|file| (record::key(&file.shown.path), file.hash)));
        })
        .await?;
        self.reload().await
    }

    fn is_trusted(&self, path: &Path) -> bool {
        let Some(path) = self.covered(path) else { return false };
        let is_harmless = || {
            let layer =
                file::read(&path).ok().flatten().and_then(|text| json::layer(&path, &text, &mut Vec::new()).ok());
            layer.is_some_and(|layer| trust::keys_needing_trust(&layer).is_empty() && !trust::chooses_models(&layer))
        };
        !path.exists()
            || self.current().gate.record.files.get(&record::key(&path)) == Some(&trust::fingerprint(&path))
            || is_harmless()
    }

    fn check_scripts_of(&self, hook: &Hook) -> Result<(), Failure> {
        let dir = hook.working_dir(&self.places.cwd);
        let layer = Object::from_iter([("hooks".into(), json!({"command": hook.command, "args": hook.args}))]);
        // The record is read again, since the user may have run `crush trust` in another terminal.
        let mut gate = Gate::new(Record::read(&self.places)?, &self.launch);
        gate.admit_scripts(scripts::run_by_hooks(&layer, dir, &self.places), dir);
        match gate.files.iter().find(|file| !file.is_trusted) {
            Some(file) => Err(Failure::new(format!("{} has changed and is not trusted", file.shown.path.display()))),
            None => Ok(()),
        }
    }

    async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure> {
        let Some(path) = self.covered(&path) else { return Ok(()) };
        self.update_record(move |record| drop(record.files.insert(record::key(&path), trust::fingerprint(&path)))).await
    }

    fn document(&self) -> Value {
        let current = self.current();
        mask::document(&current.merged.object, &current.settings.own_env())
    }

    async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        self.rewrite(scope, edit).await
    }

    fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64> {
        windows::real(&self.places, model, claimed)
    }

    async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure> {
        windows::remember(&self.places, model, claimed, real)
    }

    async fn reload_if_changed(&self) -> Result<bool, Failure> {
        if !self.current().watched.have_changed() {
            return Ok(false);
        }
        let loaded = load(&self.launch, &self.places, &*self.catalog).await?;
        crate::changes::adopt(&mut self.current(), loaded);
        self.endpoints.clear();
        Ok(true)
    }

    async fn reload(&self) -> Result<(), Failure> {
        let loaded = load(&self.launch, &self.places, &*self.catalog).await?;
        *self.current() = loaded;
        self.endpoints.clear();
        Ok(())
    }
}
