//! `crush mcp` lists the configured MCP servers, and signs in to them and out of them.

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_mcp::Mcp;
use crush_ports::mcp::{McpOffer, McpServers};
use crush_ports::servers::{ServerState, ServerView};
use serde_json::{Value, json};

use super::account;
use crate::args::{GlobalArgs, JsonFlag, McpAction};
use crate::output::{self, Status};
use crate::wiring;

pub(crate) async fn main(global: &GlobalArgs, action: McpAction) -> Result<Status, Failure> {
    let config = wiring::config::load_trusted(global).await?;
    output::warn_all(&config.warnings());
    let mcp = Mcp::new(config.server_setup());
    let message = execute(&mcp, action, &config).await;
    // The servers are stopped even if the action has failed.
    mcp.shut_down().await;
    output::print(&message?)?;
    Ok(Status::Done)
}

/// Does the action, and returns the message to print.
async fn execute(mcp: &Mcp, action: McpAction, config: &Config) -> Result<String, Failure> {
    match action {
        McpAction::List(format) => {
            mcp.ready().await;
            Ok(list(&mcp.servers(), &mcp.offer(), format))
        }
        McpAction::Login { name } => {
            mcp.sign_in(&name, &account::sign_in_callback(config)).await?;
            Ok(format!("{name} is connected."))
        }
        McpAction::Logout { name } => {
            let had_token = mcp.sign_out(&name).await?;
            if had_token {
                Ok(format!("You are signed out of {name}."))
            } else {
                Ok(format!("You were not signed in to {name}."))
            }
        }
    }
}

fn list(servers: &[ServerView], offer: &McpOffer, format: JsonFlag) -> String {
    if format.json {
        let entries: Value = servers.iter().map(|server| to_json(server, offer)).collect();
        return output::json_line(&entries).trim_end().to_owned();
    }
    if servers.is_empty() {
        return "No MCP server is configured.".into();
    }
    let entries: Vec<_> = servers.iter().map(|server| describe(server, offer)).collect();
    entries.join("\n")
}

fn tool_names<'a>(server: &ServerView, offer: &'a McpOffer) -> Vec<&'a str> {
    offer.tools.iter().filter(|tool| tool.server == server.name).map(|tool| &*tool.spec.name).collect()
}

fn to_json(server: &ServerView, offer: &McpOffer) -> Value {
    let (state, error) = match &server.state {
        ServerState::Failed(cause) => ("error".to_owned(), Some(cause)),
        state => (state.to_string(), None),
    };
    json!({
        "name": server.name,
        "state": state,
        "error": error,
        "tools": tool_names(server, offer),
        "prompts": server.prompts,
        "resources": server.resources,
    })
}

/// One line for the server's state, and one for each of its tools.
fn describe(server: &ServerView, offer: &McpOffer) -> String {
    let ServerView { name, state, tools, prompts, resources, .. } = server;
    let mut text = format!("{name}: {state}");
    match state {
        ServerState::Ready => text += &format!(" ({tools} tools, {prompts} prompts, {resources} resources)"),
        ServerState::NeedsSignIn => text += &format!("; run `crush mcp login {name}`"),
        _ => {}
    }
    for tool in tool_names(server, offer) {
        text += &format!("\n  {tool}");
    }
    text
}
