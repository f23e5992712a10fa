//! The allow, ask and deny rules of one layer. Ask and deny rules are called restrictions, and they need no trust.

use std::path::Path;

use crush_domain::permission::{Rule, Rules};
use serde::Deserialize;

use crate::dirs::Dirs;
use crate::json::{self, Object};
use crate::schema::{ALLOW, ASK, ConfiguredRestriction, ConfiguredRule, DENY, ListKey};

/// Deny rules are also accepted where Claude Code's settings have them.
const CLAUDE_DENY: ListKey = ["permissions", "deny"];
const RESTRICTIONS: [ListKey; 3] = [DENY, CLAUDE_DENY, ASK];

/// Adds a layer's rules. The path patterns of a project's file start at its `project_dir`. Those of the user's own
/// files start at the workspace, and their restrictions also apply from each folder above it in the project.
pub(super) fn add(
    rules: &mut Rules,
    layer: &Object,
    project_dir: Option<&Path>,
    dirs: &Dirs,
) -> Result<(), serde_json::Error> {
    let mut bases = Vec::from_iter(project_dir.map(Path::to_owned));
    for text in json::items_at(layer, &ALLOW) {
        let ConfiguredRule(rule) = Deserialize::deserialize(text)?;
        push_new(&mut rules.allow, rule.anchored_at(&bases));
    }
    if project_dir.is_none() {
        bases = dirs.project_folders();
    }
    for key in RESTRICTIONS {
        for text in json::items_at(layer, &key) {
            let ConfiguredRestriction(rule) = Deserialize::deserialize(text)?;
            add_restriction(rules, key, rule.anchored_at(&bases));
        }
    }
    Ok(())
}

/// Adds an ask rule or a deny rule, according to the list that it was written in.
pub(super) fn add_restriction(rules: &mut Rules, key: ListKey, rule: Rule) {
    let list = if key == ASK { &mut rules.ask } else { &mut rules.deny };
    push_new(list, rule);
}

fn push_new(rules: &mut Vec<Rule>, rule: Rule) {
    if !rules.contains(&rule) {
        rules.push(rule);
    }
}

/// A layer with only the restrictions of `layer`.
pub(super) fn restrictions(layer: &Object) -> Object {
    let mut restrictions = Object::new();
    for key in RESTRICTIONS {
        if let Some(list) = json::at(layer, &key) {
            json::merge(&mut restrictions, json::nest(&key, list.clone()));
        }
    }
    restrictions
}

/// A layer with everything but the restrictions of `layer`. That is the part which may need trust.
pub(super) fn without_restrictions(layer: &Object) -> Object {
    let mut rest = layer.clone();
    for [section, key] in RESTRICTIONS {
        if let Some(section) = rest.get_mut(section).and_then(|section| section.as_object_mut()) {
            section.shift_remove(key);
        }
    }
    rest
}
