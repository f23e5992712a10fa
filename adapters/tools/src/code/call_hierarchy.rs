//! The `lsp_call_hierarchy` tool, which lists the callers or the callees of a function.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::text;
use crush_ports::code::{CodeIntel, Relation};
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::locator::Locator;
use super::symbol_name::SymbolName;
use super::tool::{CodeCall, report_or_none};
use crate::call;

const MAX_NAME_LENGTH: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    symbol: String,
    #[schemars(extend("enum" = ["incoming", "outgoing"]))]
    direction: String,
    /// A file or folder in which the symbol appears
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    path: Option<PathBuf>,
    /// Where it appears, if several share its name
    line: Option<usize>,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        call::spec::<Self>("lsp_call_hierarchy", "read", "List what calls a function, or what it calls.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let relation = match self.direction.to_lowercase().as_str() {
            "incoming" => Relation::Callers,
            "outgoing" => Relation::Callees,
            _ => return Err("The direction must be incoming or outgoing.".into()),
        };
        let locator = Locator::new(SymbolName::new(&self.symbol), intel, context);
        let mut report = String::new();
        for (location, name) in locator.find_related(target, self.line, relation).await? {
            let name = text::one_line(&name, MAX_NAME_LENGTH);
            let _ = writeln!(report, "{name} {}", location.show(&context.settings.cwd));
        }
        Ok(ToolOutput::new(report_or_none(&report), Value::Null))
    }
}
