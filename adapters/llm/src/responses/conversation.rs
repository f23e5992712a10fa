//! Writes the history as the input items of the Responses API, which borrow all their text from it.

use crush_domain::context::history::{Content, Entry, Reply, ReplyBlock};
use crush_domain::model::family;
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::decode::StoredReasoning;
use super::tools::Tool;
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
        phase: Option<&'a str>,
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
    /// Tools that the model has from here on, beside those at the top of the request.
    AdditionalTools {
        role: &'static str,
        tools: Vec<Tool<'a>>,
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
    let needs_phases = family::needs_phases(&request.model.id);
    let mut items = Vec::new();
    if let Some(content) = system {
        items.push(Item::Text { role: system_role, content, phase: None });
    }
    // Nothing may come between the results of one step, so prompts and images wait here.
    let mut user_parts = Vec::new();
    for (index, entry) in request.history.iter().enumerate() {
        match entry {
            Entry::User(content) => user_parts.extend(content.iter().map(Part::from_content)),
            Entry::Assistant(reply) => push_reply(&mut items, reply, needs_phases),
            Entry::System(update) => {
                if !update.tools.is_empty() {
                    let tools = update.tools.iter().map(|definition| Tool::new(definition, request)).collect();
                    items.push(Item::AdditionalTools { role: "developer", tools });
                }
                if !update.text.is_empty() {
                    items.push(Item::Text { role: system_role, content: update.text, phase: None });
                }
            }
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

/// Adds a reply's items in the order in which they came.
fn push_reply<'a>(items: &mut Vec<Item<'a>>, reply: &'a Reply<'a>, needs_phases: bool) {
    for block in reply.blocks() {
        match block {
            ReplyBlock::Reasoning(reasoning) => items.extend(reasoning_item(reasoning)),
            ReplyBlock::Text { text, phase } => {
                let phase = match phase {
                    "" if !needs_phases => None,
                    // Text that came without a label, as another model's does, is labelled by what followed it.
                    "" if reply.calls.is_empty() => Some("final_answer"),
                    "" => Some("commentary"),
                    received => Some(received),
                };
                items.push(Item::Text { role: "assistant", content: text, phase });
            }
            ReplyBlock::Call(call) => {
                items.push(Item::FunctionCall { call_id: &call.id, name: &call.name, arguments: call.input });
            }
        }
    }
}

/// Returns `None` for reasoning that did not come encrypted, which the API does not take back.
fn reasoning_item(block: &Reasoning) -> Option<Item<'_>> {
    let Some(ReasoningSignature::Redacted(json)) = &block.signature else { return None };
    let stored: StoredReasoning = serde_json::from_str(json).ok()?;
    let summary = if block.text.is_empty() { Vec::new() } else { vec![Part::SummaryText { text: &block.text }] };
    Some(Item::Reasoning { id: stored.id, summary, encrypted_content: stored.data })
}
