//! `crush config` prints the current settings, and where each came from.

use crush_domain::failure::Failure;
use serde_json::{Value, json};

use crate::args::{GlobalArgs, JsonFlag};
use crate::output::{self, Status};
use crate::wiring;

/// The origins are aligned after the longest setting up to this width, so that one long value does not push them all.
const MAX_ALIGNED_WIDTH: usize = 60;

pub(crate) async fn main(global: &GlobalArgs, format: JsonFlag) -> Result<Status, Failure> {
    let config = wiring::config::load_trusted(global).await?;
    output::warn_all(&config.warnings());
    let settings = config.settings_store().effective();
    if format.json {
        let entries: Value = settings
            .iter()
            .map(|setting| json!({"key": setting.key, "value": setting.value, "origin": setting.origin}))
            .collect();
        return output::json(&json!({"settings": entries})).await;
    }
    let assignments: Vec<_> = settings.iter().map(|setting| format!("{} = {}", setting.key, setting.value)).collect();
    let widths = assignments.iter().map(|assignment| assignment.chars().count());
    let width = widths.filter(|&width| width <= MAX_ALIGNED_WIDTH).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (assignment, setting) in assignments.iter().zip(&settings) {
        lines.push(format!("{assignment:<width$}  # {}", setting.origin));
    }
    output::page(&output::lines(lines)).await
}
