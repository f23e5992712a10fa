//! Reads the set-ups that were made for other agents. They are read where they lie, and never changed.
//!
//! Each format is one module, which turns a file into a [`SourceFile`]: its settings in the shape of a `crush.json`,
//! where they came from, and whether they need trust. `layers::foreign` decides what takes effect, so nothing after it
//! knows which format a setting had.

pub(crate) mod claude_mcp;
pub(crate) mod claude_settings;
pub(crate) mod codex;
pub(crate) mod crush_one;
pub(crate) mod plugins;

use std::path::{Path, PathBuf};

use crush_domain::extension::skill::Source;
use crush_domain::permission::Rule;
use crush_domain::text;
use serde_json::Value;

use crate::json::{self, Object};
use crate::schema::ListKey;

/// What one file of another agent's sets.
#[derive(Default)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// The folder that a project's file belongs to. It is `None` for the user's own files, which need no trust.
    pub project_dir: Option<PathBuf>,
    /// The settings, in the shape of a `crush.json`. Values that must not be expanded have been escaped.
    pub layer: Object,
    /// The deny and ask rules. They hold even where the rest of the file does not.
    pub restrictions: Vec<RuleList>,
    /// The file's keys that need trust although they are not in `layer`.
    pub other_risks: Vec<&'static str>,
    /// The skills, commands and sub-agents that come with the file.
    pub places: Vec<ExtensionPlace>,
    /// What the file has that Crush does not use, each with the reason. Only `crush doctor` shows these.
    pub unused: Vec<String>,
    pub warnings: Vec<String>,
}

/// The rules of one list in a file, and the list of `crush.json` that they belong in.
pub(crate) struct RuleList {
    pub key: ListKey,
    pub rules: Vec<Rule>,
}

/// A folder of extensions, or one such file, that is not among the well-known places.
#[derive(Debug, Clone)]
pub(crate) struct ExtensionPlace {
    pub kind: ExtensionKind,
    pub path: PathBuf,
    pub source: Source,
    pub plugin: PluginFolders,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExtensionKind {
    Skills,
    Commands,
    Agents,
}

/// The plugin that an extension belongs to.
#[derive(Debug, Clone)]
pub(crate) struct PluginFolders {
    /// The extension is called `NAME:…` after this.
    pub name: String,
    /// The real path of the plugin's folder. None of its files may lead outside it.
    pub root: PathBuf,
    /// The placeholders in its Markdown files, such as `CLAUDE_PLUGIN_ROOT`, with their values.
    pub variables: Vec<(String, String)>,
}

impl SourceFile {
    pub(crate) fn new(path: &Path, text: &str, project_dir: Option<&Path>) -> Self {
        Self { path: path.into(), text: text.into(), project_dir: project_dir.map(Path::to_owned), ..Self::default() }
    }

    /// Sets the value that the keys in `path` lead to. A list is added to one that is there.
    pub(crate) fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        json::merge(&mut self.layer, json::nest(path, value.into()));
    }

    /// Records that `what`, such as a key, is not used.
    pub(crate) fn note_unused(&mut self, what: &str, reason: &str) {
        self.unused.push(format!("{}: {} is not used: {reason}", self.path.display(), text::one_line(what, 200)));
    }

    /// Records a problem that the user is told of at every start.
    pub(crate) fn warn(&mut self, problem: &str) {
        self.warnings.push(format!("{}: {}", self.path.display(), text::one_line(problem, 400)));
    }
}

/// The entries of an object without those that are null, each with its key in lower case and as it was written.
pub(crate) fn entries(object: &Object) -> impl Iterator<Item = (String, &str, &Value)> {
    let set = object.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key.to_lowercase(), key.as_str(), value))
}

/// The text of a string, a number or a boolean, as an environment variable or an argument would hold it.
pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Whether a variable holds Claude Code's credentials, or says where they are sent.
pub(crate) fn is_claude_account_variable(name: &str) -> bool {
    name.starts_with("ANTHROPIC_") || ["CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"].contains(&name)
}
