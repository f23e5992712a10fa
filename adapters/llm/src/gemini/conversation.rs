//! Writes the history as Gemini's turns of parts, which borrow all their text from it.

use crush_domain::context::history::{CallResult, Content, Entry, Reply};
use crush_domain::model::family;
use crush_domain::session::message::{Media, ReasoningSignature};
use crush_ports::model::ModelRequest;
use serde::Serialize;

use super::decode::StoredSignature;
use crate::body::{self, IMAGE_INTRO, raw_json};

/// Gemini 3 refuses a call that it has not signed. Google names this value for calls that another model made.
pub(crate) const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
pub(super) struct Turn<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: PartData<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum PartData<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall(FunctionCall<'a>),
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
    },
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    name: &'a str,
    #[serde(serialize_with = "raw_json")]
    args: &'a str,
}

/// A tool's output, under a key that says whether the call failed.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome<'a> {
    Result(&'a str),
    Error(&'a str),
}

impl<'a> Part<'a> {
    fn new(data: PartData<'a>) -> Self {
        Self { data, thought_signature: None }
    }

    fn text(text: &'a str) -> Self {
        Self::new(PartData::Text(text))
    }

    fn image(media: &'a Media) -> Self {
        Self::new(PartData::InlineData { mime_type: &media.mime_type, data: &media.base64 })
    }

    fn from_content(content: &'a Content<'a>) -> Self {
        match content {
            Content::Text(text) => Self::text(text),
            Content::Image(media) => Self::image(media),
        }
    }
}

/// What this request's model demands of tool calls.
#[derive(Clone, Copy)]
struct CallFormat {
    takes_ids: bool,
    requires_signatures: bool,
}

pub(super) fn system_instruction(text: &str) -> Turn<'_> {
    Turn { role: "user", parts: vec![Part::text(text)] }
}

/// Returns the history as turns. `preamble` goes before the first prompt.
pub(super) fn turns<'a>(request: &ModelRequest<'a>, preamble: Option<&'a str>) -> Vec<Turn<'a>> {
    let identifies_calls = family::identifies_gemini_calls(&request.model.id);
    let format = CallFormat { takes_ids: identifies_calls, requires_signatures: identifies_calls };
    let mut turns = Vec::new();
    // A turn of results holds one part for each call and nothing else, so prompts and images get a turn after it.
    let mut result_parts = Vec::new();
    let mut user_parts = Vec::new();
    if let Some(preamble) = preamble {
        user_parts.push(Part::text(preamble));
    }
    // A result must name its tool. Results come in the order of the last reply's calls.
    let mut unanswered_calls = [].iter();

    for (index, entry) in request.history.iter().enumerate() {
        match entry {
            Entry::User(content) => user_parts.extend(content.iter().map(Part::from_content)),
            Entry::System(update) => user_parts.push(Part::text(update.text)),
            Entry::Assistant(reply) => {
                turns.push(model_turn(reply, format));
                unanswered_calls = reply.calls.iter();
            }
            Entry::Result(result) => {
                let tool_name = unanswered_calls.next().map_or("", |call| &call.name);
                result_parts.push(function_response(result, tool_name, format));
                if let Some(media) = result.image {
                    user_parts.extend([Part::text(IMAGE_INTRO), Part::image(media)]);
                }
            }
        }
        if body::ends_user_turn(request.history, index) {
            for parts in [&mut result_parts, &mut user_parts] {
                if !parts.is_empty() {
                    turns.push(Turn { role: "user", parts: std::mem::take(parts) });
                }
            }
        }
    }
    turns
}

fn function_response<'a>(result: &'a CallResult<'a>, name: &'a str, format: CallFormat) -> Part<'a> {
    let id = format.takes_ids.then_some(&*result.call_id);
    let response = if result.is_error { Outcome::Error(&result.text) } else { Outcome::Result(&result.text) };
    Part::new(PartData::FunctionResponse { id, name, response })
}

fn model_turn<'a>(reply: &'a Reply<'a>, format: CallFormat) -> Turn<'a> {
    let mut parts = Vec::with_capacity(1 + reply.calls.len());
    if !reply.text.is_empty() {
        parts.push(Part::text(&reply.text));
    }
    let first_call = parts.len();
    for call in &reply.calls {
        let id = format.takes_ids.then_some(&*call.id);
        parts.push(Part::new(PartData::FunctionCall(FunctionCall { id, name: &call.name, args: call.input })));
    }

    // Each signature goes back on the call that it came on, or else on the first part.
    for block in &reply.reasoning {
        let Some(ReasoningSignature::Redacted(json)) = &block.signature else { continue };
        let Ok(signature) = serde_json::from_str::<StoredSignature>(json) else { continue };
        let position = signature.call.map_or(0, |call| call.saturating_add(first_call));
        if let Some(part) = parts.get_mut(position) {
            part.thought_signature = Some(signature.data);
        }
    }
    if format.requires_signatures
        && let Some(call) = parts.get_mut(first_call)
        && call.thought_signature.is_none()
    {
        call.thought_signature = Some(PLACEHOLDER_SIGNATURE.into());
    }
    Turn { role: "model", parts }
}
