//! The routes for MCP servers: their state, their prompts and resources, and signing in to them.

use std::collections::BTreeMap;

use crush_domain::extension::command;
use crush_domain::session::message::AttachmentContent;
use crush_ports::mcp;
use crush_ports::protocol::{Account, Command, Connection, Event, ServerState, SignInStep, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{ApiError, ApiResult};
use crate::payload::go::is_zero;
use crate::payload::prompt::PromptText;
use crate::payload::servers::McpServer;
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/mcp/states", "List the MCP servers", list_servers);
    table.add("POST ~/mcp/refresh-tools", "Ask a server again what it offers", refresh_server);
    table.add("POST ~/mcp/refresh-prompts", "Ask a server again what it offers", refresh_server);
    table.add("POST ~/mcp/refresh-resources", "Ask a server again what it offers", refresh_server);
    table.add("POST ~/mcp/read-resource", "Read a server's resource", read_resource);
    table.add("GET ~/mcp/prompts", "List the servers' prompts", list_prompts);
    table.add("POST ~/mcp/get-prompt", "Get the text of a server's prompt", get_prompt);
    table.add("GET ~/mcp/pending-auth", "List the servers that need a sign-in", list_pending_sign_ins);
    table.add("GET ~/mcp/auth-url?name", "Get the page of a sign-in that is under way", get_sign_in_url);
    table.add("POST ~/mcp/auth", "Sign in to a server, and wait for it", sign_in);
    table.add("POST ~/mcp/docker/enable", "Use Docker's catalog of servers", enable_docker);
    table.add("POST ~/mcp/docker/disable", "Stop using it", disable_docker);
}

async fn list_servers(context: RequestContext, _: ()) -> ApiResult<Json<BTreeMap<String, McpServer>>> {
    let servers = context.engine()?.view().await?.mcp_servers;
    Ok(Json(servers.iter().map(|server| (server.name.clone(), server.into())).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct ServerName {
    name: String,
}

async fn refresh_server(context: RequestContext, Json(body): Json<ServerName>) -> ApiResult<()> {
    Ok(context.engine()?.rest_api().refresh_mcp(&body.name)?)
}

#[derive(Deserialize, JsonSchema)]
struct ResourceName {
    /// The server's.
    name: String,
    uri: String,
}

#[derive(Serialize, JsonSchema)]
struct Resource {
    uri: String,
    mime_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// An image, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    blob: Option<String>,
}

async fn read_resource(context: RequestContext, Json(body): Json<ResourceName>) -> ApiResult<Json<Vec<Resource>>> {
    // The engine names the requested resource as a prompt would mention it, whereas the API shows the bare URI.
    let mention = format!("{}/{}", body.name, body.uri);
    let attachments = context.engine()?.rest_api().mcp_resource(body.name, body.uri.clone()).await?;
    let mut resources = Vec::new();
    for attachment in attachments {
        let uri = if attachment.path == mention { body.uri.clone() } else { attachment.path };
        resources.push(match attachment.content {
            AttachmentContent::Text { mime_type, text } => Resource { uri, mime_type, text: Some(text), blob: None },
            AttachmentContent::Media(media) => {
                Resource { uri, mime_type: media.mime_type, text: None, blob: Some(media.base64) }
            }
        });
    }
    Ok(Json(resources))
}

#[derive(Serialize, JsonSchema)]
struct McpPrompt {
    id: String,
    #[serde(skip_serializing_if = "is_zero")]
    description: String,
    prompt_id: String,
    /// The server's name.
    client_id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<Argument>,
}

impl From<mcp::McpPrompt> for McpPrompt {
    fn from(prompt: mcp::McpPrompt) -> Self {
        Self {
            id: format!("{}:{}", prompt.server, prompt.name),
            description: prompt.description,
            prompt_id: prompt.name,
            client_id: prompt.server,
            arguments: prompt.arguments.into_iter().map(Argument::from).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Argument {
    id: String,
    title: String,
    #[serde(skip_serializing_if = "is_zero")]
    required: bool,
}

impl From<command::Argument> for Argument {
    fn from(argument: command::Argument) -> Self {
        Self { id: argument.name.clone(), title: argument.name, required: !argument.is_optional }
    }
}

async fn list_prompts(context: RequestContext, _: ()) -> ApiResult<Json<Vec<McpPrompt>>> {
    let prompts = context.engine()?.rest_api().mcp_prompts();
    Ok(Json(prompts.into_iter().map(McpPrompt::from).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct PromptName {
    /// The server's name.
    client_id: String,
    prompt_id: String,
    #[serde(default)]
    args: BTreeMap<String, String>,
}

async fn get_prompt(context: RequestContext, Json(body): Json<PromptName>) -> ApiResult<Json<PromptText>> {
    let prompt = context.engine()?.rest_api().mcp_prompt(&body.client_id, &body.prompt_id, body.args).await?;
    Ok(Json(PromptText { prompt }))
}

#[derive(Serialize, JsonSchema)]
struct PendingAuth {
    name: String,
    /// The server's, with secrets masked.
    url: String,
}

async fn list_pending_sign_ins(context: RequestContext, _: ()) -> ApiResult<Json<Vec<PendingAuth>>> {
    let engine = context.engine()?;
    let config = engine.rest_api().config();
    let mut pending = Vec::new();
    for server in engine.view().await?.mcp_servers {
        if server.state == ServerState::NeedsSignIn {
            let url = config["mcp"][&server.name]["url"].as_str().unwrap_or_default().to_owned();
            pending.push(PendingAuth { name: server.name, url });
        }
    }
    Ok(Json(pending))
}

#[derive(Serialize, JsonSchema)]
struct AuthUrl {
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_url: Option<String>,
}

async fn get_sign_in_url(context: RequestContext, _: ()) -> ApiResult<Json<AuthUrl>> {
    let workspace = context.workspace()?;
    let account = Account::Mcp(context.parameter("name")?);
    Ok(Json(AuthUrl { auth_url: workspace.broadcaster.sign_in_url(&account) }))
}

async fn sign_in(context: RequestContext, Json(body): Json<ServerName>) -> ApiResult<Json<Map<String, Value>>> {
    let engine = context.engine()?;
    let account = Account::Mcp(body.name);
    let listener = engine.listen(Subscription::OpenSession);
    engine.command(Command::SignIn { account: account.clone() }).await?;
    wait_for_sign_in(&*listener, &account).await?;
    Ok(Json(Map::new()))
}

async fn wait_for_sign_in(listener: &dyn Connection, wanted: &Account) -> ApiResult<()> {
    loop {
        let events = listener.events().await;
        if events.is_empty() {
            return Err(ApiError::workspace_closed());
        }
        for event in events {
            let Event::SignIn { account, step } = event else { continue };
            if account != *wanted {
                continue;
            }
            match step {
                SignInStep::Started | SignInStep::Invited(_) => {}
                SignInStep::Done => return Ok(()),
                SignInStep::Failed(failure) => return Err(failure.into()),
                SignInStep::Cancelled => return Err(ApiError::conflict("the sign-in was cancelled")),
            }
        }
    }
}

async fn enable_docker(context: RequestContext, _: ()) -> ApiResult<()> {
    Ok(context.engine()?.command(Command::SetDockerMcp { enabled: true }).await?)
}

async fn disable_docker(context: RequestContext, _: ()) -> ApiResult<()> {
    Ok(context.engine()?.command(Command::SetDockerMcp { enabled: false }).await?)
}
