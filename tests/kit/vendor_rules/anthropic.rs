//! The rules of Anthropic's Messages API, on its own and on Bedrock.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use serde_json::Value;

use super::{Verdict, check_tool, items, prompt_parts, require, text};
use crate::kit::{Reply, Request};

/// The models, among those that tests use, whose thinking is bound to the conversation.
const BINDING_MODELS: [&str; 3] = ["opus-5-6", "sonnet-5-6", "fable-5-2"];
/// The tools and the two keys for a system prompt come before the messages in [`prompt_parts`].
const PARTS_BEFORE_MESSAGES: usize = 3;

/// The replies with thinking that have been sent, by their signature.
#[derive(Default)]
pub(super) struct SignedReplies(HashMap<String, SignedReply>);

struct SignedReply {
    /// The hash of the prompt that the reply answered.
    prompt: u64,
    block_types: Vec<Value>,
}

impl SignedReplies {
    pub(super) fn sign(&mut self, request: &Request, number: usize, reply: Reply) -> Reply {
        if !is_binding(request) {
            return reply;
        }
        let signature = format!("signature-{number}");
        self.0.insert(
            signature.clone(),
            SignedReply { prompt: prefix_hashes(request).pop().unwrap(), block_types: reply.block_types() },
        );
        reply.signed(signature)
    }

    fn check(&self, request: &Request) -> Verdict {
        let hashes = prefix_hashes(request);
        for (index, message) in items(&request.body["messages"]).iter().enumerate() {
            let content = items(&message["content"]);
            let Some(thinking) = content.iter().find(|block| block["type"] == "thinking") else { continue };
            let signed = self.0.get(text(&thinking["signature"]));
            let signed = signed.ok_or(format!("messages.{index}: Invalid `signature` in `thinking` block"))?;
            require(signed.prompt == hashes[PARTS_BEFORE_MESSAGES + index - 1], || {
                format!("messages.{index}: the `thinking` block is bound to a different conversation")
            })?;
            require(content.iter().map(|block| &block["type"]).eq(&signed.block_types), || {
                format!("messages.{index}: `thinking` blocks must return unmodified and in their order")
            })?;
        }
        Ok(())
    }
}

/// Returns, for each part of a request's prompt, the hash of all up to the end of that part.
fn prefix_hashes(request: &Request) -> Vec<u64> {
    let mut hasher = DefaultHasher::new();
    let mut hashes = Vec::new();
    for part in prompt_parts(request) {
        hasher.write(part.to_string().as_bytes());
        hashes.push(hasher.finish());
    }
    hashes
}

/// Bedrock names the model in the path.
fn model(request: &Request) -> &str {
    request.body["model"].as_str().unwrap_or(&request.path)
}

fn is_binding(request: &Request) -> bool {
    BINDING_MODELS.iter().any(|name| model(request).contains(name))
}

fn has_beta(request: &Request, beta: &str) -> bool {
    let in_header = request.header("anthropic-beta").unwrap_or_default().split(',').any(|named| named == beta);
    in_header || items(&request.body["anthropic_beta"]).iter().any(|named| named == beta)
}

pub(super) fn check(request: &Request, signed: &SignedReplies) -> Verdict {
    check_parameters(request)?;
    check_tools(request)?;
    check_roles(request)?;
    check_blocks(request)?;
    if is_binding(request) { signed.check(request) } else { Ok(()) }
}

fn check_parameters(request: &Request) -> Verdict {
    let body = &request.body;
    require(body["max_tokens"].is_u64(), || "max_tokens: Field required".into())?;
    let asks_for_binding = body["thinking"].get("block_binding").is_some();
    require(!asks_for_binding || has_beta(request, "thinking-binding-controls-2026-08-01"), || {
        "thinking.block_binding: Extra inputs are not permitted".into()
    })?;
    let has_old_setting = body["thinking"]["type"] == "enabled" || body.get("temperature").is_some();
    require(!(is_binding(request) && has_old_setting), || "this model takes no budget and no temperature".into())?;
    let markers = request.raw_body.matches(r#""cache_control":"#).count();
    require(markers <= 4, || format!("A maximum of 4 blocks with cache_control may be provided. Found {markers}."))
}

fn check_tools(request: &Request) -> Verdict {
    let tools = items(&request.body["tools"]);
    let mut names = HashSet::new();
    for (index, tool) in tools.iter().enumerate() {
        check_tool(&format!("tools.{index}.custom"), &tool["name"], &tool["input_schema"])?;
        require(names.insert(text(&tool["name"])), || "tools: Tool names must be unique.".into())?;
        require(tool["defer_loading"] != true || tool.get("cache_control").is_none(), || {
            format!("tools.{index}: a tool with defer_loading cannot have cache_control")
        })?;
    }
    require(tools.is_empty() || tools.iter().any(|tool| tool["defer_loading"] != true), || {
        "At least one tool must have defer_loading=false.".into()
    })
}

fn check_roles(request: &Request) -> Verdict {
    let roles: Vec<_> = items(&request.body["messages"]).iter().map(|message| text(&message["role"])).collect();
    let takes_system_messages = is_binding(request) && request.body.get("anthropic_version").is_none();
    require(takes_system_messages || !roles.contains(&"system"), || "messages: Unexpected role \"system\"".into())?;
    require(roles.first() == Some(&"user"), || "messages: the first message must use the user role".into())?;
    require(roles.last() != Some(&"assistant"), || "The conversation must end with a user message.".into())?;
    for (index, pair) in roles.windows(2).enumerate() {
        let is_allowed =
            matches!(pair, ["user", "assistant" | "system"] | ["assistant", "user"] | ["system", "assistant"]);
        require(is_allowed, || format!("messages.{}: {} cannot follow {}", index + 1, pair[1], pair[0]))?;
    }
    Ok(())
}

fn check_blocks(request: &Request) -> Verdict {
    let is_declared = |name: &Value| items(&request.body["tools"]).iter().any(|tool| tool["name"] == *name);
    let mut open_calls: Vec<&Value> = Vec::new();
    for (index, message) in items(&request.body["messages"]).iter().enumerate() {
        let content = items(&message["content"]);
        require(!content.is_empty(), || format!("messages.{index}: all messages must have non-empty content"))?;
        let results = content.iter().take_while(|block| block["type"] == "tool_result");
        require(results.map(|result| &result["tool_use_id"]).eq(open_calls.drain(..)), || {
            format!("messages.{index}: each `tool_use` must have its `tool_result` at the start of the next message")
        })?;
        for block in content.iter().chain(content.iter().flat_map(|block| items(&block["content"]))) {
            let is_valid = match text(&block["type"]) {
                "text" => !text(&block["text"]).trim().is_empty(),
                "tool_reference" => is_declared(&block["tool_name"]),
                "tool_addition" => {
                    is_declared(&block["tool"]["name"]) && has_beta(request, "mid-conversation-tool-changes-2026-07-01")
                }
                _ => true,
            };
            require(is_valid, || format!("messages.{index}: this block is not valid: {block}"))?;
        }
        open_calls = content.iter().filter(|block| block["type"] == "tool_use").map(|call| &call["id"]).collect();
    }
    Ok(())
}
