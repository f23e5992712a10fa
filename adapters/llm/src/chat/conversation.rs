//! History as chat messages, which borrow all their text.

use std::borrow::Cow;

use crush_domain::context::history::{Content, Entry, Reply};
use crush_domain::model::provider::ProviderType;
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::decode::{CLAUDE_FORMAT, EXTRA_CONTENT};
use super::vendors::{self, ReasoningField};
use crate::body::{self, CacheControl, IMAGE_INTRO, data_url};

#[derive(Default, Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "content")]
    content: Vec<Part<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Detail<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Box<Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Detail<'a> {
    Text {
        r#type: &'static str,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
        format: &'static str,
    },
    AsReceived(Map<String, Value>),
}

/// Text alone goes as one string, which every server takes.
fn content<S: Serializer>(parts: &[Part<'_>], serializer: S) -> Result<S::Ok, S::Error> {
    fn plain<'a>(part: &Part<'a>) -> Option<&'a str> {
        if let Part::Text { text, cache_control: None } = part { Some(text) } else { None }
    }
    if let [Part::Text { text, cache_control: None }] = parts {
        return serializer.serialize_str(text);
    }
    if !parts.iter().all(|part| plain(part).is_some()) {
        return parts.serialize(serializer);
    }
    serializer.collect_str(&std::fmt::from_fn(|f| {
        let mut texts = parts.iter().filter_map(plain).enumerate();
        texts.try_for_each(|(n, text)| write!(f, "{}{text}", if n == 0 { "" } else { "\n\n" }))
    }))
}

fn text(text: &str) -> Part<'_> {
    Part::Text { text, cache_control: None }
}

fn image(url: &Media) -> Part<'_> {
    Part::ImageUrl { image_url: Image { url } }
}

pub(super) fn messages<'a>(request: &ModelRequest<'a>, system: Option<&'a str>) -> Vec<Message<'a>> {
    let (history, kind) = (request.history, request.endpoint.kind);
    let has_reasoned = history
        .iter()
        .any(|entry| matches!(entry, Entry::Assistant(r) if r.reasoning.iter().any(|block| !block.text.is_empty())));
    let replay = vendors::replay(request, has_reasoned);
    let wants_signatures = request.endpoint.base_url.contains("googleapis.com") && request.model.id.contains("gemini");
    let cache = CacheControl::of(request).filter(|_| matches!(kind, ProviderType::Openrouter | ProviderType::Vercel));
    let is_cache_point = body::cache_points(history);

    let mut messages = Vec::with_capacity(history.len() + 2);
    messages.extend(system.map(|system| Message { role: "system", content: vec![text(system)], ..Message::default() }));
    mark_last(&mut messages, cache, kind);
    // A tool message holds only text, and nothing may come between those of one step.
    let mut shown = Vec::new();
    for (at, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => shown.extend(content.iter().map(|item| match item {
                Content::Text(body) => text(body),
                Content::Image(media) => image(media),
            })),
            Entry::Assistant(reply) => messages.push(assistant(reply, replay, wants_signatures)),
            Entry::Result(result) => {
                let (tool_call_id, content) = (Some(&*result.call_id), vec![text(&result.text)]);
                messages.push(Message { role: "tool", tool_call_id, content, ..Message::default() });
                if let Some(media) = result.image {
                    shown.extend([text(IMAGE_INTRO), image(media)]);
                }
            }
        }
        if !shown.is_empty() && matches!(history.get(at + 1), None | Some(Entry::Assistant(_))) {
            messages.push(Message { role: "user", content: std::mem::take(&mut shown), ..Message::default() });
        }
        if is_cache_point(at) {
            mark_last(&mut messages, cache, kind);
        }
    }
    messages
}

/// OpenRouter looks for a marker on a prompt's text; otherwise it goes on the message.
fn mark_last(messages: &mut [Message<'_>], marker: Option<CacheControl>, kind: ProviderType) {
    let Some(message) = messages.last_mut() else { return };
    let is_on_text = kind == ProviderType::Openrouter && message.role != "tool";
    match message.content.iter_mut().rfind(|part| matches!(part, Part::Text { .. })) {
        Some(Part::Text { cache_control, .. }) if is_on_text => *cache_control = marker,
        _ => message.cache_control = marker,
    }
}

fn assistant<'a>(reply: &'a Reply<'a>, replay: ReasoningField, wants_signatures: bool) -> Message<'a> {
    let thought = || match reply.reasoning[..] {
        [only] => Cow::Borrowed(only.text.as_str()),
        _ => reply.reasoning.iter().map(|block| block.text.as_str()).collect(),
    };
    let calls = reply.calls.iter();
    let unsigned =
        || wants_signatures.then(|| serde_json::json!({"google": {"thought_signature": crate::gemini::NO_SIGNATURE}}));
    let mut signature = reply.reasoning.iter().find_map(extra_content).or_else(unsigned).map(Box::new);
    Message {
        role: "assistant",
        content: if reply.text.is_empty() { Vec::new() } else { vec![text(&reply.text)] },
        reasoning: (replay == ReasoningField::Plain).then(thought).filter(|thought| !thought.is_empty()),
        reasoning_content: (replay == ReasoningField::Content).then(thought),
        reasoning_details: reply
            .reasoning
            .iter()
            .filter(|_| replay == ReasoningField::Details)
            .filter_map(detail)
            .collect(),
        tool_calls: calls
            .map(|call| ToolCall {
                id: &call.id,
                function: Function { name: &call.name, arguments: call.input },
                extra_content: signature.take(),
            })
            .collect(),
        ..Message::default()
    }
}

fn extra_content(block: &&Reasoning) -> Option<Value> {
    let Some(ReasoningSignature::Redacted(json)) = &block.seal else { return None };
    serde_json::from_str::<Map<String, Value>>(json).ok()?.remove(EXTRA_CONTENT)
}

/// The reverse of how `decode` seals a block.
fn detail<'a>(Reasoning { text, seal, .. }: &&'a Reasoning) -> Option<Detail<'a>> {
    let r#type = "reasoning.text";
    Some(match seal {
        None => Detail::Text { r#type, text, signature: None, format: "unknown" },
        Some(ReasoningSignature::Signature(proof)) => {
            Detail::Text { r#type, text, signature: Some(proof), format: CLAUDE_FORMAT }
        }
        Some(ReasoningSignature::Redacted(json)) => {
            let mut detail =
                serde_json::from_str::<Map<_, Value>>(json).ok().filter(|it| !it.contains_key(EXTRA_CONTENT))?;
            if detail.contains_key("signature") {
                detail.insert("text".into(), text.as_str().into());
            }
            Detail::AsReceived(detail)
        }
    })
}
