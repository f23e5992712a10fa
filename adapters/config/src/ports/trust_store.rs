//! Implements [`TrustStore`]: shows the user what needs trust, and saves their answer in the project's record.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::hook::Hook;
use crush_domain::failure::Failure;
use crush_domain::permission::Rule;
use crush_ports::config::TrustStore;
use crush_ports::protocol::TrustRequest;
use serde_json::json;

use crate::current::CurrentConfig;
use crate::dirs::real_path;
use crate::file;
use crate::json::Object;
use crate::layers::{JsonFile, PROJECT_FILES};
use crate::trust::{FileKind, ProjectRecord, fingerprint, keys, record, scripts};

/// The user's trust in one project. While a workspace is open, only this type writes the project's record.
pub struct ProjectTrust {
    config: Arc<CurrentConfig>,
}

impl ProjectTrust {
    /// Fails if one of the scripts, which a command runs in `dir`, is not trusted as it is now.
    fn check_scripts(&self, scripts: Vec<PathBuf>, dir: &Path) -> Result<(), Failure> {
        // The record is read again, since the user may have run `crush trust` in another terminal.
        let record = ProjectRecord::read(self.config.dirs())?;
        let mut filter = self.config.trust_filter().restarted(record);
        filter.admit_scripts(scripts, dir);
        match filter.untrusted().next() {
            Some(file) => Err(Failure::new(format!("{} has changed and is not trusted", file.shown.path.display()))),
            None => Ok(()),
        }
    }

    pub(crate) fn new(config: Arc<CurrentConfig>) -> Self {
        Self { config }
    }

    /// Every untrusted file, but only if a config file is among them. Work can go on without the other kinds.
    pub fn untrusted_config(&self) -> Option<TrustRequest> {
        let filter = self.config.trust_filter();
        if filter.has_untrusted_config() { filter.request_for_untrusted() } else { None }
    }

    /// Every file that needs trust, whether or not it has it.
    pub fn files_needing_trust(&self) -> Option<TrustRequest> {
        self.config.trust_filter().request_for_all()
    }

    /// Goes on without the files that the user has declined to trust, and does not ask again in this run.
    pub fn decline_trust(&self) {
        self.config.with_trust_and_warnings(|filter, warnings| {
            for declined in filter.remove_untrusted() {
                warnings.push(format!("{} is not trusted, so it is left out", declined.shown.subject()));
            }
        });
    }

    /// Saves the rules that the user has answered "always allow" for in this workspace.
    pub(crate) async fn save_allow_rules(&self, rules: &[Rule]) -> Result<(), Failure> {
        let workspace = record::key(&self.config.dirs().cwd);
        let rules: Vec<_> = rules.iter().map(Rule::to_string).collect();
        self.update_record(move |record| {
            let saved = record.allowed.entry(workspace).or_default();
            saved.retain(|rule| !rules.contains(rule));
            saved.extend(rules);
        })
        .await
    }

    async fn update_record(&self, change: impl FnOnce(&mut ProjectRecord) + Send + 'static) -> Result<(), Failure> {
        let dirs = self.config.dirs().clone();
        let record = file::write_in_background(move || ProjectRecord::update(&dirs, change)).await?;
        self.config.trust_filter().set_record(record);
        Ok(())
    }

    /// The path under which trust is recorded for the file whose real path is `target`. It is `None` if trust does
    /// not apply to that file.
    fn recorded_path(&self, target: &Path) -> Option<PathBuf> {
        let dirs = self.config.dirs();
        let mut candidates = Vec::new();
        for dir in dirs.project_dirs() {
            candidates.extend(PROJECT_FILES.map(|name| dir.join(name)));
        }
        candidates.push(dirs.cwd.join(".env"));
        candidates.push(self.config.settings().data_dir.join("crush.json"));
        for file in self.config.trust_filter().files() {
            if matches!(file.kind, FileKind::Config | FileKind::Foreign | FileKind::Variables) {
                candidates.push(file.shown.path.clone());
            }
        }
        candidates.into_iter().find(|path| real_path(path) == target)
    }

    fn matches_record(&self, path: &Path) -> bool {
        let present = fingerprint::of_file(path);
        self.config.trust_filter().record().files.get(&record::key(path)) == Some(&present)
    }
}

#[async_trait]
impl TrustStore for ProjectTrust {
    fn untrusted(&self) -> Option<TrustRequest> {
        self.config.trust_filter().request_for_untrusted()
    }

    async fn trust(&self) -> Result<(), Failure> {
        let shown_files = self.config.trust_filter().files().to_vec();
        self.update_record(move |record| {
            for file in shown_files {
                record.files.insert(record::key(&file.shown.path), file.hash);
            }
        })
        .await?;
        self.config.reload().await
    }

    fn is_trusted(&self, path: &Path) -> bool {
        let Some(path) = self.recorded_path(path) else { return false };
        !path.exists() || self.matches_record(&path) || is_harmless_json(&path)
    }

    fn check_scripts_of(&self, hook: &Hook) -> Result<(), Failure> {
        let dirs = self.config.dirs();
        let working_dir = hook.working_dir(&dirs.cwd);
        let layer = Object::from_iter([("hooks".into(), json!({"command": hook.command, "args": hook.args}))]);
        self.check_scripts(scripts::run_by_hooks(&layer, working_dir, dirs), working_dir)
    }

    fn check_scripts_in(&self, command: &str) -> Result<(), Failure> {
        let dirs = self.config.dirs();
        let layer = Object::from_iter([("command".into(), command.into())]);
        self.check_scripts(scripts::run_by(&layer, dirs), &dirs.cwd)
    }

    async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure> {
        let Some(path) = self.recorded_path(&path) else { return Ok(()) };
        self.update_record(move |record| {
            record.files.insert(record::key(&path), fingerprint::of_file(&path));
        })
        .await
    }
}

/// Whether the file is a JSON config that sets nothing which needs trust.
fn is_harmless_json(path: &Path) -> bool {
    let Ok(Some(text)) = file::read(path) else { return false };
    let json_file = JsonFile { path, text: &text };
    let Ok(layer) = json_file.layer_without_warnings() else { return false };
    keys::needing_trust(&layer).is_empty() && !keys::chooses_models(&layer)
}
