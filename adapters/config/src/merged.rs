//! Each setting in force, with where it came from.

use crush_domain::settings::Settings;
use serde_json::{Value, json};

use crate::json::{self, Object};
use crate::mask;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// As in `crush.json`, with dots. Each item of a list is a setting of its own under the list's key.
    pub key: String,
    /// Literal secrets are masked.
    pub value: Value,
    /// A file, a line of a crushrc, a variable, a flag or `default`.
    pub origin: String,
}

/// What one file, line, variable or flag set.
pub(crate) struct Source {
    pub origin: String,
    pub layer: Object,
}

impl Source {
    pub(crate) fn of(origin: impl Into<String>, path: &[impl AsRef<str>], value: Value) -> Self {
        let nested = path.iter().rev().fold(value, |inner, key| json!({key.as_ref(): inner}));
        Self { origin: origin.into(), layer: if let Value::Object(layer) = nested { layer } else { Object::new() } }
    }
}

/// The merged config, and its sources with the lowest priority first.
#[derive(Default)]
pub(crate) struct MergedConfig {
    pub object: Object,
    pub sources: Vec<Source>,
}

impl MergedConfig {
    pub(crate) fn add(&mut self, source: Source) {
        json::merge(&mut self.object, source.layer.clone());
        self.sources.push(source);
    }

    pub(crate) fn effective(&self, settings: &Settings) -> Vec<Setting> {
        let mut all = defaults(settings);
        json::merge(&mut all, self.object.clone());
        all.shift_remove("$schema");
        let mut found = Vec::new();
        self.collect(&all, &[], &mut found);
        found.sort_by(|a, b| a.key.cmp(&b.key));
        found
    }

    /// A value's origin is the last source that gave it, which stays true whatever was removed in between.
    fn collect(&self, object: &Object, parent: &[&str], found: &mut Vec<Setting>) {
        for (key, value) in object {
            let path = [parent, &[key.as_str()]].concat();
            let given =
                self.sources.iter().filter_map(|source| Some((json::at(&source.layer, &path)?, &source.origin)));
            let (leaves, mut offers): (&[Value], Vec<_>) = match value {
                Value::Object(inner) => {
                    self.collect(inner, &path, found);
                    continue;
                }
                Value::Array(items) => {
                    let lists = given.filter_map(|(list, origin)| Some((list.as_array()?, origin)));
                    (items, lists.flat_map(|(list, origin)| list.iter().map(move |item| (item, origin))).collect())
                }
                scalar => (std::slice::from_ref(scalar), given.collect()),
            };
            let first = found.len();
            for (index, leaf) in leaves.iter().enumerate().rev() {
                let offer = offers.iter().rposition(|(offered, _)| *offered == leaf).map(|at| offers.remove(at));
                let label = index.checked_sub(1).and_then(|before| leaves[before].as_str());
                found.push(Setting {
                    key: path.join("."),
                    value: mask::value(&path, label, leaf),
                    origin: offer.map_or("default", |(_, origin)| origin).to_owned(),
                });
            }
            found[first..].reverse();
        }
    }
}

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
