//! Several clients can share a workspace, whose settings hold the environment of the client that opened it. This module
//! gives a later client's commands that client's own variables.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::environment::Environment;
use crate::permission::sandbox;
use crate::secret::{self, Secret};
use crate::settings::Settings;

/// A variable that differs between the workspace's first client and a later one.
#[derive(Debug, Clone)]
pub struct VariableChange {
    pub name: String,
    /// The first client's value, or `None` if it does not set the variable.
    first: Option<Secret>,
    /// The later client's value, or `None` if it does not set the variable.
    own: Option<Secret>,
}

impl VariableChange {
    /// Every variable in which a later client's `own` environment differs from that of the `first`.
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

    /// The later client's value, if it is a secret that must be masked.
    pub fn credential(&self) -> Option<Secret> {
        if secret::is_secret_name(&self.name) { self.own.clone() } else { None }
    }

    /// Gives the variable the later client's value in `settings`. If it holds a key, the sandbox withholds it from
    /// commands.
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
