//! The entries of the `hooks` key.

use std::collections::HashSet;
use std::path::PathBuf;

use crush_domain::extension::hook::{Hook, HookEvent, Matcher};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{ConfiguredRestriction, seconds};

// An entry is a `HookFields` that has been checked to have a command, if it needs one.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "HookFields")]
pub(crate) struct HookEntry(HookFields);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct HookFields {
    /// A shell command. It gets the event as JSON on stdin.
    command: String,
    /// Shown in place of the command.
    name: String,
    /// A regular expression for the names of tools. Without one, the hook runs for all.
    #[schemars(with = "String")]
    matcher: ConfiguredMatcher,
    /// In seconds: 30, or 600 for most hooks that have a `type`.
    timeout: i32,
    /// A permission rule. The hook runs only for calls that fit it.
    #[serde(rename = "if")]
    #[schemars(with = "Option<String>")]
    condition: Option<ConfiguredRestriction>,
    /// What a hook that fails or times out does to the call or the prompt.
    #[serde(alias = "onfailure")]
    on_failure: OnFailure,
    /// Claude Code's form: with these, `command` is a program and not shell text.
    args: Option<Vec<String>>,
    // The next two keys are added while the layers are read, by `HookFolders::record_in`.
    #[schemars(skip)]
    dir: Option<PathBuf>,
    #[schemars(skip)]
    config_dir: Option<PathBuf>,
    /// Claude Code's form: hooks that share this entry's matcher.
    #[schemars(with = "Vec<HookFields>")]
    hooks: Option<Vec<HookEntry>>,
    /// Claude Code's form: only `command` hooks run.
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum OnFailure {
    #[default]
    Continue,
    Block,
}

/// A matcher whose regular expression has been checked.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
struct ConfiguredMatcher(Matcher);

impl TryFrom<String> for ConfiguredMatcher {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        Matcher::parse(&pattern).map(Self)
    }
}

impl TryFrom<HookFields> for HookEntry {
    type Error = &'static str;

    fn try_from(fields: HookFields) -> Result<Self, Self::Error> {
        let needs_command = fields.hooks.is_none() && fields.kind.as_deref().is_none_or(|kind| kind == "command");
        if needs_command && fields.command.trim().is_empty() {
            return Err("a hook needs a command");
        }
        Ok(Self(fields))
    }
}

impl HookEntry {
    /// Converts an entry of the flat form. `project_commands` are the commands of the hooks that the project sets.
    pub(crate) fn into_hook(self, event: HookEvent, project_commands: &HashSet<String>) -> Hook {
        let Self(fields) = self;
        Hook {
            event,
            is_from_project: project_commands.contains(&fields.command),
            is_for_claude_code: fields.kind.is_some(),
            name: fields.name,
            command: fields.command,
            args: fields.args,
            matcher: fields.matcher.0,
            condition: fields.condition.map(|condition| condition.0.anchored_at(fields.dir.as_slice())),
            timeout: seconds(fields.timeout),
            blocks_on_failure: fields.on_failure == OnFailure::Block,
            dir: fields.dir,
            config_dir: fields.config_dir,
        }
    }
}
