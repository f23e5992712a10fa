//! What every call goes through: its path is resolved and judged, then its work blocks another thread.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::paths;

/// The arguments of one tool, which touches one path.
pub(crate) trait PathCall: DeserializeOwned + Send + Sync + 'static {
    fn spec() -> ToolSpec;

    /// The file or folder that is touched, as the model named it.
    fn path(&self) -> Result<PathBuf, ToolError>;

    /// The result of a call that names nothing on disk, and so needs no permission.
    fn built_in(&self, _context: &ToolContext) -> Option<Result<ToolOutput, ToolError>> {
        None
    }

    fn preview(&self, place: &ResolvedPath, _context: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Read { path: place.real.clone() })
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

/// Describes a tool. Only one whose action is `write` changes anything.
pub(crate) fn spec(name: &str, action: &'static str, description: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: description.into(), parameters, action, read_only: action != "write" }
}

pub(crate) fn object(properties: Value, required: &[&str]) -> Value {
    let mut schema = serde_json::json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

pub(crate) fn path_tool<C: PathCall>() -> Arc<dyn Tool> {
    Arc::new(PathTool::<C>(PhantomData))
}

struct PathTool<C>(PhantomData<C>);

impl<C: PathCall> Tool for PathTool<C> {
    fn spec(&self) -> ToolSpec {
        C::spec()
    }

    fn plan(&self, mut input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let spec = C::spec();
        crate::arguments::repair(&mut input, &spec.parameters);
        let call: C = arguments(input)?;
        if let Some(output) = call.built_in(context) {
            return Ok(Box::new(Ready(output?)));
        }
        let place = paths::resolve(&call.path()?, &context.settings)?;
        Ok(Box::new(Planned { call: Arc::new(call), place, read_only: spec.read_only }))
    }
}

struct Ready(ToolOutput);

#[async_trait]
impl Invocation for Ready {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, _context: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(self.0)
    }
}

struct Planned<C> {
    call: Arc<C>,
    place: ResolvedPath,
    read_only: bool,
}

type Work<C, T> = fn(&C, &ResolvedPath, &ToolContext) -> Result<T, ToolError>;

impl<C: PathCall> Planned<C> {
    async fn perform<T: Send + 'static>(&self, work: Work<C, T>, context: &ToolContext) -> Result<T, ToolError> {
        let (call, place, context) = (Arc::clone(&self.call), self.place.clone(), context.clone());
        let checked = move || check_unmoved(&place, &context).and_then(|()| work(&call, &place, &context));
        tokio::task::spawn_blocking(checked).await.map_err(|error| format!("The tool failed: {error}"))?
    }
}

#[async_trait]
impl<C: PathCall> Invocation for Planned<C> {
    fn access(&self) -> Access {
        if self.read_only { Access::Read(self.place.clone()) } else { Access::Write(self.place.clone()) }
    }

    async fn preview(&self, context: &ToolContext) -> Result<Preview, ToolError> {
        self.perform(C::preview, context).await
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.perform(C::run, context).await
    }
}

pub(crate) fn check_unmoved(place: &ResolvedPath, context: &ToolContext) -> Result<(), ToolError> {
    if paths::resolve(&place.named, &context.settings)? == *place {
        return Ok(());
    }
    let path = paths::display(&place.named, &context.settings);
    Err(format!("{path} now leads elsewhere than when the call was checked. Call again.").into())
}
