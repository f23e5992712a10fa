//! Giving a client's commands that client's own environment, in a workspace that another client opened.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::environment::Environment;
use crate::permission::sandbox;
use crate::secret::{self, Secret};
use crate::settings::Settings;

/// A variable that differs between the workspace's first client and a later one. `None` means that it is not set.
#[derive(Debug, Clone)]
pub struct VariableChange {
    pub name: String,
    first: Option<Secret>,
    own: Option<Secret>,
}

impl VariableChange {
    pub fn between(first: &Environment, own: &Environment) -> Vec<Self> {
        let names: BTreeSet<_> = first.iter().chain(own.iter()).filter_map(|(name, _)| name.to_str()).collect();
        let mut changes = Vec::new();
        for name in names {
            if first.get(name) != own.get(name) {
                let value_in = |env: &Environment| env.get(name).map(Secret::new);
                changes.push(Self { name: name.to_owned(), first: value_in(first), own: value_in(own) });
            }
        }
        changes
    }

    /// The client's value, if it is one to mask.
    pub fn credential(&self) -> Option<Secret> {
        if secret::is_secret_name(&self.name) { self.own.clone() } else { None }
    }

    pub fn apply(&self, settings: &mut Settings) {
        // A variable that the config sets is the same for every client.
        if settings.env.get(&self.name) != self.first.as_ref().map(Secret::expose) {
            return;
        }
        match &self.own {
            Some(value) => settings.env.set(&self.name, value.expose()),
            None => settings.env.remove(&self.name),
        }
        let is_key = sandbox::is_credential(&self.name) || settings.key_variables.contains(&self.name);
        if let Some(sandbox) = &mut settings.sandbox
            && is_key
            && !sandbox.withheld.contains(&self.name)
        {
            Arc::make_mut(sandbox).withheld.push(self.name.clone());
        }
    }
}
