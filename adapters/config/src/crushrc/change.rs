//! The changes that a crushrc's builtins make to the merged config.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Object;
use crate::merged::Source;

/// One change to one place in the config.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Change {
    /// The keys that lead to the place, from the top down.
    pub path: Vec<String>,
    pub action: Action,
}

/// What a [`Change`] does at its place.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Action {
    /// Creates an empty object if nothing is there.
    Ensure,
    Set(Value),
    /// Adds an item to a list, unless the list has it already.
    Append(Value),
    Remove,
    /// Removes from a list the items in which the key given first has the value given second.
    RemoveItems(String, String),
}

impl Change {
    /// A change at `base`, followed by `dotted_key`. Only `dotted_key` is split at its dots, because the names in
    /// `base` are the user's and may hold dots.
    pub(super) fn new(base: &[&str], dotted_key: &str, action: Action) -> Self {
        let path = base.iter().copied().chain(dotted_key.split_terminator('.')).map(str::to_owned).collect();
        Self { path, action }
    }

    pub(super) fn apply(&self, config: &mut Object) {
        let Some((key, parent_keys)) = self.path.split_last() else { return };
        let Some(parent) = self.parent_in(config, parent_keys) else { return };
        match &self.action {
            Action::Ensure => {
                parent.entry(key).or_insert(Object::new().into());
            }
            Action::Set(value) => {
                parent.insert(key.clone(), value.clone());
            }
            Action::Append(item) => {
                if let Value::Array(list) = parent.entry(key).or_insert(Value::Array(Vec::new()))
                    && !list.contains(item)
                {
                    list.push(item.clone());
                }
            }
            Action::Remove => {
                parent.shift_remove(key);
            }
            Action::RemoveItems(field, value) => {
                if let Some(Value::Array(list)) = parent.get_mut(key) {
                    list.retain(|item| item[field] != *value);
                }
            }
        }
    }

    /// The object that `keys` lead to. Missing objects are created on the way, unless this change is a removal.
    fn parent_in<'a>(&self, config: &'a mut Object, keys: &[String]) -> Option<&'a mut Object> {
        let is_removal = matches!(self.action, Action::Remove | Action::RemoveItems(..));
        let mut object = config;
        for key in keys {
            if !is_removal {
                object.entry(key).or_insert(Object::new().into());
            }
            object = object.get_mut(key)?.as_object_mut()?;
        }
        Some(object)
    }

    /// The value that this change adds, if it adds one, so that `crush config` can show the value's `origin`.
    pub(super) fn source(&self, origin: &str) -> Option<Source> {
        match &self.action {
            Action::Set(value) => Some(Source::single(origin, &self.path, value.clone())),
            Action::Append(item) => Some(Source::single(origin, &self.path, vec![item.clone()].into())),
            Action::Ensure | Action::Remove | Action::RemoveItems(..) => None,
        }
    }
}

/// The object that results from making `changes` to an empty one.
pub(super) fn to_layer<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Object {
    let mut layer = Object::new();
    for change in changes {
        change.apply(&mut layer);
    }
    layer
}
