//! The merged config, which also remembers where each setting came from.

use crush_domain::settings::Settings;
use serde_json::{Value, json};

use crate::json::{self, Object};
use crate::mask;

/// One effective setting, as `crush config` shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// The keys of `crush.json`, joined with dots. Each item of a list is a setting of its own under the list's key.
    pub key: String,
    /// The value, with literal secrets masked.
    pub value: Value,
    /// Where the value came from: a file, a line of a crushrc, a variable, a flag or `default`.
    pub origin: String,
}

/// What one file, line, variable or flag set.
pub(crate) struct Source {
    pub origin: String,
    /// The settings, in the shape of a `crush.json`.
    pub layer: Object,
}

impl Source {
    /// A source that sets the one value which the keys in `path` lead to.
    pub(crate) fn single(origin: impl Into<String>, path: &[impl AsRef<str>], value: Value) -> Self {
        Self { origin: origin.into(), layer: json::nest(path, value) }
    }
}

/// All layers of config, merged into one JSON object.
#[derive(Default)]
pub(crate) struct MergedConfig {
    pub object: Object,
    /// What went into `object`, with the lowest priority first.
    pub sources: Vec<Source>,
}

/// A value that a source gave, with the origin of that source.
struct GivenValue<'a> {
    value: &'a Value,
    origin: &'a str,
}

impl MergedConfig {
    /// Merges in a source that outranks all earlier ones.
    pub(crate) fn add(&mut self, source: Source) {
        json::merge(&mut self.object, source.layer.clone());
        self.sources.push(source);
    }

    /// Does what [`Self::add`] does, except that a server which the source defines replaces an earlier one as a whole.
    pub(crate) fn add_replacing_servers(&mut self, source: Source) {
        remove_redefined_servers(&mut self.object, &source.layer);
        self.add(source);
    }

    /// Puts `lower` below everything that is here.
    pub(crate) fn put_over(&mut self, mut lower: Self) {
        if lower.sources.is_empty() {
            return;
        }
        remove_redefined_servers(&mut lower.object, &self.object);
        json::merge(&mut lower.object, std::mem::take(&mut self.object));
        lower.sources.append(&mut self.sources);
        *self = lower;
    }

    /// Every setting with its origin, sorted by key. `settings` supplies the defaults.
    pub(crate) fn effective(&self, settings: &Settings) -> Vec<Setting> {
        let mut all = defaults(settings);
        json::merge(&mut all, self.object.clone());
        all.shift_remove("$schema");
        let mut found = self.settings_in(&all, &[]);
        found.sort_by(|a, b| a.key.cmp(&b.key));
        found
    }

    /// The settings in `object`, which the keys in `parent` lead to.
    fn settings_in(&self, object: &Object, parent: &[&str]) -> Vec<Setting> {
        let mut found = Vec::new();
        for (key, value) in object {
            let path = [parent, &[key.as_str()]].concat();
            found.extend(match value {
                Value::Object(inner) => self.settings_in(inner, &path),
                Value::Array(items) => with_origins(&path, items, self.items_given(&path)),
                scalar => with_origins(&path, std::slice::from_ref(scalar), self.values_given(&path)),
            });
        }
        found
    }

    /// The value that each source gave at `path`.
    fn values_given(&self, path: &[&str]) -> Vec<GivenValue<'_>> {
        let mut given = Vec::new();
        for source in &self.sources {
            if let Some(value) = json::at(&source.layer, path) {
                given.push(GivenValue { value, origin: &source.origin });
            }
        }
        given
    }

    /// The items that each source gave for the list at `path`.
    fn items_given(&self, path: &[&str]) -> Vec<GivenValue<'_>> {
        let mut given = Vec::new();
        for source in &self.sources {
            for value in json::items_at(&source.layer, path) {
                given.push(GivenValue { value, origin: &source.origin });
            }
        }
        given
    }
}

/// Removes from `lower` each server to which `higher` gives a command or an address. Otherwise the headers that were
/// meant for one address could be sent to another. An entry without either, such as one that disables, still merges.
fn remove_redefined_servers(lower: &mut Object, higher: &Object) {
    for section in ["mcp", "lsp"] {
        let (Some(Value::Object(servers)), Some(newer)) = (lower.get_mut(section), higher.get(section)) else {
            continue;
        };
        servers.retain(|name, _| newer[name].get("command").is_none() && newer[name].get("url").is_none());
    }
}

/// Makes a setting of each of `values`. Its origin is the last source that gave it, which stays true whatever was
/// removed in between. Each given value is used once, so that equal items of a list keep their own origins.
fn with_origins(path: &[&str], values: &[Value], mut given: Vec<GivenValue<'_>>) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (index, value) in values.iter().enumerate().rev() {
        let origin = match given.iter().rposition(|given| given.value == value) {
            Some(position) => given.remove(position).origin,
            None => "default",
        };
        let previous_item = values[..index].last().and_then(Value::as_str);
        let value = mask::setting(path, previous_item, value);
        settings.push(Setting { key: path.join("."), value, origin: origin.to_owned() });
    }
    settings.reverse();
    settings
}

/// The settings that are shown even when no source sets them.
fn defaults(settings: &Settings) -> Object {
    let search = &settings.search;
    let options = json!({
        "attribution": settings.attribution,
        "data_directory": settings.data_dir.to_string_lossy(),
        "debug": settings.debug,
        "disable_auto_summarize": !settings.auto_summarize,
        "disable_default_providers": false,
        "disable_metrics": false,
        "initialize_as": settings.initialize_as,
        "run_approval": "ask",
    });
    let tools = json!({
        "glob": {"timeout": format!("{:?}", search.glob_timeout)},
        "grep": {"timeout": format!("{:?}", search.grep_timeout)},
        "ls": {"max_depth": search.ls_max_depth.unwrap_or(0), "max_items": search.ls_max_items},
    });
    Object::from_iter([("options".into(), options), ("tools".into(), tools)])
}
