//! `crush config`: the settings in force, and where each came from.

use crush_domain::failure::Failure;
use serde_json::json;

use super::{Format, output};
use crate::args::Global;
use crate::console;
use crate::status::Status;

/// A longer setting does not push every origin to the right.
const MAX_ALIGNED: usize = 60;

pub(crate) async fn main(global: &Global, format: Format) -> Result<Status, Failure> {
    let config = super::trusted_config(global).await?;
    config.warnings().iter().for_each(|warning| console::note(&format!("warning: {warning}")));
    let settings = config.settings_store().effective();
    if format.json {
        let settings = settings.iter().map(|s| json!({"key": s.key, "value": s.value, "origin": s.origin}));
        return output::json(&json!({"settings": settings.collect::<Vec<_>>()})).await;
    }
    let rows: Vec<_> = settings.iter().map(|s| (format!("{} = {}", s.key, s.value), &s.origin)).collect();
    let widths = rows.iter().map(|(setting, _)| setting.chars().count());
    let width = widths.filter(|&width| width <= MAX_ALIGNED).max().unwrap_or(0);
    output::page(&output::lines(rows.iter().map(|(setting, origin)| format!("{setting:<width$}  # {origin}")))).await
}
