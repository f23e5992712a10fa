//! Writes the history as Anthropic's messages of content blocks, which borrow all their text from it.

use crush_domain::context::git_status;
use crush_domain::context::history::{CallResult, Content, Entry, Reply, ReplyBlock, SystemUpdate};
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::thinking::Thinking;
use crate::body::{self, CacheControl, CachePoints, raw_json};

#[derive(Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    content: Vec<CacheableBlock<'a>>,
}

/// A block of content, with the cache marker that it may carry.
#[derive(Serialize)]
pub(super) struct CacheableBlock<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: ImageSource<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        #[serde(serialize_with = "raw_json")]
        input: &'a str,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: ResultContent<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    /// Brings in a deferred tool from a tool's result.
    ToolReference {
        tool_name: &'a str,
    },
    /// Brings in a deferred tool from a system message.
    ToolAddition {
        tool: AddedTool<'a>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "tool_reference")]
struct AddedTool<'a> {
    name: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResultContent<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

impl<'a> Block<'a> {
    fn image(media: &'a Media) -> Self {
        Self::Image { source: ImageSource { media_type: &media.mime_type, data: &media.base64 } }
    }

    fn from_content(content: &'a Content<'a>) -> Self {
        match content {
            Content::Text(text) => Self::Text { text },
            Content::Image(media) => Self::image(media),
        }
    }

    /// Returns `None` for reasoning without a signature, which the API does not take back.
    fn from_reasoning(reasoning: &'a Reasoning) -> Option<Self> {
        Some(match reasoning.signature.as_ref()? {
            ReasoningSignature::Signature(signature) => Self::Thinking { thinking: &reasoning.text, signature },
            ReasoningSignature::Redacted(data) => Self::RedactedThinking { data },
        })
    }

    fn tool_result(result: &'a CallResult<'a>, image: Option<&'a Media>) -> Self {
        let content = match image {
            _ if !result.tool_references.is_empty() => {
                let references = result.tool_references.iter().map(|tool_name| Self::ToolReference { tool_name });
                ResultContent::Blocks(references.collect())
            }
            Some(media) => ResultContent::Blocks(vec![Self::Text { text: &result.text }, Self::image(media)]),
            None => ResultContent::Text(&result.text),
        };
        Self::ToolResult { tool_use_id: &result.call_id, content, is_error: result.is_error }
    }
}

/// The cache marker goes before the git status, so that a new session finds the rest in the cache of an earlier one.
pub(super) fn system_prompt_blocks(text: &str, cache_control: Option<CacheControl>) -> Vec<CacheableBlock<'_>> {
    let (shared, own) = git_status::split_off(text);
    if own.is_empty() || shared.trim().is_empty() {
        return vec![CacheableBlock { block: Block::Text { text }, cache_control }];
    }
    vec![
        CacheableBlock { block: Block::Text { text: shared }, cache_control },
        CacheableBlock { block: Block::Text { text: own }, cache_control: None },
    ]
}

/// Returns the history as messages whose roles alternate.
pub(super) fn messages<'a>(request: &ModelRequest<'a>, thinking: &Thinking<'_>) -> Vec<Message<'a>> {
    let history = request.history;
    let cache_marker = CacheControl::for_request(request);
    let cache_points = CachePoints::new(history);
    // Other vendors of this API drop or refuse an image inside a result.
    let takes_images_in_results = request.endpoint.provider == "anthropic" || request.endpoint.kind.is_cloud();

    let mut messages = Vec::with_capacity(history.len());
    // A message's results must come before all else in it, so prompts and images wait here.
    let mut user_blocks = Vec::new();
    for (index, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => user_blocks.extend(content.iter().map(Block::from_content)),
            Entry::Assistant(reply) => append(&mut messages, "assistant", assistant_blocks(reply, thinking)),
            Entry::System(update) => append(&mut messages, "system", system_blocks(update)),
            Entry::Result(result) if takes_images_in_results => {
                append(&mut messages, "user", [Block::tool_result(result, result.image)]);
            }
            Entry::Result(result) => {
                append(&mut messages, "user", [Block::tool_result(result, None)]);
                if let Some(media) = result.image {
                    user_blocks.push(Block::image(media));
                }
            }
        }
        if !user_blocks.is_empty() && body::ends_user_turn(history, index) {
            append(&mut messages, "user", user_blocks.drain(..));
        }
        if cache_points.contains(index)
            && let Some(message) = messages.last_mut()
            && let Some(block) = message.content.last_mut()
        {
            block.cache_control = cache_marker;
        }
    }
    messages
}

/// Adds blocks to the conversation. Roles must alternate, so they join the last message if it has the same role.
fn append<'a>(messages: &mut Vec<Message<'a>>, role: &'static str, blocks: impl IntoIterator<Item = Block<'a>>) {
    let blocks = blocks.into_iter().map(|block| CacheableBlock { block, cache_control: None });
    match messages.last_mut() {
        Some(last) if last.role == role => last.content.extend(blocks),
        _ => messages.push(Message { role, content: blocks.collect() }),
    }
}

/// Returns a reply's blocks in the order in which they came. The API takes any other order for an edit.
fn assistant_blocks<'a>(reply: &'a Reply<'a>, thinking: &Thinking<'_>) -> Vec<Block<'a>> {
    let to_block = |block| match block {
        ReplyBlock::Reasoning(reasoning) if thinking.sends_earlier_thinking => Block::from_reasoning(reasoning),
        ReplyBlock::Reasoning(_) => None,
        ReplyBlock::Text { text, .. } => Some(Block::Text { text }),
        ReplyBlock::Call(call) => Some(Block::ToolUse { id: &call.id, name: &call.name, input: call.input }),
    };
    reply.blocks().into_iter().filter_map(to_block).collect()
}

fn system_blocks<'a>(update: &SystemUpdate<'a>) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    if !update.text.is_empty() {
        blocks.push(Block::Text { text: update.text });
    }
    for tool in &update.tools {
        blocks.push(Block::ToolAddition { tool: AddedTool { name: &tool.name } });
    }
    blocks
}
