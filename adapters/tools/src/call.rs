//! The steps shared by tools that touch one path. The path is resolved when the call is planned, so that the
//! engine can judge it, and the work later runs on the blocking pool.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::paths;

/// The arguments of a tool that touches one path. [`path_tool`] turns such a type into a [`Tool`].
pub(crate) trait PathCall: DeserializeOwned + Send + Sync + 'static {
    fn spec() -> ToolSpec;

    /// Returns the file or folder that the call touches, as the model named it.
    fn path(&self) -> Result<PathBuf, ToolError>;

    /// Returns the result of a call that names nothing on disk, and so needs no permission.
    fn built_in(&self, _context: &ToolContext) -> Option<Result<ToolOutput, ToolError>> {
        None
    }

    fn preview(&self, target: &ResolvedPath, _context: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Read { path: target.real.clone() })
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

/// Describes a tool whose arguments are an `A`. The tool counts as read-only unless its action is `write`.
pub(crate) fn spec<A: JsonSchema>(name: &str, action: &'static str, description: &str) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: parameters_of::<A>(),
        action,
        read_only: action != "write",
    }
}

/// Runs disk work on the blocking pool, because a single thread runs all of the async work.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => Err(format!("The tool failed: {error}").into()),
    }
}

/// Makes the tool whose arguments are a `C`.
pub(crate) fn path_tool<C: PathCall>() -> Arc<dyn Tool> {
    path_tool_with(|call: C| call)
}

/// Makes a tool whose calls need more than the model's arguments. `complete` adds that to each call.
pub(crate) fn path_tool_with<C: PathCall>(complete: impl Fn(C) -> C + Send + Sync + 'static) -> Arc<dyn Tool> {
    Arc::new(PathTool { spec: C::spec(), complete: Box::new(complete) })
}

struct PathTool<C> {
    spec: ToolSpec,
    complete: Box<dyn Fn(C) -> C + Send + Sync>,
}

impl<C: PathCall> Tool for PathTool<C> {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let call: C = arguments(input)?;
        if let Some(output) = call.built_in(context) {
            return Ok(Box::new(AnsweredCall(output?)));
        }
        let (target, note) = paths::resolve_typed(&call.path()?, &context.settings)?;
        let call = Arc::new((self.complete)(call));
        Ok(Box::new(PlannedCall { call, target, note, read_only: self.spec.read_only }))
    }
}

/// A call whose output was already known when it was planned.
struct AnsweredCall(ToolOutput);

#[async_trait]
impl Invocation for AnsweredCall {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, _context: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(self.0)
    }
}

/// A call whose path has been resolved, and which waits for permission to run.
struct PlannedCall<C> {
    call: Arc<C>,
    target: ResolvedPath,
    /// What the model must be told if the target is not spelled as it typed it.
    note: Option<String>,
    read_only: bool,
}

/// Either [`PathCall::preview`] or [`PathCall::run`].
type Work<C, T> = fn(&C, &ResolvedPath, &ToolContext) -> Result<T, ToolError>;

impl<C: PathCall> PlannedCall<C> {
    /// Does the work on the blocking pool, provided that the path still leads where it did when it was judged.
    async fn perform<T: Send + 'static>(&self, work: Work<C, T>, context: &ToolContext) -> Result<T, ToolError> {
        let call = Arc::clone(&self.call);
        let target = self.target.clone();
        let context = context.clone();
        run_blocking(move || {
            paths::check_unmoved(&target, &context.settings)?;
            work(&call, &target, &context)
        })
        .await
    }
}

#[async_trait]
impl<C: PathCall> Invocation for PlannedCall<C> {
    fn access(&self) -> Access {
        if self.read_only { Access::Read(self.target.clone()) } else { Access::Write(self.target.clone()) }
    }

    async fn preview(&self, context: &ToolContext) -> Result<Preview, ToolError> {
        self.perform(C::preview, context).await
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut output = self.perform(C::run, context).await?;
        if let Some(note) = &self.note {
            output.text.extend(["\n", note]);
        }
        Ok(output)
    }
}
