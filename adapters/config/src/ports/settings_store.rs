//! Implements [`SettingsStore`]: hands out the settings, and saves the user's choices in config files.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Rule;
use crush_domain::session::SessionId;
use crush_domain::session::model_choice::ModelChoice;
use crush_domain::settings::Settings;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use crush_ports::config::{Edit, Scope, SettingsStore, TrustStore};
use crush_ports::protocol::Reasoning;
use serde_json::Value;

use super::trust_store::ProjectTrust;
use crate::current::CurrentConfig;
use crate::dirs::real_path;
use crate::editing::{self, Assignment};
use crate::merged::Setting;
use crate::session_models::SessionModels;
use crate::state::{self, StateFile};
use crate::{file, import_offer, mask};

/// The settings of one workspace, and the files in which changes to them are saved.
pub struct SettingsFiles {
    config: Arc<CurrentConfig>,
    state: StateFile,
    session_models: SessionModels,
    trust: Arc<ProjectTrust>,
}

impl SettingsFiles {
    pub(crate) fn new(config: Arc<CurrentConfig>, trust: Arc<ProjectTrust>) -> Self {
        Self { state: StateFile::new(config.dirs()), session_models: SessionModels::new(config.dirs()), config, trust }
    }

    /// Every setting with its value and its origin, sorted by key.
    pub fn effective(&self) -> Vec<Setting> {
        let settings = self.config.settings();
        self.config.merged().effective(&settings)
    }

    /// Writes to a config file, which stays trusted if it was. Returns the assignments that undo the write.
    async fn assign(&self, path: &Path, assignments: Vec<Assignment>) -> Result<Vec<Assignment>, Failure> {
        let was_trusted = self.trust.is_trusted(&real_path(path));
        let owned_path = path.to_owned();
        let undo = file::write_in_background(move || editing::apply(&owned_path, assignments)).await?;
        if was_trusted {
            self.trust.renew_trust(real_path(path)).await?;
        }
        Ok(undo)
    }
}

#[async_trait]
impl SettingsStore for SettingsFiles {
    fn settings(&self) -> Arc<Settings> {
        self.config.settings()
    }

    fn warnings(&self) -> Vec<String> {
        self.config.warnings()
    }

    fn session_model(&self, session: &SessionId) -> Option<ModelChoice> {
        self.session_models.get(session)
    }

    async fn remember_session_model(&self, session: &SessionId, choice: ModelChoice) -> Result<(), Failure> {
        let file = self.session_models.clone();
        let session = session.clone();
        file::write_in_background(move || file.save(session, choice)).await
    }

    async fn remember_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
        if slot == Slot::Large {
            self.config.change_settings(|settings| state::add_recent_model(&mut settings.models.recent_models, model));
        }
        let model = model.clone();
        let saving = self.state.write(move |state| {
            let forgot_small_model = match slot {
                Slot::Large => state.forget_stale_small_model(&model)?,
                Slot::Small => false,
            };
            state.save_model(slot, &model)?;
            Ok(forgot_small_model)
        });
        let forgot_small_model = saving.await?;
        if forgot_small_model {
            self.config.reload().await?;
        }
        Ok(())
    }

    async fn remember_reasoning(&self, model: &ModelRef, reasoning: &Reasoning) -> Result<(), Failure> {
        self.remember_model(Slot::Large, model).await?;
        let reasoning = reasoning.clone();
        self.state.write(move |state| state.save_reasoning(&reasoning)).await
    }

    async fn set_preference(&self, preference: Preference) -> Result<(), Failure> {
        self.config.change_settings(|settings| settings.preferences.set(preference.clone()));
        self.state.write(move |state| state.save_preference(preference)).await
    }

    async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure> {
        if enabled {
            let probe = self.config.expand("mcp.docker", "$(docker mcp version)").await;
            probe.map_err(|_| Failure::new("`docker mcp` does not run here").hint("install Docker's MCP Toolkit"))?;
        }
        self.state.write(move |state| state.save_docker_mcp(enabled)).await?;
        self.config.reload().await
    }

    fn import_offer(&self) -> Vec<Import> {
        let settings = self.config.settings();
        import_offer::pending(&settings.imports, &settings.env, self.config.dirs())
    }

    async fn answer_import_offer(&self, offered: Vec<Import>, accepted: Vec<Import>) -> Result<(), Failure> {
        let dirs = self.config.dirs().clone();
        file::write_in_background(move || import_offer::record_offer(&offered, &dirs)).await?;
        if accepted.is_empty() {
            return Ok(());
        }
        self.state.write(move |state| state.save_imports(&accepted)).await?;
        self.config.reload().await
    }

    async fn always_allow(&self, rules: &[Rule]) -> Result<(), Failure> {
        self.trust.save_allow_rules(rules).await?;
        self.config.change_settings(|settings| settings.rules.allow.extend_from_slice(rules));
        Ok(())
    }

    fn document(&self) -> Value {
        let env = self.config.settings().own_env();
        mask::document(&self.config.merged().object, &env)
    }

    async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        let assignments = editing::assignments(edit).map_err(|failure| failure.of(Kind::Invalid))?;
        let path = match scope {
            Scope::Global => self.state.path().to_owned(),
            Scope::Workspace => self.config.settings().data_dir.join("crush.json"),
        };
        // A cloned project can bring a link that leads to any of the user's files.
        if scope == Scope::Workspace && path.is_symlink() {
            return Err(Failure::new(format!("{} is a symbolic link", path.display())).hint("remove it"));
        }
        let undo = self.assign(&path, assignments).await?;
        if let Err(failure) = self.config.reload().await {
            self.assign(&path, undo).await?;
            return Err(failure.of(Kind::Invalid));
        }
        Ok(())
    }

    async fn reload(&self) -> Result<(), Failure> {
        self.config.reload().await
    }

    async fn reload_if_changed(&self) -> Result<bool, Failure> {
        self.config.reload_if_changed().await
    }

    async fn tighten_if_changed(&self) -> Result<(), Failure> {
        self.config.tighten_if_changed().await
    }
}
