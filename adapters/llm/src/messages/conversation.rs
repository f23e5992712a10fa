//! History as messages of content blocks, which borrow all their text.

use crush_domain::context::history::{CallResult, Content, Entry, Reply};
use crush_domain::session::message::{Media, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use crate::body::{self, CacheControl, verbatim};

#[derive(Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    content: Vec<CacheableBlock<'a>>,
}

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
        source: Source<'a>,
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
        #[serde(serialize_with = "verbatim")]
        input: &'a str,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Output<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

fn image(media: &Media) -> Block<'_> {
    Block::Image { source: Source { media_type: &media.mime_type, data: &media.base64 } }
}

pub(super) fn system(text: &str, cache_control: Option<CacheControl>) -> CacheableBlock<'_> {
    CacheableBlock { block: Block::Text { text }, cache_control }
}

pub(super) fn messages<'a>(request: &ModelRequest<'a>, replays_thinking: bool) -> Vec<Message<'a>> {
    let history = request.history;
    let (cache, is_cache_point) = (CacheControl::of(request), body::cache_points(history));
    // Other vendors of this API drop or refuse an image inside a result.
    let takes_image_results = request.endpoint.provider == "anthropic" || request.endpoint.kind.is_cloud();

    let mut messages = Vec::with_capacity(history.len());
    // A message's results must come before all else in it.
    let mut shown = Vec::new();
    for (at, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => shown.extend(content.iter().map(|item| match item {
                Content::Text(text) => Block::Text { text },
                Content::Image(media) => image(media),
            })),
            Entry::Assistant(reply) => append(&mut messages, "assistant", assistant(reply, replays_thinking)),
            Entry::Result(result) => {
                append(&mut messages, "user", [tool_result(result, takes_image_results)]);
                shown.extend(result.image.filter(|_| !takes_image_results).map(image));
            }
        }
        if !shown.is_empty() && matches!(history.get(at + 1), None | Some(Entry::Assistant(_))) {
            append(&mut messages, "user", shown.drain(..));
        }
        if is_cache_point(at)
            && let Some(last) = messages.last_mut().and_then(|message| message.content.last_mut())
        {
            last.cache_control = cache;
        }
    }
    messages
}

/// Roles must alternate, so blocks join the last message if it has their role.
fn append<'a>(messages: &mut Vec<Message<'a>>, role: &'static str, blocks: impl IntoIterator<Item = Block<'a>>) {
    let blocks = blocks.into_iter().map(|block| CacheableBlock { block, cache_control: None });
    match messages.last_mut() {
        Some(last) if last.role == role => last.content.extend(blocks),
        _ => messages.push(Message { role, content: blocks.collect() }),
    }
}

fn assistant<'a>(reply: &'a Reply<'a>, replays_thinking: bool) -> impl Iterator<Item = Block<'a>> {
    let thinking = reply.reasoning.iter().filter(move |_| replays_thinking).filter_map(|block| {
        Some(match block.seal.as_ref()? {
            ReasoningSignature::Signature(signature) => Block::Thinking { thinking: &block.text, signature },
            ReasoningSignature::Redacted(data) => Block::RedactedThinking { data },
        })
    });
    let text = (!reply.text.is_empty()).then(|| Block::Text { text: &reply.text });
    let calls = reply.calls.iter().map(|call| Block::ToolUse { id: &call.id, name: &call.name, input: call.input });
    thinking.chain(text).chain(calls)
}

fn tool_result<'a>(result: &'a CallResult<'a>, with_image: bool) -> Block<'a> {
    let content = match result.image.filter(|_| with_image) {
        Some(media) => Output::Blocks(vec![Block::Text { text: &result.text }, image(media)]),
        None => Output::Text(&result.text),
    };
    Block::ToolResult { tool_use_id: &result.call_id, content, is_error: result.is_error }
}
