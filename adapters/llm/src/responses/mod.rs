//! OpenAI Responses. Nothing is stored with the provider, so each request brings the whole history.

mod conversation;
pub(crate) mod decode;

use crush_domain::model::provider::Api;
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::{Value, json};

use crate::body::{self, Fields};
use crate::error::ProviderError;
use crate::{Exchange, chat, target};

/// The API refuses a lower limit.
const LEAST_OUTPUT_TOKENS: u64 = 16;
/// The `provider_options` that are sent as they are.
const PASSED_ON: [&str; 10] = [
    "instructions",
    "max_tool_calls",
    "metadata",
    "parallel_tool_calls",
    "previous_response_id",
    "prompt_cache_key",
    "safety_identifier",
    "service_tier",
    "store",
    "user",
];
const OTHER_OPTIONS: [&str; 6] =
    ["include", "logprobs", "reasoning_effort", "reasoning_summary", "strict_json_schema", "text_verbosity"];

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    strict: bool,
}

pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let id = request.model.id.to_ascii_lowercase();
    let reasons = (request.model.can_reason || chat::is_openai_reasoning_model(&id) || id.starts_with("codex-"))
        && !id.contains("-chat");
    let strict = body::option(request, "strict_json_schema") == true;
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict,
    });
    let system = body::system_text(request);
    let input = conversation::items(request, system.as_deref(), reasons);
    Ok(Exchange {
        path: "/responses".into(),
        headers: target::credentials(request.endpoint, Api::Responses)?,
        body: fields(request, reasons).encode(
            request,
            ("", None::<()>),
            &tools.collect::<Vec<_>>(),
            ("input", &input),
        )?,
        decoder: Box::new(decode::EventDecoder::default()),
        notices: Vec::new(),
    })
}

fn fields(request: &ModelRequest<'_>, reasons: bool) -> Fields {
    body::note_unused_options(request, |name| PASSED_ON.contains(&name) || OTHER_OPTIONS.contains(&name));
    let (mut fields, tuning, option) = (Fields::default(), request.tuning, |name| body::option(request, name));
    fields.set("model", request.model.id.as_str());
    fields.set("stream", true);
    fields.set("store", false);
    fields.set("max_output_tokens", tuning.max_tokens.map(|limit| limit.max(LEAST_OUTPUT_TOKENS)));
    fields.set("prompt_cache_key", Some(request.session).filter(|session| !session.is_empty() && !request.one_off));

    let mut include = option("include").as_array().cloned().unwrap_or_default();
    let mut ask_for = |what: &str| include.extend(include.iter().all(|other| other != what).then(|| what.into()));
    if reasons {
        let mut reasoning = Fields::default();
        reasoning.set("effort", option("reasoning_effort").as_str().or(tuning.effort.as_deref()));
        // An organisation that is not verified is refused summaries, so there must be a way to ask for none.
        reasoning
            .set("summary", Some(option("reasoning_summary").as_str().unwrap_or("auto")).filter(|it| *it != "none"));
        fields.set("reasoning", reasoning);
        ask_for("reasoning.encrypted_content");
    } else {
        fields.set("temperature", tuning.sampling.temperature);
        fields.set("top_p", tuning.sampling.top_p);
    }
    if option("logprobs") == true || option("logprobs").is_u64() {
        fields.set("top_logprobs", option("logprobs").as_u64());
        ask_for("message.output_text.logprobs");
    }
    fields.set("include", Some(include).filter(|include| !include.is_empty()));
    fields.set("text", option("text_verbosity").as_str().map(|verbosity| json!({"verbosity": verbosity})));
    for name in PASSED_ON.into_iter().filter(|name| !option(name).is_null()) {
        fields.set(name, option(name).clone());
    }
    fields
}
