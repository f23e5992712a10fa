//! Turns the text of one `crush.json` into a layer that is checked and ready to merge.
//!
//! A wrong value, an unknown key or a faulty hook is only a warning, unless it may be meant as a guard (a deny rule, an
//! ask rule, a hook that can refuse, or the sandbox). Then it is an error, because the agent would otherwise run with
//! less restraint than the user meant.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::text;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::hooks::{self, HookProblem};
use crate::json::{self, Object};
use crate::schema::json_schema;
use crate::schema::odd_values::{self, Findings};
use crate::schema::validate::{self, KeyPath};

/// The top-level objects whose keys are names that the user chose, and so keep their case.
const NAMED_SECTIONS: [&str; 4] = ["providers", "mcp", "lsp", "hooks"];
/// The objects that are passed on exactly as they are written.
const VERBATIM_SECTIONS: [&str; 6] =
    ["env", "extra_headers", "extra_body", "provider_options", "headers", "init_options"];
const GUARD_KEYS: [&str; 6] = ["ask", "deny", "disabled_tools", "hooks", "permissions", "sandbox"];
/// How many unknown keys, and how many faulty hooks, get a warning of their own.
const MAX_WARNINGS: usize = 10;

/// A JSON config file that has been read.
pub(crate) struct JsonFile<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl JsonFile<'_> {
    /// The file's settings, with keys in lower case, nulls removed and hooks in the flat form. The hooks of events
    /// that Crush lacks are named in `unused`.
    pub(crate) fn layer(&self, warnings: &mut Vec<String>, unused: &mut Vec<String>) -> Result<Object, Failure> {
        let mut parsed = json::parse_merging_repeated_keys(self.path, self.text)?;
        unused.extend(hooks::remove_foreign_events(&mut parsed, self.path));
        self.checked(parsed, warnings)
    }

    /// Does what [`Self::layer`] does, for settings that have been taken from the file already.
    pub(crate) fn checked(&self, parsed: Object, warnings: &mut Vec<String>) -> Result<Object, Failure> {
        let mut layer = normalise_object(parsed, "");

        let Findings { odd_values, mut unknown_keys } = odd_values::remove(&mut layer).map_err(|invalid| {
            Failure::new(format!("{}: {}", self.location_of(&invalid.keys), invalid.message()))
                .hint("correct the value, or remove the key")
        })?;
        for odd in odd_values {
            warnings.push(format!("{}: {}", self.location_of(&odd.keys), odd.message));
        }
        // A hook's keys are checked when the hooks are flattened.
        let is_inside_hooks = |path: &KeyPath| path.len() > 1 && path[0] == "hooks";
        unknown_keys.retain(|path| !is_inside_hooks(path));
        self.check_unknown_keys(&layer, &unknown_keys, warnings)?;

        let hook_problems = hooks::flatten(&mut layer);
        self.check_hook_problems(hook_problems, warnings)?;
        Ok(layer)
    }

    /// The same as [`Self::layer`], for a file that does not take effect and so needs no warnings.
    pub(crate) fn layer_without_warnings(&self) -> Result<Object, Failure> {
        self.layer(&mut Vec::new(), &mut Vec::new())
    }

    fn check_unknown_keys(
        &self,
        layer: &Object,
        unknown_keys: &[KeyPath],
        warnings: &mut Vec<String>,
    ) -> Result<(), Failure> {
        // Building the schema takes time, which a correct file should not cost.
        if unknown_keys.is_empty() {
            return Ok(());
        }
        let schema = json_schema();
        for (index, keys) in unknown_keys.iter().enumerate() {
            let nearest = validate::nearest_key(&schema, keys);
            if may_mean_a_guard(layer, keys, nearest.as_deref()) {
                let hint = "correct or remove it, since it may be meant to restrict the agent";
                return Err(Failure::new(self.describe_unknown_key(keys, nearest)).hint(hint));
            }
            if index < MAX_WARNINGS {
                warnings.push(self.describe_unknown_key(keys, nearest));
            }
        }
        if unknown_keys.len() > MAX_WARNINGS {
            warnings.push(format!("{}: {} more unknown keys", self.path.display(), unknown_keys.len() - MAX_WARNINGS));
        }
        Ok(())
    }

    fn describe_unknown_key(&self, keys: &[String], nearest: Option<String>) -> String {
        let advice = nearest.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        format!("{}: unknown key {}{advice}", self.location_of(keys), text::one_line(&keys.join("."), 200))
    }

    fn check_hook_problems(&self, problems: Vec<HookProblem>, warnings: &mut Vec<String>) -> Result<(), Failure> {
        let describe = |problem: &HookProblem| {
            format!("{}: {}", self.location_of(&["hooks".into(), problem.event.clone()]), problem.cause)
        };
        if let Some(problem) = problems.iter().find(|problem| problem.affects_guard) {
            let hint = "correct or remove the hook, since it may be meant to refuse something";
            return Err(Failure::new(describe(problem)).hint(hint));
        }
        warnings.extend(problems.iter().take(MAX_WARNINGS).map(describe));
        if problems.len() > MAX_WARNINGS {
            warnings.push(format!("{}: {} more faulty hooks", self.path.display(), problems.len() - MAX_WARNINGS));
        }
        Ok(())
    }

    /// The file's path, with the line of the value under `keys` if it can be found.
    fn location_of(&self, keys: &[String]) -> String {
        match self.line_of(keys) {
            Some(line) => format!("{}:{line}", self.path.display()),
            None => self.path.display().to_string(),
        }
    }

    fn line_of(&self, keys: &[String]) -> Option<usize> {
        // Each raw value is a slice of the file's text, so its address shows where in the text it starts.
        let mut value = self.text;
        for key in keys {
            let inner: &RawValue = if value.starts_with('[') {
                let items: Vec<&RawValue> = serde_json::from_str(value).ok()?;
                items.into_iter().nth(key.parse().ok()?)?
            } else {
                let entries: BTreeMap<String, &RawValue> = serde_json::from_str(value).ok()?;
                let (_, inner) = entries.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
                inner
            };
            value = inner.get();
        }
        let offset = value.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        Some(self.text.get(..offset)?.matches('\n').count() + 1)
    }
}

/// Whether an unknown key looks like a guard that is misspelt or misplaced. `nearest` is the known key most like it,
/// which may be a dotted path such as `options.sandbox`.
fn may_mean_a_guard(layer: &Object, keys: &[String], nearest: Option<&str>) -> bool {
    let is_guard_key = |key: &str| GUARD_KEYS.contains(&key.trim_start_matches("options."));
    let Some(key) = keys.last() else { return false };
    // Guards are at the top level or in these three sections. Elsewhere, a key such as an MCP server's `disabled_tools`
    // has the same name and another meaning.
    if keys.len() > 1 && !["options", "permissions", "tools"].contains(&keys[0].as_str()) {
        return false;
    }
    let inner = json::at(layer, keys).and_then(Value::as_object);
    let holds_guard_key = inner.is_some_and(|inner| inner.keys().any(|key| is_guard_key(key)));
    let letters = key.replace(['_', '-'], "");
    let sounds_like_denial = ["blocked", "denied", "deny", "disallowed"].iter().any(|word| letters.starts_with(word));
    is_guard_key(key) || nearest.is_some_and(is_guard_key) || holds_guard_key || sounds_like_denial
}

/// Lowers the case of the schema's keys and removes nulls. `section` is the key that `object` is under, and is empty
/// at the top level.
fn normalise_object(object: Object, section: &str) -> Object {
    let mut normalised = Object::new();
    for (key, value) in object {
        let key = key.to_lowercase();
        let has_named_entries = section.is_empty() && NAMED_SECTIONS.contains(&key.as_str());
        let is_verbatim = VERBATIM_SECTIONS.contains(&key.as_str()) || (section == "lsp" && key == "options");
        let value = match value {
            Value::Null => continue,
            Value::Object(entries) if has_named_entries => normalise_named_entries(entries, &key),
            value if is_verbatim => value,
            value => normalise_value(value, &key),
        };
        json::merge_entry(&mut normalised, key, value);
    }
    normalised
}

fn normalise_named_entries(entries: Object, section: &str) -> Value {
    let entries = entries.into_iter().filter(|(_, entry)| !entry.is_null());
    entries.map(|(name, entry)| (name, normalise_value(entry, section))).collect()
}

fn normalise_value(value: Value, section: &str) -> Value {
    match value {
        Value::Object(object) => normalise_object(object, section).into(),
        Value::Array(items) => items.into_iter().map(|item| normalise_value(item, section)).collect(),
        scalar => scalar,
    }
}
