//! The entries of the `hooks` key.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crush_domain::extension::hook::{Hook, HookEvent, HookKind, HttpHook, Matcher, PromptHook};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{ConfiguredRestriction, seconds};

// An entry is a `HookFields` that has been checked to have what its type needs.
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
    /// Variables for the command. Their values are literal, and `${NAME}` in `args`, `url` and `headers` stands for one.
    env: BTreeMap<String, String>,
    /// Whether work goes on while the command runs. It can then refuse nothing.
    #[serde(rename = "async")]
    is_async: bool,
    /// Shown once the hook has run for a second.
    #[serde(alias = "statusmessage")]
    status_message: String,
    /// For the type `http`: the address to which the event is posted.
    url: String,
    /// For the type `http`: the request's headers.
    headers: BTreeMap<String, String>,
    /// For the type `http`: the variables that `$NAME` in `headers` may stand for.
    #[serde(alias = "allowedenvvars")]
    allowed_env_vars: Vec<String>,
    /// For the type `prompt`: the question for a model. `$ARGUMENTS` stands for the event.
    prompt: String,
    /// For the type `prompt`: the model to ask, if not the small one.
    model: String,
    // The next two keys are added while the layers are read, by `HookFolders::record_in`.
    #[schemars(skip)]
    dir: Option<PathBuf>,
    #[schemars(skip)]
    config_dir: Option<PathBuf>,
    /// Claude Code's form: hooks that share this entry's matcher.
    #[schemars(with = "Vec<HookFields>")]
    hooks: Option<Vec<HookEntry>>,
    /// `command`, `http` or `prompt`. A hook that has a type is in Claude Code's form.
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
        let is_invalid =
            |(name, value): (&String, &String)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0');
        if fields.env.iter().any(is_invalid) {
            return Err("a hook's env has a name or a value that no variable can have");
        }
        if fields.hooks.is_some() {
            return Ok(Self(fields));
        }
        // A variable may stand for the start of the address.
        let has_address = ["http://", "https://", "${"].iter().any(|start| fields.url.starts_with(start));
        match fields.kind.as_deref() {
            None | Some("command") if fields.command.trim().is_empty() => Err("a hook needs a command"),
            Some("http") if !has_address => Err("an http hook needs a url that starts with http:// or https://"),
            Some("prompt") if fields.prompt.trim().is_empty() => Err("a prompt hook needs a prompt"),
            _ => Ok(Self(fields)),
        }
    }
}

impl HookEntry {
    /// Converts an entry of the flat form. `project_commands` are the commands of the hooks that the project sets.
    pub(crate) fn into_hook(self, event: HookEvent, project_commands: &HashSet<String>) -> Hook {
        let Self(fields) = self;
        let kind = match fields.kind.as_deref() {
            Some("http") => HookKind::Http(HttpHook {
                url: fields.url,
                headers: fields.headers,
                allowed_variables: fields.allowed_env_vars,
            }),
            Some("prompt") => HookKind::Prompt(PromptHook { prompt: fields.prompt, model: fields.model }),
            _ => HookKind::Command,
        };
        Hook {
            event,
            kind,
            env: fields.env,
            is_async: fields.is_async,
            is_from_project: project_commands.contains(&fields.command),
            is_for_claude_code: fields.kind.is_some(),
            name: if fields.name.is_empty() { fields.status_message.clone() } else { fields.name },
            status_message: fields.status_message,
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
