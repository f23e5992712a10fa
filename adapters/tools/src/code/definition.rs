//! The `lsp_definition` tool, which shows the lines around a symbol's definition.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::code::Location;
use crush_ports::code::{CodeIntel, Relation};
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::locator::Locator;
use super::source::lines_if_in_workspace;
use super::symbol_name::SymbolName;
use super::tool::{CodeCall, report_or_none};
use crate::call;

/// How many lines are shown on each side of a definition.
const CONTEXT_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 500;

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
        call::spec::<Self>("lsp_definition", "read", "Show where a symbol is defined.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let locator = Locator::new(SymbolName::new(&self.symbol), intel, context);
        let mut report = String::new();
        let mut metadata = Value::Null;
        for (location, _) in locator.find_related(target, self.line, Relation::Definition).await? {
            let content = lines_around(&location, &context.settings);
            let _ = writeln!(report, "{}\n{content}", location.show(&context.settings.cwd));
            // The metadata has room for only the first definition.
            if metadata.is_null() {
                let file_path = location.path.to_string_lossy();
                metadata = json!({"file_path": file_path, "line": location.line, "content": content});
            }
        }
        Ok(ToolOutput::new(report_or_none(&report), metadata))
    }
}

fn lines_around(location: &Location, settings: &Settings) -> String {
    let mut content = String::new();
    for (index, line) in lines_if_in_workspace(&location.path, settings).iter().enumerate() {
        if index.abs_diff(location.line) <= CONTEXT_LINES {
            let _ = writeln!(content, "{}|{}", index + 1, text::head(line, MAX_LINE_BYTES));
        }
    }
    content
}
