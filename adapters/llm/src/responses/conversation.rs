//! History as input items, which borrow all their text.

use crush_domain::context::history::{Content, Entry, Reply};
use crush_domain::session::message::{Media, Reasoning, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::decode::StoredReasoning;
use crate::body::{IMAGE_INTRO, data_url};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Item<'a> {
    #[serde(rename = "message")]
    Text {
        role: &'static str,
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'static str>,
    },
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

fn image(image_url: &Media) -> Part<'_> {
    Part::InputImage { image_url, detail: "auto" }
}

pub(super) fn items<'a>(request: &ModelRequest<'a>, system: Option<&'a str>, reasons: bool) -> Vec<Item<'a>> {
    let (history, has_phases) = (request.history, has_phases(&request.model.id));
    let role = if reasons { "developer" } else { "system" };
    let mut items: Vec<_> = system.map(|content| Item::Text { role, content, phase: None }).into_iter().collect();
    // Nothing may come between the results of one step.
    let mut shown = Vec::new();
    for (at, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => shown.extend(content.iter().map(|piece| match piece {
                Content::Text(text) => Part::InputText { text },
                Content::Image(media) => image(media),
            })),
            Entry::Assistant(reply) => items.extend(assistant(reply, has_phases)),
            Entry::Result(result) => {
                items.push(Item::FunctionCallOutput { call_id: &result.call_id, output: &result.text });
                shown.extend(
                    result.image.into_iter().flat_map(|media| [Part::InputText { text: IMAGE_INTRO }, image(media)]),
                );
            }
        }
        if !shown.is_empty() && matches!(history.get(at + 1), None | Some(Entry::Assistant(_))) {
            items.push(Item::Prompt { role: "user", content: std::mem::take(&mut shown) });
        }
    }
    items
}

/// From GPT-5.3 Codex on, a model takes what it said before a call for a final answer unless that is labelled.
fn has_phases(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse::<f64>().ok());
    version.is_some_and(|version| version > 5.35) || model.starts_with("gpt-5.3-codex")
}

fn assistant<'a>(reply: &'a Reply<'a>, has_phases: bool) -> impl Iterator<Item = Item<'a>> {
    let phase = has_phases.then_some(if reply.calls.is_empty() { "final_answer" } else { "commentary" });
    let text = (!reply.text.is_empty()).then(|| Item::Text { role: "assistant", content: &reply.text, phase });
    let calls = reply.calls.iter();
    let calls = calls.map(|call| Item::FunctionCall { call_id: &call.id, name: &call.name, arguments: call.input });
    reply.reasoning.iter().filter_map(|block| reasoning(block)).chain(text).chain(calls)
}

fn reasoning(Reasoning { text, seal, .. }: &Reasoning) -> Option<Item<'_>> {
    let Some(ReasoningSignature::Redacted(json)) = seal else { return None };
    let StoredReasoning { id, data } = serde_json::from_str(json).ok()?;
    let summary = (!text.is_empty()).then(|| Part::SummaryText { text }).into_iter().collect();
    Some(Item::Reasoning { id, summary, encrypted_content: data })
}
