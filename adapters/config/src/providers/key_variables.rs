//! Which variables hold a provider's key.

use std::collections::{BTreeMap, BTreeSet};

use crush_domain::environment::Environment;
use crush_domain::secret;
use crush_ports::catalog::KnownProvider;

use crate::schema::ProviderConfig;

/// Bedrock takes these, although no setting names them.
const AWS_KEYS: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// A shorter key is a placeholder such as `ollama`, which another variable may hold by chance.
const SHORTEST_KEY: usize = 12;

/// The variables of `env` that the catalog or the config takes a key from, and those that hold a key which the config
/// spells out, as it does after `--api-key "$MY_KEY"` in a crushrc.
pub(super) fn names(
    known: &[KnownProvider],
    configured: &BTreeMap<String, ProviderConfig>,
    env: &Environment,
) -> BTreeSet<String> {
    let mut templates: Vec<_> = known.iter().map(|provider| provider.api_key.as_str()).collect();
    for config in configured.values() {
        templates.push(&config.api_key);
        for (header, value) in &config.extra_headers {
            if secret::is_secret_name(header) {
                templates.push(value);
            }
        }
    }
    let mut referenced = BTreeSet::from(AWS_KEYS);
    for template in &templates {
        referenced.extend(references(template));
    }

    let mut names = BTreeSet::new();
    for (name, value) in env.iter() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
        let is_referenced =
            referenced.contains(name.strip_prefix("CRUSH_").unwrap_or(name)) || referenced.contains(name);
        let is_spelled_out = |template: &&str| template.strip_prefix("Bearer ").unwrap_or(template) == value;
        if is_referenced || (value.len() >= SHORTEST_KEY && templates.iter().any(is_spelled_out)) {
            names.insert(name.to_owned());
        }
    }
    names
}

/// A command that fetches a key also names variables such as `HOME`, so there only a secret's name counts.
fn references(template: &str) -> impl Iterator<Item = &str> {
    let has_command = template.contains("$(") || template.contains('`');
    let names = template
        .split('$')
        .skip(1)
        .filter_map(|rest| rest.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
    names.filter(move |name| !has_command || secret::is_secret_name(name))
}
