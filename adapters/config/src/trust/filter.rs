//! The check that each of a project's files passes before it takes effect.

use std::path::{Path, PathBuf};

use crush_domain::text;
use crush_ports::protocol::{TrustRequest, UntrustedFile};
use serde_json::Value;

use super::record::{self, ProjectRecord};
use super::{fingerprint, keys, scripts};
use crate::dirs::Dirs;
use crate::json::Object;
use crate::launch::{Launch, switch};
use crate::sources::SourceFile;
use crate::sources::plugins::installed::IN_PROJECT;
use crate::{file, mask};

/// How much of a script is shown when the user is asked to trust it.
const SHOWN_BYTES: u64 = 20_000;
/// A shorter value in a JSON file is shown even if it is under a secret's name.
const MIN_MASKED_KEY_BYTES: usize = 20;

/// Why a file needs trust.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// A config file, or a file that one runs. A command that cannot ask the user stops rather than go on without it.
    Config,
    /// Another agent's config file, or a file that one runs. Work can go on without it.
    Foreign,
    /// A `.env` file. Work can go on without it.
    Variables,
    /// A sub-agent that works with another provider. Work can go on without it.
    Agent,
    /// A link that leads out of the project. The user trusts where it leads, not what is there.
    Link,
    /// The project's code, which language servers run.
    Code,
}

/// A project's file that needs trust, and whether it has it.
#[derive(Debug, Clone)]
pub(crate) struct CheckedFile {
    /// What the user sees when they are asked.
    pub shown: UntrustedFile,
    pub kind: FileKind,
    /// The fingerprint of the content that is shown.
    pub hash: String,
    pub is_trusted: bool,
}

/// An otherwise harmless config file that chooses models.
pub(crate) struct ModelChoiceFile {
    pub shown: UntrustedFile,
    pub hash: String,
}

/// Compares files with what the user has trusted. Each `admit` method returns whether a file may take effect, and
/// remembers the file, so that the user can be asked about all of them at once.
pub(crate) struct TrustFilter {
    record: ProjectRecord,
    trusts_all: bool,
    files: Vec<CheckedFile>,
    /// Whether these files need trust is known only once the providers are.
    model_choices: Vec<ModelChoiceFile>,
}

impl TrustFilter {
    pub(crate) fn new(record: ProjectRecord, launch: &Launch) -> Self {
        let trusts_all = switch(&launch.env, "CRUSH_TRUST_PROJECT") == Some(true);
        Self { record, trusts_all, files: Vec::new(), model_choices: Vec::new() }
    }

    /// A filter that admits every file, for a search that reads none of them.
    pub(crate) fn trusting_all() -> Self {
        Self { record: ProjectRecord::default(), trusts_all: true, files: Vec::new(), model_choices: Vec::new() }
    }

    /// A filter that has seen no file yet, and judges by a newer `record`.
    pub(crate) fn restarted(&self, record: ProjectRecord) -> Self {
        Self { record, trusts_all: self.trusts_all, files: Vec::new(), model_choices: Vec::new() }
    }

    /// Checks one file, whose content has the fingerprint `hash`.
    pub(crate) fn admit(&mut self, shown: UntrustedFile, kind: FileKind, hash: String) -> bool {
        let is_trusted = self.trusts_all || self.record.files.get(&record::key(&shown.path)) == Some(&hash);
        if self.files.iter().all(|known| known.shown.path != shown.path) {
            self.files.push(CheckedFile { shown, kind, hash, is_trusted });
        }
        is_trusted
    }

    /// Checks a link at `path` that leads to `target`. `reason` tells the user why it needs trust.
    pub(crate) fn admit_link(&mut self, path: &Path, target: &Path, reason: &str) -> bool {
        let content = format!("→ {}", target.display());
        let shown = UntrustedFile { path: path.to_owned(), reason: reason.into(), content };
        self.admit(shown, FileKind::Link, fingerprint::of_path(target))
    }

    /// Checks a JSON config. It passes if it is harmless, or if it and the files that it runs are trusted.
    pub(crate) fn admit_json(&mut self, path: &Path, text: &str, layer: &Object, dirs: &Dirs) -> bool {
        let risky_keys = keys::needing_trust(layer);
        if risky_keys.is_empty() {
            if keys::chooses_models(layer) {
                let reason = "sends your prompts and code to another provider".into();
                let shown = UntrustedFile { path: path.to_owned(), reason, content: text.to_owned() };
                self.model_choices.push(ModelChoiceFile { shown, hash: fingerprint::of_text(path, text) });
            }
            return true;
        }
        let reason = format!("sets {}", text::one_line(&risky_keys.join(", "), 200));
        let shown = UntrustedFile { path: path.to_owned(), reason, content: mask_api_keys(text, layer) };
        let is_trusted = self.admit(shown, FileKind::Config, fingerprint::of_text(path, text));
        let are_scripts_trusted = self.admit_scripts(scripts::run_by(layer, dirs), path);
        is_trusted && are_scripts_trusted
    }

    /// Checks another agent's file, whose `risks` are the keys that need trust. Its hooks run in `dir`. It passes if it
    /// and the files that it runs are trusted.
    pub(crate) fn admit_foreign(&mut self, file: &SourceFile, risks: &[String], dir: &Path, dirs: &Dirs) -> bool {
        let SourceFile { path, text, layer, .. } = file;
        let reason = format!("sets {}", text::one_line(&risks.join(", "), 200));
        let shown = UntrustedFile { path: path.clone(), reason, content: mask_api_keys(text, layer) };
        let is_trusted = self.admit(shown, FileKind::Foreign, fingerprint::of_text(path, text));
        let scripts = [scripts::run_by(layer, dirs), scripts::run_by_hooks(layer, dir, dirs)].concat();
        let are_scripts_trusted = self.admit_scripts_as(FileKind::Foreign, scripts, path);
        is_trusted && are_scripts_trusted
    }

    /// Checks a crushrc. It passes if it and the files that it names are trusted.
    pub(crate) fn admit_crushrc(&mut self, path: &Path, text: &str, dirs: &Dirs) -> bool {
        let shown = UntrustedFile { path: path.to_owned(), reason: "is a script".into(), content: mask::script(text) };
        let is_trusted = self.admit(shown, FileKind::Config, fingerprint::of_text(path, text));
        let are_scripts_trusted = self.admit_scripts(scripts::run_by_crushrc(path, text, dirs), path);
        is_trusted && are_scripts_trusted
    }

    /// Checks the scripts that the file `named_by` runs. It goes on after an untrusted one, so that the user is asked
    /// only once.
    pub(crate) fn admit_scripts(&mut self, scripts: Vec<PathBuf>, named_by: &Path) -> bool {
        self.admit_scripts_as(FileKind::Config, scripts, named_by)
    }

    pub(super) fn admit_scripts_as(&mut self, kind: FileKind, scripts: Vec<PathBuf>, named_by: &Path) -> bool {
        let mut are_all_trusted = true;
        for script in scripts {
            let reason = format!("is run by {}", named_by.display());
            let content = preview(&script);
            let hash = fingerprint::of_file(&script);
            are_all_trusted &= self.admit(UntrustedFile { path: script, reason, content }, kind, hash);
        }
        are_all_trusted
    }

    /// Hands over the files that choose models, for the caller to admit if they need trust.
    pub(crate) fn take_model_choices(&mut self) -> Vec<ModelChoiceFile> {
        std::mem::take(&mut self.model_choices)
    }

    /// Forgets the untrusted files, so that the user is not asked about them again, and returns them.
    pub(crate) fn remove_untrusted(&mut self) -> Vec<CheckedFile> {
        self.files.extract_if(.., |file| !file.is_trusted).collect()
    }

    pub(crate) fn record(&self) -> &ProjectRecord {
        &self.record
    }

    /// Makes later checks use a newer record. The files that have been checked keep their result.
    pub(crate) fn set_record(&mut self, record: ProjectRecord) {
        self.record = record;
    }

    /// Whether `CRUSH_TRUST_PROJECT` has turned the checks off.
    pub(crate) fn trusts_all(&self) -> bool {
        self.trusts_all
    }

    /// Whether the user trusts any file of the project.
    pub(crate) fn is_anything_trusted(&self) -> bool {
        self.trusts_all || !self.record.files.is_empty()
    }

    /// Whether the user trusts the project beyond its plugins. Installing a plugin says nothing of the rest.
    pub(crate) fn is_project_trusted(&self) -> bool {
        let is_in_plugin = |path: &String| Path::new(path).ancestors().any(|folder| folder.ends_with(IN_PROJECT));
        self.trusts_all || !self.record.files.keys().all(is_in_plugin)
    }

    /// Whether the user has trusted `path`, with its present content or with another.
    pub(crate) fn has_recorded(&self, path: &Path) -> bool {
        self.trusts_all || self.record.files.contains_key(&record::key(path))
    }

    /// Every file that has been found to need trust, whether or not it has it.
    pub(crate) fn files(&self) -> &[CheckedFile] {
        &self.files
    }

    pub(crate) fn untrusted(&self) -> impl Iterator<Item = &CheckedFile> {
        self.files.iter().filter(|file| !file.is_trusted)
    }

    pub(crate) fn has_untrusted_config(&self) -> bool {
        self.untrusted().any(|file| file.kind == FileKind::Config)
    }

    /// The question to the user about the untrusted files, if there are any.
    pub(crate) fn request_for_untrusted(&self) -> Option<TrustRequest> {
        request_for(self.untrusted())
    }

    /// The question to the user about every file that needs trust, if there are any.
    pub(crate) fn request_for_all(&self) -> Option<TrustRequest> {
        request_for(self.files.iter())
    }
}

fn request_for<'a>(files: impl Iterator<Item = &'a CheckedFile>) -> Option<TrustRequest> {
    let files: Vec<_> = files.map(|file| file.shown.clone()).collect();
    if files.is_empty() { None } else { Some(TrustRequest { files }) }
}

/// The start of a script, as it is shown to the user. Nothing is shown of a `.env` or a binary file.
fn preview(script: &Path) -> String {
    let start = file::read_lossy(script, SHOWN_BYTES);
    if file::is_dotenv(script) || start.contains('\0') {
        return String::new();
    }
    mask::script(&start)
}

/// The text of a JSON config with its literal API keys masked, because what `crush trust` prints ends up in CI logs.
fn mask_api_keys(text: &str, layer: &Object) -> String {
    let mut masked = text.to_owned();
    for value in secret_values("", layer) {
        // The key may follow a scheme such as `Bearer`.
        let key = value.rsplit(' ').next().unwrap_or(value);
        let is_plain_token = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if is_plain_token && key.len() >= MIN_MASKED_KEY_BYTES && !value.contains(['$', '`']) {
            masked = masked.replace(&format!("{key}\""), "[redacted]\"");
        }
    }
    masked
}

/// The strings in `object` that may be secrets, at any depth. `section` is the key that `object` is under.
fn secret_values<'a>(section: &str, object: &'a Object) -> Vec<&'a str> {
    let is_secret_section = ["env", "headers", "extra_headers"].contains(&section);
    let mut values = Vec::new();
    for (key, value) in object {
        match value {
            Value::Object(inner) => values.extend(secret_values(key, inner)),
            // Hooks are in lists.
            Value::Array(items) => {
                values.extend(items.iter().filter_map(Value::as_object).flat_map(|inner| secret_values(key, inner)));
            }
            Value::String(text) if is_secret_section || key == "api_key" || key.ends_with("_secret") => {
                values.push(text);
            }
            _ => {}
        }
    }
    values
}
