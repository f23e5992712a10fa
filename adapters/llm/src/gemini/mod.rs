//! Google's Gemini API, on its own and on Vertex AI.

mod conversation;
pub(crate) mod decode;
mod schema;

use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

pub(crate) use self::conversation::NO_SIGNATURE;
use crate::body::{self, Fields};
use crate::error::ProviderError;
use crate::{Exchange, cloud, target};

const DEFAULT_BUDGET: u64 = 2000;
const OPTIONS: [&str; 3] = ["thinking_config", "safety_settings", "cached_content"];

pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let id = request.model.id.trim_start_matches("models/");
    let model = format!("models/{}:streamGenerateContent?alt=sse", target::segment(id));
    let path = match request.endpoint.kind {
        ProviderType::GoogleVertex => {
            format!("/v1beta1/{}/publishers/google/{model}", cloud::vertex_location_path(request.endpoint)?)
        }
        _ => format!("/v1beta/{model}"),
    };

    let (mut functions, mut notices) = (Vec::new(), Vec::new());
    for tool in request.tools {
        match schema::declaration(tool) {
            Ok(function) => functions.push(function),
            Err(why) => notices.push(format!("Gemini cannot be given the tool {}: {why}.", tool.name)),
        }
    }
    let tools = (!functions.is_empty()).then(|| json!({"functionDeclarations": functions}));
    let system = body::system_text(request);
    // Gemma has no system role.
    let (instruction, lead) =
        if id.starts_with("gemma-") { (None, system.as_deref()) } else { (system.as_deref(), None) };
    let body = fields(request, id).encode(
        request,
        ("systemInstruction", instruction.map(conversation::instruction)),
        tools.as_slice(),
        ("contents", &conversation::of(request, lead)),
    )?;
    let headers = target::credentials(request.endpoint, Api::Gemini)?;
    Ok(Exchange { path, headers, body, decoder: Box::new(decode::ChunkDecoder::default()), notices })
}

fn fields(request: &ModelRequest<'_>, id: &str) -> Fields {
    body::note_unused_options(request, |name| OPTIONS.contains(&name));
    let (mut generation, sampling) = (Fields::default(), &request.tuning.sampling);
    generation.set("maxOutputTokens", request.tuning.max_tokens);
    generation.set("temperature", sampling.temperature);
    generation.set("topP", sampling.top_p);
    generation.set("topK", sampling.top_k);
    generation.set("frequencyPenalty", sampling.frequency_penalty);
    generation.set("presencePenalty", sampling.presence_penalty);
    generation.set("thinkingConfig", thinking(request, id));

    let mut fields = Fields::default();
    fields.set("generationConfig", generation);
    fields.set("safetySettings", body::option(request, "safety_settings").clone());
    fields.set("cachedContent", body::option(request, "cached_content").clone());
    fields
}

/// Gemini 2 takes a budget and later ones a level. Both at once are refused.
fn thinking(request: &ModelRequest<'_>, id: &str) -> Option<Fields> {
    let (own, tuning) = (body::option(request, "thinking_config"), request.tuning);
    if !request.model.can_reason && !tuning.think && own.is_null() {
        return None;
    }
    let mut thinking = Fields::default();
    thinking.set("includeThoughts", own["include_thoughts"] != false);
    match (&own["thinking_budget"], own["thinking_level"].as_str()) {
        (budget @ Value::Number(_), _) => thinking.set("thinkingBudget", budget.clone()),
        (_, None) if id.starts_with("gemini-2") => thinking.set("thinkingBudget", DEFAULT_BUDGET),
        (_, level) => thinking.set("thinkingLevel", level.or(tuning.effort.as_deref()).map(str::to_uppercase)),
    }
    Some(thinking)
}
