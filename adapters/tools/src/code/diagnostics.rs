//! The `lsp_diagnostics` tool, which lists the errors and warnings that language servers report.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::{self, FileCheck};
use crush_ports::code::CodeIntel;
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
        let settings = &context.settings;
        let mut checks = intel.check(&files).await;
        checks.retain(|check| !settings.rules.hides("view", &check.path, &settings.cwd));
        let mut diagnostics = intel.diagnostics();
        diagnostics.retain(|diagnostic| !is_denied(&diagnostic.location, settings));
        let problems = code::report(diagnostics, &files, &settings.cwd);
        let has_problems = !problems.is_empty();
        let mut report = code::with_caveats(problems, &checks, &settings.cwd);
        if report.is_empty() {
            report = explain_empty_report(&files, &checks).to_owned();
        }
        if !has_problems {
            for server in intel.servers() {
                let _ = write!(report, "\n{}: {}", server.name, server.state);
            }
        }
        Ok(ToolOutput::new(report, Value::Null))
    }
}

/// Says whether the code is clean or merely unchecked.
fn explain_empty_report(files: &[PathBuf], checks: &[FileCheck]) -> &'static str {
    if checks.is_empty() {
        "No language server has looked at that."
    } else if files.is_empty() {
        "No problems are known. A file that has not been read may not have been checked."
    } else {
        "No problems were found."
    }
}
