//! Tests that every provider type must pass. To cover a new type, add a line to the `on_every_type!` list.

use super::*;
use crate::kit::{aws_frame, eventually};

/// Generates a module of the shared tests for each provider type and model.
macro_rules! on_every_type {
    ($($name:ident: $kind:ident $model:literal,)*) => {
        $(mod $name {
            on_every_type!($kind $model
                a_reply_is_the_same_at_any_chunk_size
                a_conversation_with_images_and_results_is_sent_whole
                cancelling_closes_the_connection
                each_class_of_error_has_its_kind_and_the_vendors_words
                a_cut_reply_never_passes_for_an_answer
            );
        })*
    };
    ($kind:ident $model:literal $($case:ident)*) => {
        $(#[tokio::test]
        async fn $case() {
            super::$case(super::Case::of(super::ProviderType::$kind, $model)).await;
        })*
    };
}

on_every_type! {
    anthropic: Anthropic "claude",
    azure_chat: Azure "mistral",
    azure_responses: Azure "gpt-5",
    bedrock: Bedrock "us.anthropic.claude-v1:0",
    google: Google "gemini-3-pro",
    hyper: Hyper "m",
    litellm: Litellm "m",
    llamacpp: Llamacpp "m",
    lmstudio: Lmstudio "m",
    ollama: Ollama "m",
    omlx: Omlx "m",
    openai_chat: Openai "qwen3",
    openai_compat: OpenaiCompat "m",
    openai_responses: Openai "gpt-5",
    openrouter: Openrouter "m",
    vercel: Vercel "m",
    vertex_claude: GoogleVertex "claude@1",
    vertex_gemini: GoogleVertex "gemini-3-pro",
}

async fn a_reply_is_the_same_at_any_chunk_size(case: Case<'_>) {
    let reply = Reply::text("Olá, 한국 🙂").reasoning("Hm…").and_call("ls", "").and_call("view", r#"{"p":"é"}"#);
    for (size, step) in [1, 2, 5, 64, 10_000].into_iter().zip(1..) {
        let mut outcome = case.answered(reply.clone().usage(7, 3).chunked(size)).await;
        let signatures = format!("{:?}", std::mem::take(&mut outcome.signatures));
        assert_eq!(signatures.matches(Reply::SIGNATURE).count(), usize::from(case.api() != Api::Chat));
        let expected = Outcome {
            text: "Olá, 한국 🙂".into(),
            reasoning: "Hm…".into(),
            started: vec!["ls".into(), "view".into()],
            calls: vec![
                call(&format!("call_{step}_1"), "ls", "{}"),
                call(&format!("call_{step}_2"), "view", r#"{"p":"é"}"#),
            ],
            reason: Some(FinishReason::ToolUse),
            usage: Some(Usage { input: 7, output: 3, ..Usage::default() }),
            ..Outcome::default()
        };
        assert_eq!(outcome, expected);
    }
    let plain = Outcome { text: "Hi".into(), reason: Some(FinishReason::EndTurn), ..Outcome::default() };
    assert_eq!(case.answered(Reply::text("Hi")).await, plain);
}

async fn a_conversation_with_images_and_results_is_sent_whole(case: Case<'_>) {
    let image = png();
    let sent = Case { history: long_history(&[], &image), ..case }.sent().await.raw_body;
    let counts = ["Be brief.", "Look", "Seen.", "Two", "Also", "\"out\"", "AAAA", "Lists."]
        .map(|text| sent.matches(text).count());
    assert_eq!(counts, [1, 1, 1, 1, 1, 2, 2, 1], "{sent}");
}

async fn cancelling_closes_the_connection(case: Case<'_>) {
    case.server.push(Reply::text("x").then_hang());
    let mut shown = case.stream().await.unwrap().filter(|event| {
        std::future::ready(!matches!(event, Ok(ModelEvent::Alive | ModelEvent::Usage(_) | ModelEvent::TextStarted(_))))
    });
    assert_eq!(shown.next().await, Some(Ok(ModelEvent::Delta(Delta::Text("x".into())))));
    assert_eq!(case.server.hang_ups(), 0);
    drop(shown);
    let server = case.server;
    assert!(tokio::task::spawn_blocking(move || eventually(|| server.hang_ups() == 1)).await.unwrap());
}

async fn each_class_of_error_has_its_kind_and_the_vendors_words(case: Case<'_>) {
    use ErrorKind::*;
    let errors: &[(u16, &str, ErrorKind)] = match (case.endpoint.kind, case.api()) {
        (ProviderType::Bedrock, _) => &[
            (403, "The security token included in the request is expired", Unauthorized),
            (429, "Too many requests, please wait before trying again.", RateLimited),
            (429, "Too many tokens per day, please wait before trying again.", QuotaSpent),
            (400, "Input is too long for requested model.", ContextOverflow),
            (503, "Bedrock is unable to process your request.", Server),
            (400, "Malformed input request", Rejected),
        ],
        (_, Api::Gemini) => &[
            (400, "API key not valid. Please pass a valid API key.", Unauthorized),
            (429, "Resource exhausted. Please try again later.", RateLimited),
            (429, "Quota exceeded for metric: generate_requests_per_model_per_day", QuotaSpent),
            (400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", ContextOverflow),
            (503, "The model is overloaded.", Server),
            (400, "Request contains an invalid argument.", Rejected),
        ],
        (_, Api::Messages) => &[
            (401, "invalid x-api-key", Unauthorized),
            (429, "This request would exceed your rate limit", RateLimited),
            (400, "Your credit balance is too low to access the API.", QuotaSpent),
            (400, "prompt is too long: 9 tokens > 8 maximum", ContextOverflow),
            (529, "Overloaded", Server),
            (400, "Output blocked by content filtering policy", Rejected),
        ],
        (_, Api::Chat | Api::Responses) => &[
            (401, "Incorrect API key provided", Unauthorized),
            (429, "Rate limit reached for requests", RateLimited),
            (402, "Insufficient credits", QuotaSpent),
            (400, "Your input exceeds the context window of this model.", ContextOverflow),
            (503, "The engine is currently overloaded", Server),
            (400, "m does not support tools", ToolsRejected),
            (400, "Your request was rejected by our safety system.", Rejected),
        ],
    };
    for &(status, words, kind) in errors {
        let body = match case.endpoint.kind {
            ProviderType::Bedrock => json!({"message": words}),
            _ => json!({"error": {"message": words}}),
        };
        let error = case.failure(Reply::raw(status, "application/json", body.to_string())).await;
        assert_eq!((error.kind, error.status, error.message.as_str()), (kind, Some(status), words));
    }
}

async fn a_cut_reply_never_passes_for_an_answer(case: Case<'_>) {
    let outcome = case.answered(Reply::text("So").and_call("ls", "{}").then_cut()).await;
    assert_eq!((outcome.calls, outcome.error.unwrap().kind), (vec![], ErrorKind::Interrupted));
}

#[tokio::test]
async fn bedrock_error_frames_and_damaged_frames_fail_the_stream() {
    let case = Case::new(ProviderType::Bedrock);
    let stream = |body: Vec<u8>| Reply::raw(200, "application/vnd.amazon.eventstream", body);
    let frame = aws_frame((":exception-type", "throttlingException"), &json!({"message": "Slow down"}));
    let error = case.failure(stream(frame.clone())).await;
    assert_eq!((error.kind, error.message.as_str()), (ErrorKind::RateLimited, "Slow down"));
    for at in 0..frame.len() {
        let mut damaged = frame.clone();
        damaged[at] ^= 0x40;
        assert_eq!(case.failure(stream(damaged)).await.kind, ErrorKind::Interrupted, "byte {at}");
    }
}

#[tokio::test]
async fn clouds_name_the_model_in_the_path() {
    let place = "projects/shop/locations/global/publishers";
    for (kind, model, path) in [
        (ProviderType::Bedrock, "arn:a/b:0", "/model/arn%3Aa%2Fb%3A0/invoke-with-response-stream".to_owned()),
        (
            ProviderType::GoogleVertex,
            "claude-20250929",
            format!("/v1/{place}/anthropic/models/claude@20250929:streamRawPredict"),
        ),
        (ProviderType::GoogleVertex, "g", format!("/v1beta1/{place}/google/models/g:streamGenerateContent?alt=sse")),
        (ProviderType::Google, "../g?", "/v1beta/models/..%2Fg%3F:streamGenerateContent?alt=sse".to_owned()),
    ] {
        let mut case = Case::of(kind, model);
        case.endpoint.base_url = case.server.origin();
        let sent = case.sent().await;
        assert_eq!((sent.path, &sent.body["model"]), (path, &Value::Null));
        assert_eq!(sent.raw_body.contains("cache_control"), case.api() == Api::Messages);
    }
}
