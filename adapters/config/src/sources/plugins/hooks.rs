//! Reads a package's hooks, and tells whether a package that cannot be read may have had a guard among them.

use std::path::Path;

use crush_domain::extension::hook::HookEvent;
use crush_domain::failure::Failure;
use serde_json::Value;

use super::claude_format::{HOOKS_FILE, MANIFEST};
use super::field;
use super::package::Part;
use super::placeholders::{Placeholders, Values, substitute_in};
use crate::file;
use crate::json::{self, Object};
use crate::sources::{SourceFile, entries};

/// Leaves only the events in a part. They may be in an object called `hooks`, or at the top.
pub(super) fn unwrap_events(part: Part) -> Result<Part, Failure> {
    let mut file = part.file;
    let mut events = Object::new();
    for (key, written_key, value) in entries(&part.entries) {
        match (key.as_str(), value) {
            ("hooks", Value::Object(inner)) => json::merge(&mut events, inner.clone()),
            ("description" | "$schema", _) => {}
            (key, Value::Array(_)) if key != "hooks" => {
                json::merge_entry(&mut events, written_key.into(), value.clone())
            }
            _ if names_blocking_event(&format!("{written_key}:{value}")) => {
                let problem = format!("{}: {written_key:?} does not have the form of hooks", file.path.display());
                return Err(Failure::new(problem).hint("put a list for each event in an object called hooks"));
            }
            _ => file.warn(&format!("{written_key} is left out; each event needs a list, in an object called hooks")),
        }
    }
    Ok(Part { file, entries: events })
}

/// Translates a part's events. Each hook gets the variables of `env`.
pub(super) fn translate(part: Part, placeholders: &Placeholders, env: &Values) -> SourceFile {
    let Part { mut file, mut entries } = part;
    for hooks in entries.values_mut() {
        complete(hooks, placeholders, env);
    }
    file.set(&["hooks"], entries);
    file.unused.extend(crate::hooks::remove_foreign_events(&mut file.layer, &file.path));
    file
}

/// Fills in the placeholders and the variables of each hook in a list of hooks and groups.
fn complete(hooks: &mut Value, placeholders: &Placeholders, env: &Values) {
    let Value::Array(hooks) = hooks else { return };
    for hook in hooks.iter_mut().filter_map(Value::as_object_mut) {
        let is_shell_text = field(hook, "args").is_null();
        for (key, value) in hook.iter_mut() {
            match key.to_lowercase().as_str() {
                "hooks" => complete(value, placeholders, env),
                "command" if is_shell_text => substitute_in(value, &placeholders.for_shell()),
                "command" | "args" | "url" | "headers" => substitute_in(value, &placeholders.all()),
                "prompt" => substitute_in(value, &placeholders.for_markdown()),
                _ => {}
            }
        }
        if !field(hook, "command").is_null() {
            json::section(hook, "env").extend(env.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        }
    }
}

/// Whether a translated file has a hook that may be able to refuse something.
pub(crate) fn sets_guard(file: &SourceFile) -> bool {
    let Some(Value::Object(events)) = file.layer.get("hooks") else { return false };
    events.keys().any(|name| match HookEvent::parse(name) {
        Ok(event) => event.can_block(),
        Err(_) => HookEvent::may_mean_a_guard(name),
    })
}

/// Whether the package at `root`, which cannot be opened, may have a hook that can refuse something. `entry_text` is
/// the JSON of its marketplace entry.
pub(crate) fn may_hold_guard(root: &Path, entry_text: &str) -> bool {
    let declarations = file::read_lossy(&root.join(MANIFEST), file::MAX_BYTES) + entry_text;
    let compact: String = declarations.to_lowercase().split_whitespace().collect();
    let names_a_hooks_file = compact.contains(r#""hooks":""#) || compact.contains(r#""hooks":[""#);
    names_a_hooks_file || names_blocking_event(&declarations) || file_may_hold_guard(&root.join(HOOKS_FILE))
}

/// Whether a file of hooks that cannot be parsed may have one that can refuse something.
pub(super) fn file_may_hold_guard(path: &Path) -> bool {
    match file::read(path) {
        Ok(text) => text.is_some_and(|text| names_blocking_event(&text)),
        Err(_) => true,
    }
}

fn names_blocking_event(text: &str) -> bool {
    let mut words = text.split(['"', '\'', ':', '{', ',']);
    words.any(|word| HookEvent::parse(word.trim()).is_ok_and(HookEvent::can_block))
}
