//! Finds the environment variables that hold a provider's key, so that they can be masked and kept from servers.

use std::collections::{BTreeMap, BTreeSet};

use crush_domain::environment::Environment;
use crush_domain::secret;
use crush_ports::catalog::KnownProvider;

use crate::expand;
use crate::schema::ProviderConfig;

/// Bedrock reads these variables, although no setting names them.
const AWS_KEYS: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// A shorter key is a placeholder such as `ollama`, which another variable may hold by chance.
const MIN_KEY_BYTES: usize = 12;

/// The variables of `env` that the catalog or the config takes a key from, and those that hold a key which the config
/// spells out, as it does after `--api-key "$MY_KEY"` in a crushrc.
pub(super) fn names(
    known: &[KnownProvider],
    configured: &BTreeMap<String, ProviderConfig>,
    env: &Environment,
) -> BTreeSet<String> {
    let templates = key_templates(known, configured);
    let mut referenced = BTreeSet::from(AWS_KEYS);
    for template in &templates {
        referenced.extend(referenced_keys(template));
    }

    let mut names = BTreeSet::new();
    for (name, value) in env.iter() {
        let Some(name) = name.to_str() else { continue };
        let Some(value) = value.to_str() else { continue };
        let is_referenced =
            referenced.contains(name) || name.strip_prefix("CRUSH_").is_some_and(|rest| referenced.contains(rest));
        let is_spelled_out = value.len() >= MIN_KEY_BYTES
            && templates.iter().any(|template| template.strip_prefix("Bearer ").unwrap_or(template) == value);
        if is_referenced || is_spelled_out {
            names.insert(name.to_owned());
        }
    }
    names
}

/// The template of every provider's key, and of every header that holds a secret.
fn key_templates<'a>(known: &'a [KnownProvider], configured: &'a BTreeMap<String, ProviderConfig>) -> Vec<&'a str> {
    let mut templates: Vec<_> = known.iter().map(|provider| provider.api_key.as_str()).collect();
    for config in configured.values() {
        templates.push(&config.api_key);
        for (header, value) in &config.extra_headers {
            if secret::is_secret_name(header) {
                templates.push(value);
            }
        }
    }
    templates
}

/// The variables from which a template takes a key. A command that fetches a key also names variables such as `HOME`,
/// so in a command only a secret's name counts.
fn referenced_keys(template: &str) -> Vec<&str> {
    let mut names: Vec<_> = expand::variable_names(template).collect();
    if expand::has_command(template) {
        names.retain(|name| secret::is_secret_name(name));
    }
    names
}
