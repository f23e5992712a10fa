//! What a server offers, page by page and within limits.

use std::time::Duration;

use crush_domain::extension::command::Argument;
use crush_domain::json::{items, str_of};
use crush_domain::text;
use crush_ports::mcp::{McpPrompt, McpResource};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};

use crate::call;
use crate::connection::McpError;
use crate::server::Server;

const MAX_PAGES: usize = 500;
const MAX_ENTRIES: usize = 5000;
const MAX_TEXT_BYTES: usize = 4096;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
/// Tools wait no longer than this for the other lists.
const EXTRAS_TIMEOUT: Duration = Duration::from_secs(1);

/// With the number of entries after which the list was cut, if it was.
type Pages<T> = (Vec<T>, Option<usize>);

#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub tools: Vec<ListedTool>,
    pub left_out: Vec<String>,
    pub prompts: Vec<McpPrompt>,
    pub resources: Vec<McpResource>,
    pub has_resources: bool,
    pub instructions: String,
}

#[derive(Clone)]
pub(crate) struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub bytes: usize,
}

impl Listing {
    /// Prompts and resources that are slow to come are left for later.
    pub(crate) async fn of(server: &Server, peer: &Peer<RoleClient>) -> Result<Self, McpError> {
        let extras = tokio::time::timeout(EXTRAS_TIMEOUT, Self::extras(server, peer));
        let (tools, extras) = tokio::join!(tools(server, peer), extras);
        let (prompts, resources) = extras.inspect_err(|_| server.handler.list_again()).unwrap_or_default();
        Ok(Self { prompts, resources, ..Self::announced(peer, tools?) })
    }

    pub(crate) async fn whole(server: &Server, peer: &Peer<RoleClient>) -> Result<Self, McpError> {
        let (tools, (prompts, resources)) = tokio::join!(tools(server, peer), Self::extras(server, peer));
        Ok(Self { prompts, resources, ..Self::announced(peer, tools?) })
    }

    fn announced(peer: &Peer<RoleClient>, (tools, cut_at): Pages<ListedTool>) -> Self {
        let (tools, large): (_, Vec<_>) = tools.into_iter().partition(|tool| tool.bytes <= MAX_SCHEMA_BYTES);
        let named = |tool: &ListedTool| {
            format!("{} (its schema is over {} KiB)", text::one_line(&tool.name, 64), MAX_SCHEMA_BYTES >> 10)
        };
        let left_out =
            large.iter().map(named).chain(cut_at.map(|count| format!("all after the first {count}"))).collect();
        let instructions = peer.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default();
        let instructions = text::head(instructions.trim(), MAX_TEXT_BYTES).into();
        Self { tools, left_out, instructions, has_resources: offers(peer, "resources"), ..Self::default() }
    }

    async fn extras(server: &Server, peer: &Peer<RoleClient>) -> (Vec<McpPrompt>, Vec<McpResource>) {
        let (prompts, resources) = tokio::join!(pages(peer, "prompts"), pages(peer, "resources"));
        let argument = |it: &Value| Argument {
            name: str_of(&it["name"]).into(),
            value: None,
            is_optional: it["required"] != true,
        };
        let prompt = |it: &Value| McpPrompt {
            server: server.name.clone(),
            name: str_of(&it["name"]).into(),
            description: text::one_line(str_of(&it["description"]), 200),
            arguments: items(&it["arguments"]).map(argument).collect(),
        };
        let resource = |it: &Value| McpResource {
            server: server.name.clone(),
            name: text::one_line(str_of(&it["name"]), 200),
            uri: str_of(&it["uri"]).into(),
        };
        let [prompts, resources] = [prompts, resources].map(|pages| pages.unwrap_or_default().0);
        (prompts.iter().map(prompt).collect(), resources.iter().map(resource).collect())
    }
}

async fn tools(server: &Server, peer: &Peer<RoleClient>) -> Result<Pages<ListedTool>, McpError> {
    let (enabled, disabled) = (&server.config.enabled_tools, &server.config.disabled_tools);
    let listed = |mut tool: Value| {
        let name = str_of(&tool["name"]).to_owned();
        let mut schema = tool["inputSchema"].take().as_object().cloned().unwrap_or_default();
        // Some providers refuse a tool without these two, and none needs the dialect.
        schema.retain(|key, value| key != "$schema" && !value.is_null());
        schema.insert("type".into(), "object".into());
        schema.entry("properties").or_insert_with(|| json!({}));
        let (schema, description) =
            (Value::from(schema), text::head(str_of(&tool["description"]).trim(), MAX_TEXT_BYTES));
        let bytes = name.len() + description.len() + schema.to_string().len();
        let is_wanted = (enabled.is_empty() || enabled.contains(&name)) && !disabled.contains(&name);
        is_wanted.then(|| ListedTool { name, description: description.into(), schema, bytes })
    };
    let (tools, cut_at) = pages(peer, "tools").await?;
    Ok((tools.into_iter().filter_map(listed).collect(), cut_at))
}

fn offers(peer: &Peer<RoleClient>, kind: &str) -> bool {
    peer.peer_info().is_some_and(|info| json!(info.capabilities)[kind].is_object())
}

async fn pages(peer: &Peer<RoleClient>, kind: &str) -> Result<Pages<Value>, McpError> {
    let (mut entries, mut params, is_announced) = (Vec::new(), json!({}), offers(peer, kind));
    let mut has_more = false;
    // Some servers have tools and do not say so.
    for _ in (0..MAX_PAGES).filter(|_| is_announced || kind == "tools") {
        let mut page =
            match peer.send_request(call::request(&format!("{kind}/list"), &params)?).await.map_err(McpError::from) {
                Err(McpError::Unusable(_)) if !is_announced => break,
                page => json!(page?),
            };
        entries.extend(page[kind].as_array_mut().into_iter().flat_map(std::mem::take));
        let next = json!({"cursor": page["nextCursor"]});
        has_more = !str_of(&next["cursor"]).is_empty() && next != params;
        if !has_more || entries.len() >= MAX_ENTRIES {
            break;
        }
        params = next;
    }
    let cut_at = (has_more || entries.len() > MAX_ENTRIES).then(|| entries.len().min(MAX_ENTRIES));
    entries.truncate(MAX_ENTRIES);
    Ok((entries, cut_at))
}
