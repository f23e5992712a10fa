//! The `hooks` key, in our flat form and in Claude Code's nested one.

use std::collections::BTreeMap;

use crush_domain::hook::{Hook, HookEvent, Matcher};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::json::{self, Object};
use crate::schema::seconds;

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
    /// Claude Code's form: hooks that share this entry's matcher.
    #[schemars(with = "Vec<HookFields>")]
    hooks: Option<Vec<HookEntry>>,
    /// Claude Code's form: only `command` hooks run.
    #[serde(rename = "type")]
    kind: Option<String>,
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

/// Gives a layer's hooks the flat form and each event one spelling, so that layers merge in order.
/// Returns the events whose hooks cannot all run, each with the reason.
pub(crate) fn flatten(layer: &mut Object) -> Vec<(String, String)> {
    let Some(Value::Object(events)) = layer.get_mut("hooks") else { return Vec::new() };
    let mut problems = Vec::new();
    for (name, entries) in std::mem::take(events) {
        let event = match HookEvent::parse(&name) {
            Ok(event) => event,
            Err(problem) => {
                problems.push((name, problem));
                continue;
            }
        };
        let mut hooks = handlers(&entries, None);
        hooks.retain_mut(|hook| {
            let other = hook.shift_remove("type").filter(|kind| kind != "command");
            let problem = other.map(|kind| format!("a hook of type {kind} is left out; only commands run"));
            problem.map(|problem| problems.push((name.clone(), problem))).is_none()
        });
        json::merge(events, Object::from_iter([(event.to_string(), hooks.into())]));
    }
    problems
}

fn handlers(entries: &Value, matcher: Option<&Value>) -> Vec<Object> {
    let mut hooks = Vec::new();
    for entry in entries.as_array().into_iter().flatten().filter_map(Value::as_object) {
        let (mut hook, matcher) = (entry.clone(), entry.get("matcher").or(matcher));
        let nested = hook.shift_remove("hooks");
        hook.extend(matcher.map(|matcher| ("matcher".to_owned(), matcher.clone())));
        if nested.is_none() || hook.get("command").is_some_and(|command| command != "") {
            hooks.push(hook);
        }
        hooks.extend(nested.iter().flat_map(|nested| handlers(nested, matcher)));
    }
    hooks
}

/// Takes what [`flatten`] left. Each event's hooks keep their order.
pub(crate) fn configured(events: BTreeMap<String, Vec<HookEntry>>) -> Vec<Hook> {
    let hook = |event, HookEntry(HookFields { command, name, matcher, timeout, .. })| Hook {
        event,
        name,
        command,
        matcher: matcher.0,
        timeout: seconds(timeout),
    };
    let known = events.into_iter().filter_map(|(name, entries)| Some((HookEvent::parse(&name).ok()?, entries)));
    known.flat_map(|(event, entries)| entries.into_iter().map(move |entry| hook(event, entry))).collect()
}
