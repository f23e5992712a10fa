//! The steps that all `lsp_*` tools share: checking the arguments, resolving the path, and stopping on a cancel.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_ports::code::CodeIntel;
use crush_ports::protocol::Preview;
use crush_ports::tool::{INVALID_ARGUMENTS, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::paths;

/// The arguments of one `lsp_*` tool. [`code_tool`] turns such a type into a [`Tool`].
#[async_trait]
pub(super) trait CodeCall: DeserializeOwned + Send + Sync + 'static {
    fn spec() -> ToolSpec;

    /// Runs the call. `target` is the file or folder that it names, or else the workspace, and it exists.
    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError>;
}

/// Makes the tool whose arguments are a `C`.
pub(super) fn code_tool<C: CodeCall>(intel: &Arc<dyn CodeIntel>) -> Arc<dyn Tool> {
    Arc::new(CodeTool::<C> { spec: C::spec(), intel: Arc::clone(intel), call: PhantomData })
}

/// Returns a report without its last line break, or a sentence that says that it is empty.
pub(super) fn report_or_none(report: &str) -> &str {
    if report.is_empty() { "There are none." } else { report.trim_end() }
}

struct CodeTool<C> {
    spec: ToolSpec,
    intel: Arc<dyn CodeIntel>,
    call: PhantomData<C>,
}

/// The path that a call names. Each tool's schema has one of these two fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    path: PathBuf,
    file_path: PathBuf,
}

impl Target {
    fn path(&self) -> &Path {
        if self.path.as_os_str().is_empty() { &self.file_path } else { &self.path }
    }
}

impl<C: CodeCall> Tool for CodeTool<C> {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        check_required(&input, &self.spec.parameters)?;
        let call: C = arguments(input.clone())?;
        let target: Target = arguments(input)?;
        let (target, _) = paths::resolve_typed(target.path(), &context.settings)?;
        Ok(Box::new(PlannedCall { call, target, intel: Arc::clone(&self.intel) }))
    }
}

/// Fails if a required argument is absent or blank. All of them are strings.
fn check_required(input: &Value, schema: &Value) -> Result<(), ToolError> {
    let Some(required) = schema["required"].as_array() else { return Ok(()) };
    for name in required.iter().filter_map(Value::as_str) {
        if input[name].as_str().is_none_or(|text| text.trim().is_empty()) {
            return Err(format!("{INVALID_ARGUMENTS}: {name} is missing.").into());
        }
    }
    Ok(())
}

/// A call whose path has been resolved, and which waits for permission to run.
struct PlannedCall<C> {
    call: C,
    target: ResolvedPath,
    intel: Arc<dyn CodeIntel>,
}

#[async_trait]
impl<C: CodeCall> Invocation for PlannedCall<C> {
    /// A tool that writes asks for that permission later, once the server has said which files will change.
    fn access(&self) -> Access {
        Access::Read(self.target.clone())
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Read { path: self.target.real.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if let Err(error) = self.target.real.metadata() {
            return Err(paths::read_error("view", &self.target.real, &error, &context.settings));
        }
        let running = self.call.run(&self.target, &self.intel, context);
        match context.cancel.run_until_cancelled(running).await {
            Some(result) => result,
            None => Err("Cancelled by the user. No file has changed.".into()),
        }
    }
}
