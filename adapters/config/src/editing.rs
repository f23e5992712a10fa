//! Applies a client's [`Edit`] to a JSON config file, in a way that can be undone.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_ports::config::Edit;
use serde_json::Value;

use crate::json::{self, Object};
use crate::schema::validate;
use crate::{expand, file};

const MAX_DEPTH: usize = 16;

/// A new value for one setting.
pub(crate) struct Assignment {
    /// The keys that lead to the setting, from the top down.
    path: Vec<String>,
    /// Null removes the setting.
    value: Value,
}

impl Assignment {
    fn validate(&self) -> Result<(), Failure> {
        if !(1..=MAX_DEPTH).contains(&self.path.len()) || self.path.iter().any(String::is_empty) {
            return Err(Failure::new(format!("a key is 1 to {MAX_DEPTH} names with dots between them")));
        }
        if !self.value.is_null() {
            let layer = json::nest(&self.path, self.value.clone());
            validate::check(&layer).map_err(|invalid| Failure::new(invalid.message()))?;
        }
        Ok(())
    }

    /// Returns the assignment that undoes this one, or `None` if there was no section to remove the setting from.
    fn apply_to(self, config: &mut Object) -> Option<Self> {
        let (last, parents) = self.path.split_last()?;
        let mut object = config;
        let earlier = if self.value.is_null() {
            for key in parents {
                object = object.get_mut(key)?.as_object_mut()?;
            }
            object.shift_remove(last)
        } else {
            for key in parents {
                object = json::section(object, key);
            }
            object.insert(last.clone(), self.value)
        };
        Some(Self { path: self.path, value: earlier.unwrap_or_default() })
    }
}

/// The assignments that make up an edit. It fails if one of them does not fit the schema.
pub(crate) fn assignments(edit: Edit) -> Result<Vec<Assignment>, Failure> {
    let assignments = match edit {
        Edit::Set { path, value } => vec![Assignment { path, value }],
        Edit::Key { provider, key, oauth } => {
            let path_to = |key: &str| vec!["providers".into(), provider.clone(), key.into()];
            vec![
                Assignment { path: path_to("api_key"), value: expand::escape(&key).into() },
                Assignment { path: path_to("oauth"), value: oauth.into() },
            ]
        }
    };
    for assignment in &assignments {
        assignment.validate()?;
    }
    Ok(assignments)
}

/// Changes the file at `path`, and returns the assignments that put it back as it was.
pub(crate) fn apply(path: &Path, assignments: Vec<Assignment>) -> Result<Vec<Assignment>, Failure> {
    let mut undo = Vec::new();
    file::update_json(path, |config| {
        for assignment in assignments {
            if let Some(inverse) = assignment.apply_to(config) {
                undo.push(inverse);
            }
        }
    })?;
    Ok(undo)
}
