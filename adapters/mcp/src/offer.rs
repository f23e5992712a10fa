//! Combines the listings of all servers into what the engine is offered: tools, prompts, resources and instructions.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::permission::Rules;
use crush_domain::text;
use crush_domain::tool::mcp;
use crush_ports::mcp::{McpOffer, McpTool};
use crush_ports::tool::Tool;

use crate::resource_tools::{ListResourcesTool, ReadResourceTool};
use crate::server::Server;
use crate::tools::{self, ServerTool};

/// Builds the offer. A tool that `rules` disable is left out, and every other gets a name that no earlier tool has.
pub(crate) fn build(servers: &[Arc<Server>], rules: &Rules) -> McpOffer {
    let mut offer = McpOffer::default();
    let mut taken_names = HashSet::new();
    let mut servers_with_resources = Vec::new();
    for server in servers {
        let listing = server.listing();
        for listed in &listing.tools {
            if rules.disabling(&mcp::full_name(server.name(), &listed.name), tools::ACTION).is_some() {
                continue;
            }
            let alias = mcp::alias(server.name(), &listed.name, |name| taken_names.contains(name));
            if taken_names.contains(&alias) {
                continue;
            }
            taken_names.insert(alias.clone());
            offer.tools.push(offered_tool(server.name(), ServerTool::new(server.clone(), listed, alias)));
            offer.tool_bytes += listed.bytes;
        }
        offer.prompts.extend_from_slice(&listing.prompts);
        offer.resources.extend_from_slice(&listing.resources);
        if listing.has_resources {
            servers_with_resources.push(server.clone());
        }
        if !listing.instructions.is_empty() {
            offer.instructions.push_str(&instructions_block(server.name(), &listing.instructions));
        }
    }
    if !servers_with_resources.is_empty() {
        // These two tools belong to no one server.
        offer.tools.push(offered_tool("", ListResourcesTool::new(servers_with_resources.clone())));
        offer.tools.push(offered_tool("", ReadResourceTool::new(servers_with_resources)));
    }
    offer
}

fn offered_tool(server_name: &str, tool: impl Tool + 'static) -> McpTool {
    McpTool { server: server_name.into(), spec: tool.spec(), tool: Arc::new(tool) }
}

/// Wraps a server's instructions for the system prompt, so that they cannot close their own tag.
fn instructions_block(server_name: &str, instructions: &str) -> String {
    let name = text::attribute(server_name);
    let escaped = instructions.replace("</mcp-", "<\\/mcp-");
    format!("\n\n<mcp-instructions server=\"{name}\">\n{escaped}\n</mcp-instructions>")
}
