//! Presents one of a server's tools to the engine as a tool like any other.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::tool::mcp;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::content;
use crate::listing::ListedTool;
use crate::server::Server;

/// The action by which a permission rule can name any server's tool.
pub(crate) const ACTION: &str = "execute";

/// A tool that a server runs.
pub(crate) struct ServerTool {
    server: Arc<Server>,
    /// The name that the server knows the tool by. The model knows it by the one in `spec`.
    name: String,
    spec: ToolSpec,
}

impl ServerTool {
    pub(crate) fn new(server: Arc<Server>, listed: &ListedTool, alias: String) -> Self {
        let spec = ToolSpec {
            name: alias,
            description: listed.description.clone(),
            parameters: listed.schema.clone(),
            action: ACTION,
            read_only: false,
        };
        Self { server, name: listed.name.clone(), spec }
    }
}

impl Tool for ServerTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments = match input {
            Value::Object(fields) => fields,
            other => arguments(other)?,
        };
        Ok(Box::new(ToolCall { server: self.server.clone(), name: self.name.clone(), arguments }))
    }
}

struct ToolCall {
    server: Arc<Server>,
    name: String,
    arguments: JsonObject,
}

#[async_trait]
impl Invocation for ToolCall {
    fn access(&self) -> Access {
        Access::Mcp(mcp::full_name(self.server.name(), &self.name))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let subject = format!("{}: {}", self.server.name(), self.name);
        Ok(Preview::Request { subject, detail: format!("{:#}", json!(self.arguments)) })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { server, name, arguments } = *self;
        let result = server.call_tool(name, arguments, context).await?;
        let takes_images = context.images;
        let output = content::in_background(move || content::call_result(result, takes_images)).await?;
        output.map_err(|error| server.redact(&error.0).into())
    }
}
