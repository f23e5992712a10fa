//! The `lsp_diagnostics` tool, which lists the errors and warnings that language servers report.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code;
use crush_ports::code::CodeIntel;
use crush_ports::servers::ServerState;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::source::is_denied;
use super::tool::CodeCall;
use crate::call;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    file_path: Option<PathBuf>,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        call::spec::<Self>("lsp_diagnostics", "read", "List the errors and warnings of a file, or of the project.")
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        // An empty list stands for the whole project.
        let files = if target.real.is_file() { vec![target.real.clone()] } else { Vec::new() };
        intel.check(&files).await;
        let mut diagnostics = intel.diagnostics();
        diagnostics.retain(|diagnostic| !is_denied(&diagnostic.location, &context.settings));
        let mut report = code::report(diagnostics, &files, &context.settings.cwd);
        if report.is_empty() {
            report = explain_empty_report(&files, intel.as_ref());
        }
        Ok(ToolOutput::new(report, Value::Null))
    }
}

/// Says whether the code is clean or merely unchecked, and lists the state of each server.
fn explain_empty_report(files: &[PathBuf], intel: &dyn CodeIntel) -> String {
    let servers = intel.servers();
    let is_served = files.iter().all(|file| intel.serves(file));
    let is_running = servers.iter().any(|server| server.state == ServerState::Ready);
    let summary = if !is_running || !is_served {
        "No language server has looked at that."
    } else if files.is_empty() {
        "No problems are known. A file that has not been read may not have been checked."
    } else {
        "No problems were found."
    };
    let mut report = summary.to_owned();
    for server in &servers {
        let _ = write!(report, "\n{}: {}", server.name, server.state);
    }
    report
}
