//! Fetches what a server offers: its tools, prompts and resources, page by page and within limits.

use std::time::Duration;

use crush_domain::extension::command::Argument;
use crush_domain::text;
use crush_ports::mcp::{McpPrompt, McpResource};
use rmcp::model::{ClientRequest, ListPromptsRequest, ListResourcesRequest, ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};

use crate::config::ServerConfig;
use crate::error::McpError;
use crate::handler::Handler;
use crate::messages::{self, Page};

const MAX_PAGES: usize = 500;
const MAX_ENTRIES: usize = 5000;
/// The limit on a tool's description, and on a server's instructions.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_TOOL_BYTES: usize = 64 << 10;
/// The limit on what a menu shows of a prompt or a resource.
const MAX_LABEL_CHARS: usize = 200;
/// When a server connects, its tools wait no longer than this for its prompts and resources.
const EXTRAS_TIMEOUT: Duration = Duration::from_secs(1);

/// All that one server offers.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub tools: Vec<ListedTool>,
    /// Which tools are past a limit, and why, in words for the user.
    pub left_out: Vec<String>,
    pub prompts: Vec<McpPrompt>,
    pub resources: Vec<McpResource>,
    /// Whether the server says that it has resources. It may have some that it does not list.
    pub has_resources: bool,
    /// The server's advice to the model on using it.
    pub instructions: String,
}

/// A tool, under the name that its server uses.
#[derive(Clone)]
pub(crate) struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// How much the tool adds to a request.
    pub bytes: usize,
}

/// The lists that a server can be used without.
#[derive(Default)]
struct Extras {
    prompts: Vec<McpPrompt>,
    resources: Vec<McpResource>,
}

impl Listing {
    /// Fetches the listing of a server that has just connected. If its prompts and resources are slow to come, they
    /// are left out, and `handler` is asked for a refresh that will bring them.
    pub(crate) async fn fetch_initial(
        config: &ServerConfig,
        peer: &Peer<RoleClient>,
        handler: &Handler,
    ) -> Result<Self, McpError> {
        let timed_extras = tokio::time::timeout(EXTRAS_TIMEOUT, fetch_extras(&config.name, peer));
        let (tools, extras) = tokio::join!(fetch_tools(peer), timed_extras);
        if extras.is_err() {
            handler.request_refresh();
        }
        Ok(Self::new(config, peer, tools?, extras.unwrap_or_default()))
    }

    /// Fetches the whole listing.
    pub(crate) async fn fetch(config: &ServerConfig, peer: &Peer<RoleClient>) -> Result<Self, McpError> {
        let (tools, extras) = tokio::join!(fetch_tools(peer), fetch_extras(&config.name, peer));
        Ok(Self::new(config, peer, tools?, extras))
    }

    fn new(config: &ServerConfig, peer: &Peer<RoleClient>, fetched: List<messages::Tool>, extras: Extras) -> Self {
        let mut tools = Vec::new();
        let mut left_out = Vec::new();
        for tool in fetched.entries {
            if !config.allows_tool(&tool.name) {
                continue;
            }
            let tool = ListedTool::new(tool);
            if tool.bytes <= MAX_TOOL_BYTES {
                tools.push(tool);
            } else {
                let name = text::one_line(&tool.name, 64);
                left_out.push(format!("{name} (its schema is over {} KiB)", MAX_TOOL_BYTES >> 10));
            }
        }
        if let Some(count) = fetched.truncated_after {
            left_out.push(format!("all after the first {count}"));
        }
        let instructions = peer.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default();
        Self {
            tools,
            left_out,
            prompts: extras.prompts,
            resources: extras.resources,
            has_resources: ListKind::Resources.is_announced_by(peer),
            instructions: text::head(instructions.trim(), MAX_TEXT_BYTES).into(),
        }
    }
}

impl ListedTool {
    fn new(tool: messages::Tool) -> Self {
        let mut schema = tool.input_schema;
        // No provider needs the schema's dialect, and some refuse a tool without `type` and `properties`.
        schema.retain(|key, value| key != "$schema" && !value.is_null());
        schema.insert("type".into(), "object".into());
        schema.entry("properties").or_insert_with(|| json!({}));
        let schema = Value::from(schema);
        let description = text::head(tool.description.trim(), MAX_TEXT_BYTES).to_owned();
        let bytes = tool.name.len() + description.len() + schema.to_string().len();
        Self { name: tool.name, description, schema, bytes }
    }
}

async fn fetch_tools(peer: &Peer<RoleClient>) -> Result<List<messages::Tool>, McpError> {
    fetch_list(peer, ListKind::Tools, |page| page.tools).await
}

/// Fetches the prompts and the resources. A list that fails counts as empty, so that the tools still work.
async fn fetch_extras(server: &str, peer: &Peer<RoleClient>) -> Extras {
    let (prompts, resources) = tokio::join!(
        fetch_list(peer, ListKind::Prompts, |page| page.prompts),
        fetch_list(peer, ListKind::Resources, |page| page.resources),
    );
    let prompts = prompts.unwrap_or_default().entries;
    let resources = resources.unwrap_or_default().entries;
    Extras {
        prompts: prompts.into_iter().map(|prompt| convert_prompt(server, prompt)).collect(),
        resources: resources.into_iter().map(|resource| convert_resource(server, resource)).collect(),
    }
}

fn convert_prompt(server: &str, prompt: messages::Prompt) -> McpPrompt {
    let mut arguments = Vec::new();
    for argument in prompt.arguments {
        arguments.push(Argument { name: argument.name, value: None, is_optional: !argument.required });
    }
    let description = text::one_line(&prompt.description, MAX_LABEL_CHARS);
    McpPrompt { server: server.into(), name: prompt.name, description, arguments }
}

fn convert_resource(server: &str, resource: messages::Resource) -> McpResource {
    McpResource { server: server.into(), name: text::one_line(&resource.name, MAX_LABEL_CHARS), uri: resource.uri }
}

#[derive(Clone, Copy, PartialEq)]
enum ListKind {
    Tools,
    Prompts,
    Resources,
}

impl ListKind {
    /// Whether the server said, when it connected, that it has this list.
    fn is_announced_by(self, peer: &Peer<RoleClient>) -> bool {
        let Some(info) = peer.peer_info() else { return false };
        match self {
            Self::Tools => info.capabilities.tools.is_some(),
            Self::Prompts => info.capabilities.prompts.is_some(),
            Self::Resources => info.capabilities.resources.is_some(),
        }
    }

    fn request(self, cursor: Option<String>) -> ClientRequest {
        let params = PaginatedRequestParams::default().with_cursor(cursor);
        match self {
            Self::Tools => ListToolsRequest::with_param(params).into(),
            Self::Prompts => ListPromptsRequest::with_param(params).into(),
            Self::Resources => ListResourcesRequest::with_param(params).into(),
        }
    }
}

/// The entries of all the pages of one list.
#[derive(Default)]
struct List<T> {
    entries: Vec<T>,
    /// How many entries were kept, if a limit cut the list short.
    truncated_after: Option<usize>,
}

async fn fetch_list<T: Default>(
    peer: &Peer<RoleClient>,
    kind: ListKind,
    entries_of: fn(Page) -> Vec<T>,
) -> Result<List<T>, McpError> {
    // Tools are asked for even if they were not announced, because some servers have tools and do not say so.
    let is_announced = kind.is_announced_by(peer);
    if !is_announced && kind != ListKind::Tools {
        return Ok(List::default());
    }

    let mut entries = Vec::new();
    let mut cursor = None;
    let mut has_more = false;
    for _ in 0..MAX_PAGES {
        let result = peer.send_request(kind.request(cursor.clone())).await;
        let mut page: Page = match result.map_err(McpError::from) {
            Ok(result) => messages::parse_result(result),
            Err(McpError::Permanent(_)) if !is_announced => break,
            Err(error) => return Err(error),
        };
        let next_cursor = std::mem::take(&mut page.next_cursor);
        entries.extend(entries_of(page));
        // A server that repeats the cursor would send the same page for ever.
        has_more = !next_cursor.is_empty() && cursor.as_ref() != Some(&next_cursor);
        if !has_more || entries.len() >= MAX_ENTRIES {
            break;
        }
        cursor = Some(next_cursor);
    }
    let is_truncated = has_more || entries.len() > MAX_ENTRIES;
    entries.truncate(MAX_ENTRIES);
    Ok(List { truncated_after: is_truncated.then_some(entries.len()), entries })
}
