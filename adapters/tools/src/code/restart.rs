//! The `lsp_restart` tool, which restarts one language server or all of them.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_ports::code::CodeIntel;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tool::CodeCall;
use crate::call;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[serde(default)]
    name: String,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        let spec = call::spec::<Self>("lsp_restart", "read", "Restart one language server, or all.");
        // A restart writes no file, but other calls must not run during it.
        ToolSpec { read_only: false, ..spec }
    }

    async fn run(
        &self,
        _: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        _: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let name = match self.name.as_str() {
            "" | "all" => None,
            name => Some(name.to_owned()),
        };
        let restarted = intel.restart(name).await?.join(", ");
        if restarted.is_empty() {
            return Err("No such language server has been started.".into());
        }
        Ok(ToolOutput::new(format!("Restarted {restarted}."), Value::Null))
    }
}
