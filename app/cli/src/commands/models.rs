//! `crush models`.

use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;

use crush_ports::config::ModelCatalog;

use super::output;
use crate::args::Global;
use crate::status::Status;

pub(crate) async fn main(global: &Global, terms: Vec<String>) -> Result<Status, Failure> {
    let config = super::trusted_config(global).await?;
    config.model_catalog().discover_models().await;
    config.credential_store().wait_for_renewal().await;
    config.warnings().iter().for_each(|warning| crate::console::note(&format!("warning: {warning}")));
    let settings = config.settings();
    let is_unconfigured = |id: &str| settings.models.unavailable.contains_key(id);
    let unconfigured = config.model_catalog().unconfigured_providers();
    let term = terms.join(" ");
    let providers =
        matching(settings.models.providers.iter().cloned().chain(unconfigured).collect(), &term.to_lowercase());
    if providers.is_empty() {
        let filter = if term.is_empty() { term } else { format!(" matching \"{term}\"") };
        return Err(Failure::new(format!("no providers found{filter}")));
    }

    let mut lines = Vec::new();
    for Provider { id, models, .. } in &providers {
        if output::is_terminal() {
            lines.push(format!("{id}{}", if is_unconfigured(id) { " (not configured)" } else { "" }));
            let branch = |index| if index + 1 == models.len() { "└──" } else { "├──" };
            lines.extend(models.iter().enumerate().map(|(index, model)| format!("{} {}", branch(index), model.id)));
        } else {
            lines.extend(models.iter().map(|model| format!("{id}/{}", model.id)));
        }
    }
    output::page(&output::lines(lines)).await
}

fn matching(mut providers: Vec<Provider>, term: &str) -> Vec<Provider> {
    let matches = |id: &str, name: &str| id.to_lowercase().contains(term) || name.to_lowercase().contains(term);
    providers.retain_mut(|Provider { id, name, models, .. }| {
        models.retain(|model| matches(id, name) || matches(&model.id, &model.name));
        models.sort_by(|a, b| a.id.cmp(&b.id));
        !models.is_empty()
    });
    providers.sort_by(|a, b| a.id.cmp(&b.id));
    providers
}
