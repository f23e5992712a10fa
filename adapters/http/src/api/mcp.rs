//! MCP servers.

use std::collections::BTreeMap;

use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_ports::mcp;
use crush_ports::protocol::{Account, Command, Event, ServerState, ServerView, SignInStep, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::extensions::PromptText;
use super::{connected_at, error, is_zero, run, until};
use crate::error::ApiError;
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/mcp/states", "List the MCP servers", mcp_servers);
    table.add("POST ~/mcp/refresh-tools", "Ask a server again what it offers", refresh);
    table.add("POST ~/mcp/refresh-prompts", "Ask a server again what it offers", refresh);
    table.add("POST ~/mcp/refresh-resources", "Ask a server again what it offers", refresh);
    table.add("POST ~/mcp/read-resource", "Read a server's resource", resource);
    table.add("GET ~/mcp/prompts", "List the servers' prompts", prompts);
    table.add("POST ~/mcp/get-prompt", "Get the text of a server's prompt", prompt);
    table.add("GET ~/mcp/pending-auth", "List the servers that need a sign-in", pending);
    table.add("GET ~/mcp/auth-url?name", "Get the page of a sign-in that is under way", auth_url);
    table.add("POST ~/mcp/auth", "Sign in to a server, and wait for it", sign_in);
    table.add("POST ~/mcp/docker/enable", "Use Docker's catalog of servers", |call, ()| {
        run(call, Command::SetDockerMcp { enabled: true })
    });
    table.add("POST ~/mcp/docker/disable", "Stop using it", |call, ()| {
        run(call, Command::SetDockerMcp { enabled: false })
    });
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct McpServer {
    name: String,
    /// `disabled`, `starting`, `connected`, `error` or `needs auth`.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    tool_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    prompt_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    resource_count: usize,
    connected_at: String,
}

impl From<&ServerView> for McpServer {
    fn from(view: &ServerView) -> Self {
        Self {
            name: view.name.clone(),
            state: match view.state {
                ServerState::Disabled => "disabled",
                ServerState::Idle | ServerState::Starting => "starting",
                ServerState::Ready => "connected",
                ServerState::Failed(_) => "error",
                ServerState::NeedsSignIn => "needs auth",
            },
            error: error(view),
            tool_count: view.tools,
            prompt_count: view.prompts,
            resource_count: view.resources,
            connected_at: connected_at(view),
        }
    }
}

async fn mcp_servers(call: RequestContext, (): ()) -> ApiResult<Json<BTreeMap<String, McpServer>>> {
    Ok(Json(call.space()?.view().await?.mcp_servers.iter().map(|it| (it.name.clone(), it.into())).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct ServerName {
    name: String,
}

async fn refresh(call: RequestContext, Json(ServerName { name }): Json<ServerName>) -> ApiResult<()> {
    Ok(call.space()?.api().refresh_mcp(&name)?)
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

async fn resource(
    call: RequestContext,
    Json(ResourceName { name, uri }): Json<ResourceName>,
) -> ApiResult<Json<Vec<Resource>>> {
    let mention = format!("{name}/{uri}");
    let read = call.space()?.api().mcp_resource(name, uri.clone()).await?;
    let resource = |Attachment { path, content }| {
        let uri = if path == mention { uri.clone() } else { path };
        match content {
            AttachmentContent::Text { mime_type, text } => Resource { uri, mime_type, text: Some(text), blob: None },
            AttachmentContent::Media(it) => {
                Resource { uri, mime_type: it.mime_type, text: None, blob: Some(it.base64) }
            }
        }
    };
    Ok(Json(read.into_iter().map(resource).collect()))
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

#[derive(Serialize, JsonSchema)]
struct Argument {
    id: String,
    title: String,
    #[serde(skip_serializing_if = "is_zero")]
    required: bool,
}

async fn prompts(call: RequestContext, (): ()) -> ApiResult<Json<Vec<McpPrompt>>> {
    let argument = |it: crush_domain::extension::command::Argument| Argument {
        id: it.name.clone(),
        title: it.name,
        required: !it.is_optional,
    };
    let prompt = |mcp::McpPrompt { server, name, description, arguments }| McpPrompt {
        id: format!("{server}:{name}"),
        description,
        prompt_id: name,
        client_id: server,
        arguments: arguments.into_iter().map(argument).collect(),
    };
    Ok(Json(call.space()?.api().mcp_prompts().into_iter().map(prompt).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct PromptName {
    /// The server's name.
    client_id: String,
    prompt_id: String,
    #[serde(default)]
    args: BTreeMap<String, String>,
}

async fn prompt(
    call: RequestContext,
    Json(PromptName { client_id, prompt_id, args }): Json<PromptName>,
) -> ApiResult<Json<PromptText>> {
    Ok(Json(PromptText { prompt: call.space()?.api().mcp_prompt(&client_id, &prompt_id, args).await? }))
}

#[derive(Serialize, JsonSchema)]
struct PendingAuth {
    name: String,
    /// The server's, with secrets masked.
    url: String,
}

async fn pending(call: RequestContext, (): ()) -> ApiResult<Json<Vec<PendingAuth>>> {
    let space = call.space()?;
    let (config, servers) = (space.api().config(), space.view().await?.mcp_servers);
    let pending = |ServerView { name, .. }| PendingAuth {
        url: config["mcp"][&name]["url"].as_str().unwrap_or_default().into(),
        name,
    };
    Ok(Json(servers.into_iter().filter(|server| server.state == ServerState::NeedsSignIn).map(pending).collect()))
}

#[derive(Serialize, JsonSchema)]
struct AuthUrl {
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_url: Option<String>,
}

async fn auth_url(call: RequestContext, (): ()) -> ApiResult<Json<AuthUrl>> {
    Ok(Json(AuthUrl { auth_url: call.space()?.mirror.invitation(&Account::Mcp(call.parameter("name")?)) }))
}

async fn sign_in(
    call: RequestContext,
    Json(ServerName { name }): Json<ServerName>,
) -> ApiResult<Json<Map<String, Value>>> {
    let (space, account) = (call.space()?, Account::Mcp(name));
    let listener = space.listen(Subscription::OpenSession);
    space.command(Command::SignIn { account: account.clone() }).await?;
    until(&*listener, |event| match event {
        Event::SignIn { account: whose, step } if whose == account => match step {
            SignInStep::Done => Some(Ok(Json(Map::new()))),
            SignInStep::Failed(failure) => Some(Err(failure.into())),
            SignInStep::Cancelled => Some(Err(ApiError::conflict("the sign-in was cancelled"))),
            SignInStep::Started | SignInStep::Invited(_) => None,
        },
        _ => None,
    })
    .await
}
