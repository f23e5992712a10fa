//! The allow, ask and deny rules of one layer.

use std::path::{Path, PathBuf};

use crush_domain::permission::{Rule, Rules};
use serde::Deserialize;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::json::{self, Object};
use crate::merged::Source;
use crate::schema::{ConfiguredRestriction, ConfiguredRule};

const ALLOW: [&str; 2] = ["permissions", "allowed_tools"];
pub(super) const ASK: [&str; 2] = ["permissions", "ask"];
pub(super) const DENY: [&str; 2] = ["options", "disabled_tools"];
/// Where Claude Code's settings have their deny rules.
const OTHER_DENY: [&str; 2] = ["permissions", "deny"];

/// Adds a layer's rules. Those of a project's file start at `anchor`. The user's own start at the workspace, and
/// restrict from each folder above it in the project too.
pub(super) fn add(rules: &mut Rules, layer: &Object, anchor: Option<&Path>, dirs: &Dirs) -> Result<(), String> {
    let own_folder: Vec<PathBuf> = anchor.into_iter().map(Path::to_owned).collect();
    for text in items(layer, ALLOW) {
        let ConfiguredRule(rule) = Deserialize::deserialize(text).map_err(|error| error.to_string())?;
        push_new(&mut rules.allow, rule.anchored_at(&own_folder));
    }
    let folders = if anchor.is_some() { own_folder } else { project_folders(dirs) };
    for key in [DENY, OTHER_DENY, ASK] {
        for text in items(layer, key) {
            let ConfiguredRestriction(rule) = Deserialize::deserialize(text).map_err(|error| error.to_string())?;
            push_new(if key == ASK { &mut rules.ask } else { &mut rules.deny }, rule.anchored_at(&folders));
        }
    }
    Ok(())
}

pub(super) fn project_folders(dirs: &Dirs) -> Vec<PathBuf> {
    dirs.project_dirs().into_iter().map(Path::to_owned).collect()
}

pub(super) fn push_new(rules: &mut Vec<Rule>, rule: Rule) {
    if !rules.contains(&rule) {
        rules.push(rule);
    }
}

fn items<'a>(layer: &'a Object, key: [&str; 2]) -> &'a [Value] {
    json::at(layer, &key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A layer with only the deny and ask rules of `layer`.
pub(super) fn restrictions(layer: &Object) -> Object {
    let mut restrictions = Object::new();
    for key in [DENY, OTHER_DENY, ASK] {
        if let Some(list) = json::at(layer, &key) {
            json::merge(&mut restrictions, Source::of("", &key, list.clone()).layer);
        }
    }
    restrictions
}

/// The part of `layer` that may need trust.
pub(super) fn without_restrictions(layer: &Object) -> Object {
    let mut rest = layer.clone();
    for [section, key] in [DENY, OTHER_DENY, ASK] {
        if let Some(Value::Object(section)) = rest.get_mut(section) {
            section.shift_remove(key);
        }
    }
    rest
}
