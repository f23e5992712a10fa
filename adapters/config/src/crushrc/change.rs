//! What a builtin does to the merged config.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Object;
use crate::merged::Source;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub path: Vec<String>,
    pub action: Action,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Action {
    /// Makes an entry if there is none.
    Ensure,
    Set(Value),
    /// Adds an item that the list does not hold yet.
    Append(Value),
    Remove,
    /// Takes from a list the items that have this value under this key.
    RemoveItems(String, String),
}

impl Change {
    /// `key` has dots, which the names in `base` may hold as ordinary characters.
    pub(super) fn new(base: &[&str], key: &str, action: Action) -> Self {
        let path = base.iter().copied().chain(key.split_terminator('.')).map(str::to_owned).collect();
        Self { path, action }
    }

    pub(super) fn apply(&self, config: &mut Object) {
        let Some((key, parents)) = self.path.split_last() else { return };
        let is_removal = matches!(self.action, Action::Remove | Action::RemoveItems(..));
        let parent = parents.iter().try_fold(config, |object, key| {
            if is_removal { object.get_mut(key)? } else { object.entry(key).or_insert(Object::new().into()) }
                .as_object_mut()
        });
        let Some(parent) = parent else { return };
        match &self.action {
            Action::Ensure => _ = parent.entry(key).or_insert(Object::new().into()),
            Action::Set(value) => _ = parent.insert(key.clone(), value.clone()),
            Action::Append(item) => {
                let list = parent.entry(key).or_insert(Value::Array(Vec::new())).as_array_mut();
                if let Some(list) = list.filter(|list| !list.contains(item)) {
                    list.push(item.clone());
                }
            }
            Action::Remove => _ = parent.shift_remove(key),
            Action::RemoveItems(field, value) => {
                if let Some(Value::Array(list)) = parent.get_mut(key) {
                    list.retain(|item| item[field] != *value);
                }
            }
        }
    }

    /// What it adds, in the shape of a `crush.json`.
    pub(super) fn source(&self, origin: &str) -> Option<Source> {
        match &self.action {
            Action::Set(value) => Some(Source::of(origin, &self.path, value.clone())),
            Action::Append(item) => Some(Source::of(origin, &self.path, vec![item.clone()].into())),
            _ => None,
        }
    }
}

pub(super) fn applied<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Object {
    let mut object = Object::new();
    changes.into_iter().for_each(|change| change.apply(&mut object));
    object
}
