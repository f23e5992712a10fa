//! `crush mcp`.

use crush_domain::failure::Failure;
use crush_mcp::Mcp;
use crush_ports::mcp::McpServers;
use crush_ports::servers::{ServerState, ServerView};
use serde_json::{Value, json};

use crate::args::Global;
use crate::commands::{Format, output, trusted_config};
use crate::status::Status;
use crate::{account, console};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    /// Connect to each server, and print its state, tools and last error
    #[command(visible_alias = "ls")]
    List(Format),
    /// Sign in to a server that uses OAuth
    Login { name: String },
    /// Forget a server's token
    Logout { name: String },
}

pub(crate) async fn main(global: &Global, action: Action) -> Result<Status, Failure> {
    let config = trusted_config(global).await?;
    config.warnings().iter().for_each(|warning| console::note(&format!("warning: {warning}")));
    let mcp = Mcp::new(config.server_setup());
    let said = match action {
        Action::List(format) => {
            mcp.ready().await;
            Ok(list(&mcp, format))
        }
        Action::Login { name } => {
            let signed_in = mcp.sign_in(&name, &account::inviting(&config)).await;
            signed_in.map(|()| format!("{name} is connected."))
        }
        Action::Logout { name } => {
            let had_token = mcp.sign_out(&name).await;
            had_token.map(|had| {
                format!(
                    "You {} signed {} {name}.",
                    if had { "are" } else { "were not" },
                    if had { "out of" } else { "in to" }
                )
            })
        }
    };
    mcp.shut_down().await;
    console::print(&said?).map(|()| Status::Done)
}

fn list(mcp: &Mcp, format: Format) -> String {
    let (servers, offer) = (mcp.servers(), mcp.offer());
    let tools = |server: &ServerView| -> Vec<_> {
        offer.tools.iter().filter(|tool| tool.server == server.name).map(|tool| &*tool.spec.name).collect()
    };
    if format.json {
        let describe = |server: &ServerView| {
            let (state, error) = match &server.state {
                ServerState::Failed(cause) => ("error".to_owned(), Some(cause)),
                state => (state.to_string(), None),
            };
            let ServerView { name, prompts, resources, .. } = server;
            json!({"name": name, "state": state, "error": error, "tools": tools(server), "prompts": prompts, "resources": resources})
        };
        return output::json_line(&servers.iter().map(describe).collect::<Value>());
    }
    let describe = |server: &ServerView| {
        let ServerView { name, state, prompts, resources, .. } = server;
        let detail = match state {
            ServerState::Ready => format!(" ({} tools, {prompts} prompts, {resources} resources)", server.tools),
            ServerState::NeedsSignIn => format!("; run `crush mcp login {name}`"),
            _ => String::new(),
        };
        tools(server).iter().fold(format!("{name}: {state}{detail}"), |lines, tool| format!("{lines}\n  {tool}"))
    };
    if servers.is_empty() {
        "No MCP server is configured.".into()
    } else {
        servers.iter().map(describe).collect::<Vec<_>>().join("\n")
    }
}
