//! The `hooks` key, in our flat form and in Claude Code's nested one.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crush_domain::extension::hook::{Hook, HookEvent, Matcher, script};
use crush_domain::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::json::{self, Object};
use crate::schema::{ConfiguredRestriction, seconds};

/// The keys of a hook in the flat form that a user may write.
const KEYS: [&str; 7] = ["args", "command", "if", "matcher", "name", "on_failure", "timeout"];
/// Keys that only describe a hook. They stand in for a missing name.
const LABELS: [&str; 2] = ["statusmessage", "description"];
/// The keys of a group that belong to the group's own command, and that its nested hooks do not inherit.
const OWN_KEYS: [&str; 4] = ["args", "command", "name", "type"];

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
    /// In seconds: 30.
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
        if needs_command && fields.command.trim().is_empty() { Err("a hook needs a command") } else { Ok(Self(fields)) }
    }
}

/// Why a hook cannot run as it is written.
pub(crate) struct Problem {
    /// As the file spells it.
    pub event: String,
    pub cause: String,
    /// Whether the hook could have refused something, so that work must not go on without it.
    pub is_of_a_guard: bool,
}

/// Gives a layer's hooks the flat form and each event one spelling, so that layers merge in order. A hook that
/// cannot run as it is written is taken out.
pub(crate) fn flatten(layer: &mut Object) -> Vec<Problem> {
    let Some(Value::Object(events)) = layer.get_mut("hooks") else { return Vec::new() };
    let mut problems = Vec::new();
    for (name, entries) in std::mem::take(events) {
        let written = handlers(&entries, &Object::new());
        let event = match HookEvent::parse(&name) {
            Ok(event) => event,
            Err(cause) => {
                let is_of_a_guard = !written.is_empty() && HookEvent::may_mean_a_guard(&name);
                problems.push(Problem { event: name, cause, is_of_a_guard });
                continue;
            }
        };
        let mut hooks = Vec::new();
        for mut hook in written {
            // Claude Code does not wait for such a hook, so it refuses nothing.
            let is_of_a_guard = event.can_block() && hook.get("async") != Some(&Value::Bool(true));
            translate(&mut hook);
            match check(&hook, event) {
                Ok(()) => hooks.push(hook),
                Err(cause) => problems.push(Problem { event: name.clone(), cause, is_of_a_guard }),
            }
        }
        json::merge(events, Object::from_iter([(event.to_string(), hooks.into())]));
    }
    problems
}

fn handlers(entries: &Value, inherited: &Object) -> Vec<Object> {
    let mut hooks = Vec::new();
    for entry in entries.as_array().into_iter().flatten().filter_map(Value::as_object) {
        let mut hook = inherited.clone();
        hook.extend(entry.clone());
        let Some(nested) = hook.shift_remove("hooks") else {
            hooks.push(hook);
            continue;
        };
        if hook.get("command").is_some_and(|command| command != "") {
            hooks.push(hook.clone());
        }
        hook.retain(|key, _| !OWN_KEYS.contains(&key.as_str()));
        hooks.extend(handlers(&nested, &hook));
    }
    hooks
}

/// Turns Claude Code's keys into ours, and removes those that ask for what Crush does anyway.
fn translate(hook: &mut Object) {
    if let Some(value) = hook.shift_remove("onfailure") {
        hook.insert("on_failure".into(), value);
    }
    for key in LABELS {
        if let Some(label @ Value::String(_)) = hook.shift_remove(key) {
            hook.entry("name").or_insert(label);
        }
    }
    hook.retain(|key, value| match key.as_str() {
        "type" => value != "command",
        "shell" => value != "bash",
        "async" | "asyncrewake" | "once" => *value != false,
        _ => true,
    });
}

pub(crate) fn check(hook: &Object, event: HookEvent) -> Result<(), String> {
    if let Some(kind) = hook.get("type") {
        return Err(format!("a hook of type {kind} cannot run, since Crush runs only commands"));
    }
    if let Some(key) = hook.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let advice = text::nearest(key, KEYS).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(format!("a hook with the key {:?} cannot run as it is meant{advice}", text::one_line(key, 60)));
    }
    if hook.contains_key("if") && !event.is_about_a_tool() {
        return Err(format!("a {event} hook cannot have an `if`, which selects tool calls"));
    }
    Ok(())
}

/// The hooks of a layer in the flat form.
pub(crate) fn entries(layer: &mut Object) -> impl Iterator<Item = &mut Object> {
    let events = layer.get_mut("hooks").and_then(Value::as_object_mut).into_iter().flat_map(Object::values_mut);
    events.filter_map(Value::as_array_mut).flatten().filter_map(Value::as_object_mut)
}

/// The folders that matter to the hooks of one config file.
pub(crate) struct Folders {
    pub workspace: PathBuf,
    /// Where they run.
    pub dir: PathBuf,
    /// Where the file is, or in a worktree, where it is in the main checkout.
    pub config_dir: PathBuf,
}

impl Folders {
    /// Writes the folders that differ from the workspace into a hook's entry, so that they survive merging.
    pub(crate) fn record_in(&self, hook: &mut Object) {
        if self.dir != self.workspace {
            hook.insert("dir".into(), self.dir.to_string_lossy().into());
        }
        let arguments = hook.get("args").and_then(Value::as_array).into_iter().flatten();
        let texts = hook.get("command").into_iter().chain(arguments).filter_map(Value::as_str);
        let mut names_script_beside_config = false;
        for text in texts {
            let words = script::script_words(text, None).into_iter().map(|word| word.path);
            let mut paths = words.chain([PathBuf::from(text)]).filter(|path| path.is_relative());
            names_script_beside_config |= paths.any(|path| self.config_dir.join(path).is_file());
        }
        if names_script_beside_config && self.config_dir != self.dir {
            hook.insert("config_dir".into(), self.config_dir.to_string_lossy().into());
        }
    }
}

/// Takes what [`flatten`] left. Each event's hooks keep their order.
pub(crate) fn configured(events: BTreeMap<String, Vec<HookEntry>>, project_commands: &HashSet<String>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (name, entries) in events {
        let Ok(event) = HookEvent::parse(&name) else { continue };
        for HookEntry(fields) in entries {
            let bases = fields.dir.as_slice();
            hooks.push(Hook {
                event,
                is_of_project: project_commands.contains(&fields.command),
                name: fields.name,
                command: fields.command,
                args: fields.args,
                matcher: fields.matcher.0,
                condition: fields.condition.map(|condition| condition.0.anchored_at(bases)),
                timeout: seconds(fields.timeout),
                blocks_on_failure: fields.on_failure == OnFailure::Block,
                dir: fields.dir,
                config_dir: fields.config_dir,
            });
        }
    }
    hooks
}
