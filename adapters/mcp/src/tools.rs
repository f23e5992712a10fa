//! Servers' tools, and the two that reach their resources.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::json::{items, str_of};
use crush_domain::permission::{Access, Rules};
use crush_domain::text;
use crush_domain::tool::mcp;
use crush_ports::mcp::{McpOffer, McpTool};
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::content;
use crate::server::Server;

const ACTION: &str = "execute";

pub(crate) fn offer(servers: &[Arc<Server>], rules: &Rules) -> McpOffer {
    let (mut offer, mut taken, mut with_resources) = (McpOffer::default(), HashSet::new(), Vec::new());
    for server in servers {
        let listing = server.status.borrow().listing.clone();
        let is_denied = |tool: &str| rules.disabling(&mcp::full_name(&server.name, tool), ACTION).is_some();
        for listed in listing.tools.iter().filter(|tool| !is_denied(&tool.name)) {
            let name = mcp::alias(&server.name, &listed.name, |name| taken.contains(name));
            if !taken.insert(name.clone()) {
                continue;
            }
            let (description, parameters) = (listed.description.clone(), listed.schema.clone());
            let spec = ToolSpec { name, description, parameters, action: ACTION, read_only: false };
            let tool = Arc::new(Remote { server: server.clone(), name: listed.name.clone(), spec: spec.clone() });
            offer.tools.push(McpTool { server: server.name.clone(), spec, tool });
            offer.tool_bytes += listed.bytes;
        }
        offer.prompts.extend_from_slice(&listing.prompts);
        offer.resources.extend_from_slice(&listing.resources);
        with_resources.extend(listing.has_resources.then(|| server.clone()));
        if !listing.instructions.is_empty() {
            let (name, said) = (text::attribute(&server.name), listing.instructions.replace("</mcp-", "<\\/mcp-"));
            let _ = write!(offer.instructions, "\n\n<mcp-instructions server=\"{name}\">\n{said}\n</mcp-instructions>");
        }
    }
    for reads in [false, true].into_iter().filter(|_| !with_resources.is_empty()) {
        let tool = Arc::new(Resources { servers: with_resources.clone(), reads });
        offer.tools.push(McpTool { server: String::new(), spec: tool.spec(), tool });
    }
    offer
}

struct Remote {
    server: Arc<Server>,
    name: String,
    spec: ToolSpec,
}

impl Tool for Remote {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let (server, rule_name) = (self.server.clone(), mcp::full_name(&self.server.name, &self.name));
        Ok(Box::new(Request { server, rule_name, kind: Kind::Call(self.name.clone(), input) }))
    }
}

struct Resources {
    servers: Vec<Arc<Server>>,
    reads: bool,
}

impl Resources {
    fn names(&self) -> Vec<&str> {
        self.servers.iter().map(|server| &*server.name).collect()
    }
}

impl Tool for Resources {
    fn spec(&self) -> ToolSpec {
        let mut parameters =
            json!({"type": "object", "properties": {"mcp_name": {"type": "string", "enum": self.names()}}});
        let (name, description, action, required) = if self.reads {
            parameters["properties"]["uri"] = json!({"type": "string"});
            ("read_mcp_resource", "Read one of an MCP server's resources.", "read", &["mcp_name", "uri"][..])
        } else {
            ("list_mcp_resources", "List an MCP server's resources.", "list", &["mcp_name"][..])
        };
        parameters["required"] = required.into();
        ToolSpec { name: name.into(), description: description.into(), parameters, action, read_only: true }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        #[derive(Deserialize)]
        struct Named {
            mcp_name: String,
            uri: Option<String>,
        }
        let Named { mcp_name, uri } = arguments(input)?;
        let server = self.servers.iter().find(|server| server.name == mcp_name).cloned();
        let server = server.ok_or_else(|| format!("The servers with resources are: {}.", self.names().join(", ")))?;
        let kind = if self.reads { Kind::Read(uri.ok_or("Give the resource's uri.")?) } else { Kind::List };
        Ok(Box::new(Request { server, rule_name: self.spec().name, kind }))
    }
}

struct Request {
    server: Arc<Server>,
    rule_name: String,
    kind: Kind,
}

enum Kind {
    Call(String, Value),
    List,
    Read(String),
}

#[async_trait]
impl Invocation for Request {
    fn access(&self) -> Access {
        Access::Mcp(self.rule_name.clone())
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let (what, detail) = match &self.kind {
            Kind::Call(name, input) => (&**name, format!("{input:#}")),
            Kind::List => ("its list of resources", String::new()),
            Kind::Read(uri) => (&**uri, String::new()),
        };
        Ok(Preview::Request { subject: format!("{}: {what}", self.server.name), detail })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let call = |method, params| self.server.call(method, params, Some(context));
        match &self.kind {
            Kind::Call(name, input) => {
                let answer = call("tools/call", json!({"name": name, "arguments": input})).await?;
                content::result(&answer, context.images).map_err(|error| self.server.redact(&error.0).into())
            }
            Kind::Read(uri) => {
                Ok(content::output(&call("resources/read", json!({"uri": uri})).await?["contents"], context.images))
            }
            Kind::List => {
                let listing = self.server.status.borrow().listing.clone();
                let mut lines: Vec<_> =
                    listing.resources.iter().map(|it| format!("{} ({})", it.uri, it.name)).collect();
                let templates = call("resources/templates/list", json!({})).await.unwrap_or_default();
                let template =
                    |it: &Value| format!("{} (template: {})", str_of(&it["uriTemplate"]), str_of(&it["name"]));
                lines.extend(items(&templates["resourceTemplates"]).map(template));
                Ok(ToolOutput::new(
                    if lines.is_empty() { "It has none.".into() } else { lines.join("\n") },
                    Value::Null,
                ))
            }
        }
    }
}
