//! Writes the history as the input items of the Responses API, which borrow all their text from it.

use crush_domain::context::history::{Content, Entry, Reply};
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::decode::StoredReasoning;
use crate::body::{self, IMAGE_INTRO, data_url};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Item<'a> {
    /// A message that is one string, from the system or the model.
    #[serde(rename = "message")]
    Text {
        role: &'static str,
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'static str>,
    },
    /// A message of several parts, from the user.
    #[serde(rename = "message")]
    Prompt {
        role: &'static str,
        content: Vec<Part<'a>>,
    },
    Reasoning {
        id: String,
        summary: Vec<Part<'a>>,
        encrypted_content: String,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part<'a> {
    InputText {
        text: &'a str,
    },
    InputImage {
        #[serde(serialize_with = "data_url")]
        image_url: &'a Media,
        detail: &'static str,
    },
    SummaryText {
        text: &'a str,
    },
}

impl<'a> Part<'a> {
    fn image(media: &'a Media) -> Self {
        Self::InputImage { image_url: media, detail: "auto" }
    }

    fn from_content(content: &'a Content<'a>) -> Self {
        match content {
            Content::Text(text) => Self::InputText { text },
            Content::Image(media) => Self::image(media),
        }
    }
}

/// Returns the system message, if there is one, and then the history.
pub(super) fn items<'a>(
    request: &ModelRequest<'a>,
    system: Option<&'a str>,
    system_role: &'static str,
) -> Vec<Item<'a>> {
    let has_phases = has_phases(&request.model.id);
    let mut items = Vec::new();
    if let Some(content) = system {
        items.push(Item::Text { role: system_role, content, phase: None });
    }
    // Nothing may come between the results of one step, so prompts and images wait here.
    let mut user_parts = Vec::new();
    for (index, entry) in request.history.iter().enumerate() {
        match entry {
            Entry::User(content) => user_parts.extend(content.iter().map(Part::from_content)),
            Entry::Assistant(reply) => push_reply(&mut items, reply, has_phases.then_some(phase(reply))),
            Entry::Result(result) => {
                items.push(Item::FunctionCallOutput { call_id: &result.call_id, output: &result.text });
                if let Some(media) = result.image {
                    user_parts.extend([Part::InputText { text: IMAGE_INTRO }, Part::image(media)]);
                }
            }
        }
        if !user_parts.is_empty() && body::ends_user_turn(request.history, index) {
            items.push(Item::Prompt { role: "user", content: std::mem::take(&mut user_parts) });
        }
    }
    items
}

/// Whether the model needs a `phase` on its earlier messages. From GPT-5.3 Codex on, a model takes what it said before
/// a call for a final answer, unless that is labelled as commentary.
fn has_phases(model: &str) -> bool {
    model.starts_with("gpt-5.3-codex") || gpt_version(model).is_some_and(|version| version > 5.35)
}

/// Returns 5.4 for `gpt-5.4-mini`.
fn gpt_version(model: &str) -> Option<f64> {
    model.strip_prefix("gpt-")?.split('-').next()?.parse().ok()
}

fn phase(reply: &Reply<'_>) -> &'static str {
    if reply.calls.is_empty() { "final_answer" } else { "commentary" }
}

fn push_reply<'a>(items: &mut Vec<Item<'a>>, reply: &'a Reply<'a>, phase: Option<&'static str>) {
    items.extend(reply.reasoning.iter().copied().filter_map(reasoning_item));
    if !reply.text.is_empty() {
        items.push(Item::Text { role: "assistant", content: &reply.text, phase });
    }
    for call in &reply.calls {
        items.push(Item::FunctionCall { call_id: &call.id, name: &call.name, arguments: call.input });
    }
}

/// Returns `None` for reasoning that did not come encrypted, which the API does not take back.
fn reasoning_item(block: &Reasoning) -> Option<Item<'_>> {
    let Some(ReasoningSignature::Redacted(json)) = &block.signature else { return None };
    let stored: StoredReasoning = serde_json::from_str(json).ok()?;
    let summary = if block.text.is_empty() { Vec::new() } else { vec![Part::SummaryText { text: &block.text }] };
    Some(Item::Reasoning { id: stored.id, summary, encrypted_content: stored.data })
}
