//! The two tools with which a model lists and reads the resources of any server.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::content;
use crate::server::Server;

const LIST_TOOL: &str = "list_mcp_resources";
const READ_TOOL: &str = "read_mcp_resource";

/// The arguments of either tool.
#[derive(Deserialize)]
struct Arguments {
    mcp_name: String,
    uri: Option<String>,
}

/// The servers that have resources, of which the model names one.
struct ResourceServers(Vec<Arc<Server>>);

impl ResourceServers {
    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|server| server.name()).collect()
    }

    fn find(&self, name: &str) -> Result<Arc<Server>, String> {
        match self.0.iter().find(|server| server.name() == name) {
            Some(server) => Ok(server.clone()),
            None => Err(format!("The servers with resources are: {}.", self.names().join(", "))),
        }
    }
}

/// The `list_mcp_resources` tool.
pub(crate) struct ListResourcesTool {
    servers: ResourceServers,
}

impl ListResourcesTool {
    pub(crate) fn new(servers: Vec<Arc<Server>>) -> Self {
        Self { servers: ResourceServers(servers) }
    }
}

impl Tool for ListResourcesTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: LIST_TOOL.into(),
            description: "List an MCP server's resources.".into(),
            parameters: json!({
                "type": "object",
                "properties": {"mcp_name": {"type": "string", "enum": self.servers.names()}},
                "required": ["mcp_name"],
            }),
            action: "list",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { mcp_name, .. } = arguments(input)?;
        Ok(Box::new(ListResources { server: self.servers.find(&mcp_name)? }))
    }
}

struct ListResources {
    server: Arc<Server>,
}

#[async_trait]
impl Invocation for ListResources {
    fn access(&self) -> Access {
        Access::Mcp(LIST_TOOL.into())
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let subject = format!("{}: its list of resources", self.server.name());
        Ok(Preview::Request { subject, detail: String::new() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut lines = Vec::new();
        for resource in &self.server.listing().resources {
            lines.push(format!("{} ({})", resource.uri, resource.name));
        }
        // A failure here is ignored, because many servers do not know the request for templates.
        for template in self.server.resource_templates(context).await.unwrap_or_default() {
            lines.push(format!("{} (template: {})", template.uri_template, template.name));
        }
        let text = if lines.is_empty() { "It has none.".into() } else { lines.join("\n") };
        Ok(ToolOutput::new(text, Value::Null))
    }
}

/// The `read_mcp_resource` tool.
pub(crate) struct ReadResourceTool {
    servers: ResourceServers,
}

impl ReadResourceTool {
    pub(crate) fn new(servers: Vec<Arc<Server>>) -> Self {
        Self { servers: ResourceServers(servers) }
    }
}

impl Tool for ReadResourceTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: READ_TOOL.into(),
            description: "Read one of an MCP server's resources.".into(),
            parameters: json!({
                "type": "object",
                "properties": {"mcp_name": {"type": "string", "enum": self.servers.names()}, "uri": {"type": "string"}},
                "required": ["mcp_name", "uri"],
            }),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { mcp_name, uri } = arguments(input)?;
        let server = self.servers.find(&mcp_name)?;
        let uri = uri.ok_or("Give the resource's uri.")?;
        Ok(Box::new(ReadResource { server, uri }))
    }
}

struct ReadResource {
    server: Arc<Server>,
    uri: String,
}

#[async_trait]
impl Invocation for ReadResource {
    fn access(&self) -> Access {
        Access::Mcp(READ_TOOL.into())
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: format!("{}: {}", self.server.name(), self.uri), detail: String::new() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let contents = self.server.read_resource(&self.uri, Some(context)).await?;
        let takes_images = context.images;
        Ok(content::in_background(move || content::tool_output(contents, takes_images)).await?)
    }
}
