//! History as turns of parts, which borrow all their text.

use crush_domain::context::history::{CallResult, Content, Entry, Reply};
use crush_domain::model::provider::ProviderType;
use crush_domain::session::message::{Media, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::decode::StoredSignature;
use crate::body::{IMAGE_INTRO, verbatim};

/// Gemini 3 refuses a call that it has not signed. Google names this value for calls that another model made.
pub(crate) const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
pub(super) struct Turn<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Data<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Data<'a> {
    Text(&'a str),
    #[serde(rename = "inlineData")]
    Inline {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall(Call<'a>),
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
    },
}

#[derive(Serialize)]
struct Call<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    name: &'a str,
    #[serde(serialize_with = "verbatim")]
    args: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome<'a> {
    Result(&'a str),
    Error(&'a str),
}

impl<'a> From<Data<'a>> for Part<'a> {
    fn from(data: Data<'a>) -> Self {
        Self { data, thought_signature: None }
    }
}

fn image(media: &Media) -> Data<'_> {
    Data::Inline { mime_type: &media.mime_type, data: &media.base64 }
}

pub(super) fn instruction(text: &str) -> Turn<'_> {
    Turn { role: "user", parts: vec![Data::Text(text).into()] }
}

/// `lead` goes before the first prompt.
pub(super) fn of<'a>(request: &ModelRequest<'a>, lead: Option<&'a str>) -> Vec<Turn<'a>> {
    let (history, takes_ids) = (request.history, request.endpoint.kind != ProviderType::GoogleVertex);
    let checks_signatures = !["gemini-1", "gemini-2", "gemma"].iter().any(|older| request.model.id.contains(older));
    let (mut turns, mut calls) = (Vec::new(), [].iter());
    // A turn of results holds as many parts as there were calls, and nothing else.
    let (mut results, mut shown): (Vec<Part<'_>>, Vec<_>) = (Vec::new(), lead.map(Data::Text).into_iter().collect());
    for (at, entry) in history.iter().enumerate() {
        match entry {
            Entry::User(content) => shown.extend(content.iter().map(|piece| match piece {
                Content::Text(text) => Data::Text(text),
                Content::Image(media) => image(media),
            })),
            Entry::Assistant(reply) => {
                turns.push(Turn { role: "model", parts: model(reply, takes_ids, checks_signatures) });
                calls = reply.calls.iter();
            }
            Entry::Result(CallResult { call_id, text, image: media, is_error }) => {
                let (id, name) = (takes_ids.then_some(&**call_id), calls.next().map_or("", |call| &call.name));
                let response = if *is_error { Outcome::Error(text) } else { Outcome::Result(text) };
                results.push(Data::FunctionResponse { id, name, response }.into());
                shown.extend(media.iter().flat_map(|media| [Data::Text(IMAGE_INTRO), image(media)]));
            }
        }
        if matches!(history.get(at + 1), None | Some(Entry::Assistant(_))) {
            let both = [std::mem::take(&mut results), shown.drain(..).map(Part::from).collect()];
            turns.extend(both.into_iter().filter(|parts| !parts.is_empty()).map(|parts| Turn { role: "user", parts }));
        }
    }
    turns
}

fn model<'a>(reply: &'a Reply<'a>, takes_ids: bool, checks_signatures: bool) -> Vec<Part<'a>> {
    let text = (!reply.text.is_empty()).then(|| Data::Text(&reply.text));
    let first_call = usize::from(text.is_some());
    let calls = reply.calls.iter();
    let calls = calls
        .map(|call| Data::FunctionCall(Call { id: takes_ids.then_some(&call.id), name: &call.name, args: call.input }));
    let mut parts: Vec<_> = text.into_iter().chain(calls).map(Part::from).collect();
    for block in &reply.reasoning {
        if let Some(ReasoningSignature::Redacted(json)) = &block.seal
            && let Ok(StoredSignature { data, call }) = serde_json::from_str(json)
            && let Some(part) = parts.get_mut(call.map_or(0, |call| call.saturating_add(first_call)))
        {
            part.thought_signature = Some(data);
        }
    }
    if let Some(call) = parts.get_mut(first_call).filter(|_| checks_signatures) {
        call.thought_signature.get_or_insert_with(|| NO_SIGNATURE.into());
    }
    parts
}
