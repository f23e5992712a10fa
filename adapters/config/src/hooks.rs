//! Brings the `hooks` key of a layer into one form. Crush's own form is flat: each event has a list of hooks.
//! Claude Code's is nested: each event has groups, and each group has a matcher and a list of hooks.

use std::path::{Path, PathBuf};

use crush_domain::extension::hook::{HookEvent, script};
use crush_domain::text;
use serde_json::Value;

use crate::json::{self, Object};

/// The keys that a user may write in any hook of the flat form.
const COMMON_KEYS: [&str; 8] = ["env", "if", "matcher", "name", "on_failure", "status_message", "timeout", "type"];
/// The types of hook, each with the further keys that it takes.
const TYPES: [(&str, &[&str]); 3] = [
    ("command", &["args", "async", "command"]),
    ("http", &["allowed_env_vars", "headers", "url"]),
    ("prompt", &["model", "prompt"]),
];
/// Claude Code's keys, in lower case, each with our name for it.
const CLAUDE_KEYS: [(&str, &str); 3] =
    [("allowedenvvars", "allowed_env_vars"), ("onfailure", "on_failure"), ("statusmessage", "status_message")];
/// The keys of a group that belong to the group's own command, so its nested hooks do not inherit them.
const UNINHERITED_KEYS: [&str; 4] = ["args", "command", "name", "type"];

/// Why a hook cannot run as it is written.
pub(crate) struct HookProblem {
    /// The event, as the file spells it.
    pub event: String,
    pub cause: String,
    /// Whether the hook could have refused something, so that work must not go on without it.
    pub affects_guard: bool,
}

/// Gives a layer's hooks the flat form and each event one spelling, so that layers merge in order. A hook that
/// cannot run as it is written is removed and reported.
pub(crate) fn flatten(layer: &mut Object) -> Vec<HookProblem> {
    let Some(Value::Object(events)) = layer.get_mut("hooks") else { return Vec::new() };
    let mut problems = Vec::new();
    for (name, entries) in std::mem::take(events) {
        let written = unnest(&entries, &Object::new());
        let event = match HookEvent::parse(&name) {
            Ok(event) => event,
            Err(cause) => {
                let affects_guard = !written.is_empty() && HookEvent::may_mean_a_guard(&name);
                problems.push(HookProblem { event: name, cause, affects_guard });
                continue;
            }
        };
        let mut hooks = Vec::new();
        for mut hook in written {
            translate_claude_keys(&mut hook);
            // Nothing waits for an `async` hook, so it refuses nothing, unless it is meant to block on failure.
            let is_async = hook.get("async") == Some(&Value::Bool(true));
            let is_meant_to_block = hook.get("on_failure").is_some_and(|action| action == "block");
            let affects_guard = event.can_block() && (!is_async || is_meant_to_block);
            match validate(&hook, event) {
                Ok(()) => hooks.push(hook),
                Err(cause) => problems.push(HookProblem { event: name.clone(), cause, affects_guard }),
            }
        }
        json::merge_entry(events, event.to_string(), hooks.into());
    }
    problems
}

/// The hooks in a list of hooks and groups. Each gets the keys that it has `inherited` from its groups.
fn unnest(entries: &Value, inherited: &Object) -> Vec<Object> {
    let Some(entries) = entries.as_array() else { return Vec::new() };
    let mut hooks = Vec::new();
    for entry in entries.iter().filter_map(Value::as_object) {
        let mut hook = inherited.clone();
        hook.extend(entry.clone());
        let Some(nested) = hook.shift_remove("hooks") else {
            hooks.push(hook);
            continue;
        };
        if hook.get("command").is_some_and(|command| command != "") {
            hooks.push(hook.clone());
        }
        hook.retain(|key, _| !UNINHERITED_KEYS.contains(&key.as_str()));
        hooks.extend(unnest(&nested, &hook));
    }
    hooks
}

/// Turns Claude Code's keys into Crush's, and removes those that ask for what Crush does anyway.
fn translate_claude_keys(hook: &mut Object) {
    for (theirs, ours) in CLAUDE_KEYS {
        if let Some(value) = hook.shift_remove(theirs) {
            hook.insert(ours.into(), value);
        }
    }
    if let Some(label @ Value::String(_)) = hook.shift_remove("description") {
        hook.entry("name").or_insert(label);
    }
    // Such a hook runs in the background, and the model is told of its objection.
    if hook.get("asyncrewake") == Some(&Value::Bool(true)) {
        hook.shift_remove("asyncrewake");
        hook.insert("async".into(), true.into());
    }
    hook.retain(|key, value| match key.as_str() {
        "shell" => value != "bash",
        "async" | "asyncrewake" | "once" => *value != false,
        _ => true,
    });
}

/// Removes from a file's unchecked settings the hooks of events that never happen in Crush, and returns a line about
/// each event for `crush doctor`.
pub(crate) fn remove_foreign_events(layer: &mut Object, path: &Path) -> Vec<String> {
    let Some(Value::Object(events)) = layer.get_mut("hooks") else { return Vec::new() };
    let names: Vec<_> =
        events.iter().filter(|(name, entries)| is_foreign(name, entries)).map(|(name, _)| name.clone()).collect();
    let mut unused = Vec::new();
    for name in names {
        events.shift_remove(&name);
        let name = text::one_line(&name, 60);
        unused.push(format!("{}: hooks.{name} is not used: Crush has no such event", path.display()));
    }
    unused
}

/// Claude Code gains events all the time. So a name that is like none of ours is taken for one of its events, if its
/// hooks are in that form.
fn is_foreign(event: &str, entries: &Value) -> bool {
    // The search for a similar name is slow, and a correct name must not cost it.
    if HookEvent::parse(event).is_ok() {
        return false;
    }
    if HookEvent::is_foreign(event) {
        return true;
    }
    let hooks = unnest(entries, &Object::new());
    HookEvent::nearest(event).is_none() && !hooks.is_empty() && hooks.iter().all(|hook| hook.contains_key("type"))
}

/// Fails if a hook of the flat form asks for something that Crush cannot do.
pub(crate) fn validate(hook: &Object, event: HookEvent) -> Result<(), String> {
    let kind = hook.get("type").and_then(Value::as_str).unwrap_or("command");
    let Some((_, own_keys)) = TYPES.iter().find(|(known, _)| *known == kind) else {
        let kind = text::one_line(kind, 60);
        return Err(format!("a hook of type {kind:?} cannot run, since the types are command, http and prompt"));
    };
    let keys = [&COMMON_KEYS[..], own_keys].concat();
    if let Some(key) = hook.keys().find(|key| !keys.contains(&key.as_str())) {
        let advice = match TYPES.iter().find(|(_, keys)| keys.contains(&key.as_str())) {
            Some((owner, _)) => format!("; that key is for the type {owner}"),
            None => text::nearest(key, keys).map(|near| format!("; did you mean {near}?")).unwrap_or_default(),
        };
        return Err(format!("a hook with the key {:?} cannot run as it is meant{advice}", text::one_line(key, 60)));
    }
    if kind == "prompt" && !event.can_block() && !event.is_about_a_tool() {
        return Err(format!("a {event} hook cannot be of type prompt, since there is nothing to object to"));
    }
    let is_async = hook.get("async") == Some(&Value::Bool(true));
    if is_async && hook.get("on_failure").is_some_and(|action| action == "block") {
        return Err("an async hook cannot block on failure, since nothing waits for it".into());
    }
    if hook.contains_key("if") && !event.is_about_a_tool() {
        return Err(format!("a {event} hook cannot have an `if`, which selects tool calls"));
    }
    Ok(())
}

/// Every hook of a layer that has been flattened.
pub(crate) fn entries(layer: &mut Object) -> Vec<&mut Object> {
    let Some(Value::Object(events)) = layer.get_mut("hooks") else { return Vec::new() };
    events.values_mut().filter_map(Value::as_array_mut).flatten().filter_map(Value::as_object_mut).collect()
}

/// The folders that matter to the hooks of one config file.
pub(crate) struct HookFolders<'a> {
    pub workspace: &'a Path,
    /// The folder in which the hooks run.
    pub working_dir: &'a Path,
    /// The folder of the config file. In a worktree, it is that folder in the main checkout.
    pub config_dir: PathBuf,
}

impl HookFolders<'_> {
    /// Writes the folders that a hook needs into its entry, because after merging nothing else shows its file.
    pub(crate) fn record_in(&self, hook: &mut Object) {
        if self.working_dir != self.workspace {
            hook.insert("dir".into(), self.working_dir.to_string_lossy().into());
        }
        if self.config_dir != self.working_dir && self.names_script_beside_config(hook) {
            hook.insert("config_dir".into(), self.config_dir.to_string_lossy().into());
        }
    }

    fn names_script_beside_config(&self, hook: &Object) -> bool {
        let is_beside_config = |path: &Path| path.is_relative() && self.config_dir.join(path).is_file();
        let command_and_args = hook.get("command").into_iter().chain(json::items_at(hook, &["args"]));
        for text in command_and_args.filter_map(Value::as_str) {
            let scripts = script::script_words(text, None);
            if is_beside_config(Path::new(text)) || scripts.iter().any(|script| is_beside_config(&script.path)) {
                return true;
            }
        }
        false
    }
}
