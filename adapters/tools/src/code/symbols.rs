//! The `lsp_symbols` tool, which shows the outline of a file.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::text;
use crush_ports::code::CodeIntel;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tool::{CodeCall, report_or_none};
use crate::call;

const MAX_NAME_LENGTH: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    file_path: PathBuf,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        call::spec::<Self>("lsp_symbols", "read", "Outline a file's symbols.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        _: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let mut report = String::new();
        for symbol in intel.symbols(&target.real).await? {
            let indent = "  ".repeat(symbol.depth);
            let name = text::one_line(&symbol.name, MAX_NAME_LENGTH);
            let _ = writeln!(report, "{indent}{} {name} {}-{}", symbol.kind, symbol.lines.start + 1, symbol.lines.end);
        }
        Ok(ToolOutput::new(report_or_none(&report), Value::Null))
    }
}
