//! The `lsp_rename` tool, which renames a symbol in every file that uses it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_ports::code::CodeIntel;
use crush_ports::protocol::Preview;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::changes::approve_and_write;
use super::locator::Locator;
use super::symbol_name::SymbolName;
use super::tool::CodeCall;
use crate::{call, paths};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    symbol: String,
    new_name: String,
    /// A file or folder in which the symbol appears
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    path: Option<PathBuf>,
    /// Where it appears, if several share its name
    line: Option<usize>,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        call::spec::<Self>("lsp_rename", "write", "Rename a symbol in every file that uses it.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let settings = &context.settings;
        let old_name = SymbolName::new(&self.symbol);
        let new_name = self.new_name.trim();
        let locator = Locator::new(old_name, intel, context);

        // Without a project file, a server knows only the files that it has been shown.
        intel.check(&locator.files_with_the_name().await?).await;
        let found = locator.find(target, self.line).await?;
        let [symbol] = found.as_slice() else {
            let locations: Vec<_> = found.iter().map(|symbol| symbol.location.show(&settings.cwd)).collect();
            let locations = locations.join(", ");
            return Err(format!("Several symbols have that name: {locations}. Give the path and line of one.").into());
        };

        let mut changes = intel.rename(&symbol.location, new_name).await?;
        changes.retain(|change| change.before != change.after);
        if changes.is_empty() {
            return Err("The language server found nothing to change.".into());
        }
        let outputs = approve_and_write(&changes, Preview::Changes { files: changes.clone() }, context).await?;

        let mut text = format!("Renamed {} to {new_name} in:", old_name.word());
        let mut files = Vec::new();
        let mut effects = Vec::new();
        for (change, output) in changes.iter().zip(outputs) {
            let name = paths::display(&change.path, settings);
            text.push('\n');
            text.push_str(&name);
            files.push(json!({
                "file_path": name,
                "additions": output.metadata["additions"],
                "removals": output.metadata["removals"],
            }));
            effects.extend(output.effects);
        }
        let remaining = locator.files_with_the_name().await.unwrap_or_default();
        if !remaining.is_empty() {
            let names: Vec<_> = remaining.iter().map(|path| paths::display(path, settings)).collect();
            text += &format!("\nThe old name is still in these, perhaps for something else: {}", names.join(", "));
        }
        Ok(ToolOutput { effects, ..ToolOutput::new(text, json!({"files": files})) })
    }
}
