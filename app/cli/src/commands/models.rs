//! `crush models` lists providers and their models.

use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_ports::config::ModelCatalog;

use crate::args::GlobalArgs;
use crate::output::{self, Status};
use crate::wiring;

pub(crate) async fn main(global: &GlobalArgs, words: Vec<String>) -> Result<Status, Failure> {
    let config = wiring::config::load_trusted(global).await?;
    config.model_catalog().discover_models().await;
    config.credential_store().wait_for_renewal().await;
    output::warn_all(&config.warnings());
    let settings = config.settings();
    let all = settings.models.providers.iter().cloned().chain(config.model_catalog().unconfigured_providers());
    let term = words.join(" ");
    let providers = search(all, &term.to_lowercase());
    if providers.is_empty() {
        let condition = if term.is_empty() { String::new() } else { format!(" matching \"{term}\"") };
        return Err(Failure::new(format!("no providers found{condition}")));
    }

    let mut lines = Vec::new();
    for Provider { id, models, .. } in &providers {
        if !output::is_terminal() {
            lines.extend(models.iter().map(|model| format!("{id}/{}", model.id)));
            continue;
        }
        let remark = if settings.models.unavailable.contains_key(id) { " (not configured)" } else { "" };
        lines.push(format!("{id}{remark}"));
        for (index, model) in models.iter().enumerate() {
            let branch = if index + 1 == models.len() { "└──" } else { "├──" };
            lines.push(format!("{branch} {}", model.id));
        }
    }
    output::page(&output::lines(lines)).await
}

/// Keeps the models whose own or whose provider's id or name holds the lower-case `term`, sorted by id.
fn search(providers: impl Iterator<Item = Provider>, term: &str) -> Vec<Provider> {
    let holds_term = |text: &str| text.to_lowercase().contains(term);
    let mut found = Vec::new();
    for mut provider in providers {
        if !holds_term(&provider.id) && !holds_term(&provider.name) {
            provider.models.retain(|model| holds_term(&model.id) || holds_term(&model.name));
        }
        if !provider.models.is_empty() {
            provider.models.sort_by(|left, right| left.id.cmp(&right.id));
            found.push(provider);
        }
    }
    found.sort_by(|left, right| left.id.cmp(&right.id));
    found
}
