//! Writes the history as Chat Completions messages, which borrow all their text from it.

use std::borrow::Cow;
use std::fmt;

use crush_domain::context::history::{CallResult, Content, Entry, Reply};
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::cache_markers::CacheMarker;
use super::decode::{CLAUDE_FORMAT, EXTRA_CONTENT};
use super::vendors::{self, ReasoningField};
use crate::body::{self, CacheControl, CachePoints, IMAGE_INTRO, data_url};
use crate::gemini::PLACEHOLDER_SIGNATURE;

/// A message of any role. Each role uses only some of the fields.
#[derive(Default, Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Parts::is_empty")]
    content: Parts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<ReasoningDetail<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

/// The content of a message.
#[derive(Default)]
struct Parts<'a> {
    parts: Vec<Part<'a>>,
    /// A message that may get a marker on its text is always a list, or it would change when the marker moves on.
    is_always_list: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ImageUrl {
        image_url: Image<'a>,
    },
}

#[derive(Serialize)]
struct Image<'a> {
    #[serde(serialize_with = "data_url")]
    url: &'a Media,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    /// Google's signature of the reasoning that led to the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Box<Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

/// A block of reasoning, as a gateway takes it back.
#[derive(Serialize)]
#[serde(untagged)]
enum ReasoningDetail<'a> {
    Text {
        r#type: &'static str,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
        format: &'static str,
    },
    AsReceived(Map<String, Value>),
}

impl<'a> Part<'a> {
    fn text(text: &'a str) -> Self {
        Self::Text { text, cache_control: None }
    }

    fn image(media: &'a Media) -> Self {
        Self::ImageUrl { image_url: Image { url: media } }
    }

    fn from_content(content: &'a Content<'a>) -> Self {
        match content {
            Content::Text(text) => Self::text(text),
            Content::Image(media) => Self::image(media),
        }
    }

    /// Returns the text of a part that has nothing else, not even a cache marker.
    fn as_plain_text(&self) -> Option<&'a str> {
        match self {
            Self::Text { text, cache_control: None } => Some(text),
            _ => None,
        }
    }
}

impl<'a> Parts<'a> {
    fn new(parts: Vec<Part<'a>>) -> Self {
        Self { parts, is_always_list: false }
    }

    fn text(text: &'a str) -> Self {
        Self::new(vec![Part::text(text)])
    }

    fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }
}

impl Serialize for Parts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_always_list {
            self.parts.serialize(serializer)
        } else {
            serialize_compactly(&self.parts, serializer)
        }
    }
}

/// Writes content that is only text as one string, which every server takes, and any other as a list of parts.
fn serialize_compactly<S: Serializer>(parts: &[Part<'_>], serializer: S) -> Result<S::Ok, S::Error> {
    if let [Part::Text { text, cache_control: None }] = parts {
        return serializer.serialize_str(text);
    }
    if parts.iter().any(|part| part.as_plain_text().is_none()) {
        return parts.serialize(serializer);
    }
    let paragraphs = fmt::from_fn(|formatter| {
        for (index, text) in parts.iter().filter_map(Part::as_plain_text).enumerate() {
            if index > 0 {
                formatter.write_str("\n\n")?;
            }
            formatter.write_str(text)?;
        }
        Ok(())
    });
    serializer.collect_str(&paragraphs)
}

/// How this request's server takes back the reasoning of earlier replies.
#[derive(Clone, Copy)]
struct ReplyFormat {
    reasoning_field: ReasoningField,
    /// Whether the server is Gemini's own, which refuses a call that has no signature.
    requires_signatures: bool,
}

/// Returns the system message, if there is one, and then the history.
pub(super) fn messages<'a>(request: &ModelRequest<'a>, system: Option<&'a str>) -> Vec<Message<'a>> {
    let history = request.history;
    let mut format = ReplyFormat {
        reasoning_field: vendors::reasoning_field(request),
        requires_signatures: request.endpoint.base_url.contains("googleapis.com")
            && request.model.id.contains("gemini"),
    };
    let cache_marker = CacheMarker::for_request(request);
    let cache_points = CachePoints::new(history);

    let mut messages = Vec::with_capacity(history.len() + 2);
    if let Some(system) = system {
        messages.push(Message { role: "system", content: Parts::text(system), ..Message::default() });
        mark_last_message(&mut messages, cache_marker);
    }
    // A tool message holds only text, and nothing may come between those of one step. So images and prompts wait here.
    let mut user_parts = Vec::new();
    for (index, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => user_parts.extend(content.iter().map(Part::from_content)),
            Entry::System(update) => user_parts.push(Part::text(update.text)),
            Entry::Assistant(reply) => {
                format.reasoning_field = format.reasoning_field.starting_with(reply);
                messages.push(assistant_message(reply, format));
            }
            Entry::Result(result) => {
                messages.push(tool_message(result));
                if let Some(media) = result.image {
                    user_parts.extend([Part::text(IMAGE_INTRO), Part::image(media)]);
                }
            }
        }
        if !user_parts.is_empty() && body::ends_user_turn(history, index) {
            let content = Parts::new(std::mem::take(&mut user_parts));
            messages.push(Message { role: "user", content, ..Message::default() });
        }
        if cache_points.contains(index) {
            mark_last_message(&mut messages, cache_marker);
        }
    }
    if let Some(marker) = cache_marker {
        for message in &mut messages {
            message.content.is_always_list = marker.goes_on_text(message.role);
        }
    }
    messages
}

fn mark_last_message(messages: &mut [Message<'_>], marker: Option<CacheMarker>) {
    let Some(marker) = marker else { return };
    let Some(message) = messages.last_mut() else { return };
    let last_text = message.content.parts.iter_mut().rfind(|part| matches!(part, Part::Text { .. }));
    match last_text {
        Some(Part::Text { cache_control, .. }) if marker.goes_on_text(message.role) => {
            *cache_control = Some(marker.control);
        }
        _ => message.cache_control = Some(marker.control),
    }
}

fn tool_message<'a>(result: &'a CallResult<'a>) -> Message<'a> {
    Message {
        role: "tool",
        tool_call_id: Some(&result.call_id),
        content: Parts::text(&result.text),
        ..Message::default()
    }
}

fn assistant_message<'a>(reply: &'a Reply<'a>, format: ReplyFormat) -> Message<'a> {
    let mut message = Message { role: "assistant", tool_calls: tool_calls(reply, format), ..Message::default() };
    if !reply.text.is_empty() {
        message.content = Parts::text(&reply.text);
    }
    match format.reasoning_field {
        ReasoningField::None | ReasoningField::NoneUntilUsed => {}
        ReasoningField::Reasoning => {
            let text = reasoning_text(reply);
            if !text.is_empty() {
                message.reasoning = Some(text);
            }
        }
        ReasoningField::ReasoningContent => message.reasoning_content = Some(reasoning_text(reply)),
        ReasoningField::ReasoningDetails => {
            message.reasoning_details = reply.reasoning.iter().copied().filter_map(reasoning_detail).collect();
        }
    }
    message
}

fn tool_calls<'a>(reply: &'a Reply<'a>, format: ReplyFormat) -> Vec<ToolCall<'a>> {
    let mut calls = Vec::with_capacity(reply.calls.len());
    for call in &reply.calls {
        let function = Function { name: &call.name, arguments: call.input };
        calls.push(ToolCall { id: &call.id, function, extra_content: None });
    }
    if let Some(first) = calls.first_mut() {
        first.extra_content = google_signature(reply, format).map(Box::new);
    }
    calls
}

/// Returns the `extra_content` of a reply's first call: the signature that Google sent, or else a placeholder.
fn google_signature(reply: &Reply<'_>, format: ReplyFormat) -> Option<Value> {
    for block in &reply.reasoning {
        if let Some(ReasoningSignature::Redacted(json)) = &block.signature
            && let Ok(mut stored) = serde_json::from_str::<Map<String, Value>>(json)
            && let Some(extra_content) = stored.remove(EXTRA_CONTENT)
        {
            return Some(extra_content);
        }
    }
    format.requires_signatures.then(|| json!({"google": {"thought_signature": PLACEHOLDER_SIGNATURE}}))
}

/// Joins a reply's blocks of reasoning. A single block, which is the usual case, is not copied.
fn reasoning_text<'a>(reply: &'a Reply<'a>) -> Cow<'a, str> {
    match reply.reasoning[..] {
        [only] => Cow::Borrowed(&only.text),
        _ => reply.reasoning.iter().map(|block| block.text.as_str()).collect(),
    }
}

/// Rebuilds the detail that a block was decoded from. This reverses `decode::detail_signature`.
fn reasoning_detail(block: &Reasoning) -> Option<ReasoningDetail<'_>> {
    let r#type = "reasoning.text";
    let text = block.text.as_str();
    match &block.signature {
        None => Some(ReasoningDetail::Text { r#type, text, signature: None, format: "unknown" }),
        Some(ReasoningSignature::Signature(signature)) => {
            Some(ReasoningDetail::Text { r#type, text, signature: Some(signature), format: CLAUDE_FORMAT })
        }
        Some(ReasoningSignature::Redacted(json)) => {
            let mut detail: Map<String, Value> = serde_json::from_str(json).ok()?;
            // Google's signature goes back on a call, and not as a detail.
            if detail.contains_key(EXTRA_CONTENT) {
                return None;
            }
            if detail.contains_key("signature") {
                detail.insert("text".into(), text.into());
            }
            Some(ReasoningDetail::AsReceived(detail))
        }
    }
}
