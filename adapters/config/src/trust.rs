//! Which of a project's files may take effect.

use std::path::{Path, PathBuf};

use crush_domain::text;
use crush_ports::protocol::{TrustRequest, UntrustedFile};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::dirs::Dirs;
use crate::json::{self, Object};
use crate::record::{self, ProjectRecord};
use crate::{Launch, file, mask, scripts, switch};

/// Keys that choose among the user's own models, change the display or restrict. All others need trust, and so does
/// a choice of model that turns out to lead to another provider.
const HARMLESS: [&str; 4] = ["$schema", "models", "recent_models", "tools"];
const HARMLESS_OPTIONS: [&str; 9] = [
    "attribution",
    "disable_auto_summarize",
    "disabled_skills",
    "disabled_tools",
    "fallback_models",
    "idle_timeout",
    "notifications",
    "progress",
    "tui",
];
/// Harmless when they turn something off, and not when they undo the user's doing so.
const HARMLESS_WHEN_TRUE: [&str; 2] = ["disable_metrics", "disable_provider_auto_update"];
const SHOWN_BYTES: u64 = 20_000;

/// A project file that needs trust.
#[derive(Debug, Clone)]
pub(crate) struct CheckedFile {
    pub shown: UntrustedFile,
    pub kind: FileKind,
    /// Of what was shown.
    pub hash: String,
    pub is_trusted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// Config, or a file that it runs. A command that cannot ask stops rather than go on without it.
    Config,
    /// A `.env`, which work can go on without.
    Variables,
    /// A sub-agent that works with another provider, which work can go on without.
    Agent,
    /// A link that leads out of the project. What is trusted is where it leads, not what is there.
    Link,
    /// The project's code, which language servers run.
    Code,
}

#[derive(Debug, Clone)]
pub(crate) struct TrustFilter {
    pub record: ProjectRecord,
    pub trusts_all: bool,
    pub files: Vec<CheckedFile>,
    /// Otherwise harmless files that choose models, each with its hash. Whether they need trust is known only once
    /// the providers are.
    pub model_choices: Vec<(UntrustedFile, String)>,
}

impl TrustFilter {
    pub(crate) fn new(record: ProjectRecord, launch: &Launch) -> Self {
        Self {
            record,
            trusts_all: switch(&launch.env, "CRUSH_TRUST_PROJECT") == Some(true),
            files: Vec::new(),
            model_choices: Vec::new(),
        }
    }

    /// A filter that has seen no file yet, and judges by a newer `record`.
    pub(crate) fn restarted(&self, record: ProjectRecord) -> Self {
        Self { record, trusts_all: self.trusts_all, files: Vec::new(), model_choices: Vec::new() }
    }

    /// Notes a file that needs trust, and says whether it has it.
    pub(crate) fn admit(&mut self, shown: UntrustedFile, kind: FileKind, hash: String) -> bool {
        let is_trusted = self.trusts_all || self.record.files.get(&record::key(&shown.path)) == Some(&hash);
        if self.files.iter().all(|known| known.shown.path != shown.path) {
            self.files.push(CheckedFile { shown, kind, hash, is_trusted });
        }
        is_trusted
    }

    /// Whether a project's JSON may take effect: it is harmless, or it and the files that it runs are trusted.
    pub(crate) fn admit_json(&mut self, path: &Path, text: &str, layer: &Object, dirs: &Dirs) -> bool {
        let keys = keys_needing_trust(layer);
        if keys.is_empty() {
            if chooses_models(layer) {
                let reason = "sends your prompts and code to another provider".into();
                let shown = UntrustedFile { path: path.to_owned(), reason, content: text.to_owned() };
                self.model_choices.push((shown, text_fingerprint(path, text)));
            }
            return true;
        }
        let reason = format!("sets {}", text::one_line(&keys.join(", "), 200));
        let shown = UntrustedFile { path: path.to_owned(), reason, content: without_keys(text, layer) };
        self.admit(shown, FileKind::Config, text_fingerprint(path, text))
            & self.admit_scripts(scripts::run_by(layer, dirs), path)
    }

    /// Whether a project's crushrc may run: it and the files that it names are trusted.
    pub(crate) fn admit_crushrc(&mut self, path: &Path, text: &str, dirs: &Dirs) -> bool {
        let shown = UntrustedFile { path: path.to_owned(), reason: "is a script".into(), content: mask::keys(text) };
        self.admit(shown, FileKind::Config, text_fingerprint(path, text))
            & self.admit_scripts(scripts::run_by_crushrc(path, text, dirs), path)
    }

    /// Notes them all, even after one that is not trusted, so that the user is asked once.
    pub(crate) fn admit_scripts(&mut self, scripts: Vec<PathBuf>, named_by: &Path) -> bool {
        scripts.into_iter().filter(|script| !self.admit_script(script.clone(), named_by)).count() == 0
    }

    fn admit_script(&mut self, script: PathBuf, named_by: &Path) -> bool {
        let is_secret = script.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
        let start = Some(file::read_lossy(&script, SHOWN_BYTES)).filter(|text| !is_secret && !text.contains('\0'));
        let (reason, hash) = (format!("is run by {}", named_by.display()), fingerprint(&script));
        self.admit(
            UntrustedFile { path: script, reason, content: mask::keys(&start.unwrap_or_default()) },
            FileKind::Config,
            hash,
        )
    }

    pub(crate) fn has_untrusted_config(&self) -> bool {
        self.files.iter().any(|file| !file.is_trusted && file.kind == FileKind::Config)
    }

    pub(crate) fn request(&self, wanted: impl Fn(&CheckedFile) -> bool) -> Option<TrustRequest> {
        let files: Vec<_> = self.files.iter().filter(|file| wanted(file)).map(|file| file.shown.clone()).collect();
        (!files.is_empty()).then_some(TrustRequest { files })
    }
}

/// The hash of a file as it is now.
pub(crate) fn fingerprint(path: &Path) -> String {
    match file::read(path) {
        Ok(Some(text)) => text_fingerprint(path, &text),
        _ => bytes_fingerprint(path),
    }
}

/// Hashes the very text that will be used, unless decoding lost some of the file.
pub(crate) fn text_fingerprint(path: &Path, text: &str) -> String {
    if text.contains(char::REPLACEMENT_CHARACTER) { bytes_fingerprint(path) } else { record::hash(text.as_bytes()) }
}

fn bytes_fingerprint(path: &Path) -> String {
    let mut hasher = Sha256::new();
    match std::fs::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher)) {
        Ok(_) => format!("{:x}", hasher.finalize()),
        Err(_) => "unreadable".into(),
    }
}

pub(crate) fn chooses_models(layer: &Object) -> bool {
    layer.contains_key("models") || json::at(layer, &["options", "fallback_models"]).is_some()
}

pub(crate) fn keys_needing_trust(layer: &Object) -> Vec<String> {
    let options = layer.get("options").and_then(Value::as_object).into_iter().flatten();
    let is_harmless = |key: &str, value: &Value| {
        HARMLESS_OPTIONS.contains(&key)
            || (HARMLESS_WHEN_TRUE.contains(&key) && *value == true)
            || (key == "recall" && *value == false)
    };
    let options =
        options.filter(|(key, value)| !is_harmless(key, value)).map(|(key, value)| (format!("options.{key}"), value));
    let others = layer.iter().filter(|(key, _)| *key != "options" && !HARMLESS.contains(&key.as_str()));
    // These can rewrite any part of a request.
    let slots = layer.get("models").and_then(Value::as_object).into_iter().flatten();
    let overrides = slots
        .filter_map(|(slot, model)| Some((format!("models.{slot}.provider_options"), model.get("provider_options")?)));
    // These could make the key that denies a call allow it.
    let keys =
        layer.get("options").and_then(|options| Some(("options.tui.keys".to_owned(), options.pointer("/tui/keys")?)));
    let is_empty =
        |value: &Value| value.as_object().is_some_and(Object::is_empty) || value.as_array().is_some_and(Vec::is_empty);
    others
        .map(|(key, value)| (key.clone(), value))
        .chain(options)
        .chain(overrides)
        .chain(keys)
        .filter(|(_, value)| !is_empty(value))
        .map(|(key, _)| key)
        .collect()
}

/// The file as it is shown. Literal keys are masked, because what `crush trust` prints ends up in CI logs.
fn without_keys(text: &str, layer: &Object) -> String {
    fn secrets<'a>(object: &'a Object, is_secret: bool) -> Vec<&'a str> {
        let of_entry = |(key, value): (&String, &'a Value)| match value {
            Value::Object(inner) => secrets(inner, ["env", "headers", "extra_headers"].contains(&key.as_str())),
            Value::String(text) if is_secret || key == "api_key" || key.ends_with("_secret") => {
                text.rsplit(' ').take(1).filter(|_| !text.contains(['$', '`'])).collect()
            }
            _ => Vec::new(),
        };
        object.iter().flat_map(of_entry).collect()
    }
    let keys = secrets(layer, false).into_iter();
    let is_token = |key: &&str| key.len() >= 20 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    keys.filter(is_token).fold(text.to_owned(), |text, key| text.replace(&format!("{key}\""), "[redacted]\""))
}
