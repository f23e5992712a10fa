//! The `lsp_references` tool, which lists the uses of a symbol, grouped by file.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::code::Location;
use crush_ports::code::CodeIntel;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::locator::{Locator, MAX_LISTED};
use super::source::{is_denied, lines_if_in_workspace};
use super::symbol_name::SymbolName;
use super::tool::CodeCall;
use crate::{call, paths};

const MAX_LINE_BYTES: usize = 160;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    symbol: String,
    /// A file or folder in which the symbol appears
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    path: Option<PathBuf>,
    /// Where it appears, if several share its name
    line: Option<usize>,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        call::spec::<Self>("lsp_references", "read", "List every use of a symbol.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let name = SymbolName::new(&self.symbol);
        let mut report = String::new();
        for symbol in Locator::new(name, intel, context).find(target, self.line).await? {
            let mut references = symbol.references;
            references.retain(|reference| !is_denied(reference, &context.settings));
            let _ = writeln!(report, "References to {}: {}", name.word(), references.len());
            references.truncate(MAX_LISTED);
            for in_file in references.chunk_by(|a, b| a.path == b.path) {
                append_file(&mut report, in_file, &context.settings);
            }
        }
        Ok(ToolOutput::new(report.trim_end(), Value::Null))
    }
}

/// Appends the name of a file and the line of each reference. There must be at least one, and all in that file.
fn append_file(report: &mut String, references: &[Location], settings: &Settings) {
    let path = &references[0].path;
    let lines = lines_if_in_workspace(path, settings);
    let _ = writeln!(report, "{}:", paths::display(path, settings));
    for Location { line, column, .. } in references {
        let content = lines.get(*line).map_or("", |content| text::head(content.trim(), MAX_LINE_BYTES));
        let _ = writeln!(report, "  {}:{} {content}", line + 1, column + 1);
    }
}
