//! Replays recorded responses of real providers, and compares what we read with what the vendors' SDKs read.

use std::fs;

use super::*;

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn chat_recordings_read_as_the_sdk_reads_them() {
    replay_all("openai-chat", Case::on(Api::Chat), 118).await;
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn responses_recordings_read_as_the_sdk_reads_them() {
    replay_all("openai-responses", Case::on(Api::Responses), 34).await;
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn messages_recordings_read_as_the_sdk_reads_them() {
    replay_all("anthropic", Case::on(Api::Messages), 24).await;
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn bedrock_recordings_read_as_the_sdk_reads_them() {
    replay_all("anthropic-bedrock", Case::new(ProviderType::Bedrock), 7).await;
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn gemini_recordings_read_as_the_sdk_reads_them() {
    replay_all("gemini", Case::on(Api::Gemini), 35).await;
}

/// Replays each of the `count` recordings of `dialect` at several chunk sizes.
async fn replay_all(dialect: &str, case: Case<'_>, count: usize) {
    let root = crate::kit::test_data("wire");
    let folders: Vec<_> = fs::read_dir(root.join(dialect)).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(folders.len(), count);
    for folder in &folders {
        let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let body = fs::read(folder.join(expected["body_file"].as_str().unwrap())).unwrap();
        let smallest = if body.len() < 4000 { 1 } else { 29 };
        let status = serde_json::from_value(expected["status"].clone()).unwrap();
        let reply = Reply::raw(status, expected["content_type"].as_str().unwrap(), body);
        for size in [smallest, 211, 4096, usize::MAX] {
            let outcome = case.answered(reply.clone().chunked(size)).await;
            compare(&outcome, &expected, &format!("{} in chunks of {size}", folder.display()));
        }
    }
}

fn compare(outcome: &Outcome, expected: &Value, name: &str) {
    assert_eq!(outcome.text, expected["text"], "{name}");
    assert_eq!(outcome.reasoning, expected["reasoning"], "{name}");
    let args = |call: &ToolCall| serde_json::from_str::<Value>(&call.input).unwrap();
    let calls = outcome
        .calls
        .iter()
        .map(|call| json!({"id": Some(&call.id).filter(|id| !id.is_empty()), "name": call.name, "args": args(call)}));
    assert_eq!(calls.collect::<Value>(), expected["tool_calls"], "{name}");
    assert_eq!(outcome.signatures.iter().map(opaque_value).collect::<Value>(), expected["signatures"], "{name}");
    assert_eq!(outcome.usage.map(|usage| Usage { billed: None, ..usage }), usage(expected), "{name}");

    let reason = match expected["stop_reason"].as_str() {
        Some("stop" | "end_turn" | "completed" | "STOP") if outcome.calls.is_empty() => Some(FinishReason::EndTurn),
        Some("max_output_tokens" | "MAX_TOKENS") => Some(FinishReason::MaxTokens),
        Some("stop" | "tool_calls" | "tool_use" | "completed" | "STOP") => Some(FinishReason::ToolUse),
        Some(other) => panic!("{name} stops with {other}"),
        None => None,
    };
    assert_eq!(outcome.reason, reason, "{name}");

    assert_eq!(outcome.error.is_some(), !expected["error"].is_null(), "{name}");
    let Some(error) = &outcome.error else { return };
    assert!(error.message.starts_with(expected["error"]["message"].as_str().unwrap()), "{name}: {error:?}");
    assert_eq!(error.status.unwrap_or(200), expected["status"], "{name}");
    let kind = match (error.status, expected["error"]["code"].as_str()) {
        (Some(404), _) | (_, Some("model_not_found")) => ErrorKind::NotFound,
        (Some(429), _) => ErrorKind::RateLimited,
        (None, _) | (_, Some("tool_use_failed")) => ErrorKind::Interrupted,
        _ => ErrorKind::Rejected,
    };
    assert_eq!(error.kind, kind, "{name}");
}

/// Returns the provider's own value from a signature. For most APIs we wrap it in JSON, together with the details that
/// are needed to send it back.
fn opaque_value(stored: &ReasoningSignature) -> Value {
    let (ReasoningSignature::Signature(signature) | ReasoningSignature::Redacted(signature)) = stored;
    serde_json::from_str::<Value>(signature).map_or_else(|_| signature.as_str().into(), |detail| detail["data"].clone())
}

/// Converts the recorded token counts to ours. Each provider's counts overlap in a different way, and ours do not
/// overlap.
fn usage(expected: &Value) -> Option<Usage> {
    expected["usage"].as_object()?;
    let count = |key| expected["usage"][key].as_u64().unwrap_or(0);
    let cache_read = count("cache_read");
    let cache_write = count("cache_write");
    let mut input = count("input");
    if !expected["dialect"].as_str()?.starts_with("anthropic") {
        input -= cache_read + cache_write;
    }
    let mut output = count("output");
    if expected["provider"] == "xai" || expected["dialect"] == "gemini" {
        output += count("reasoning");
    }
    Some(Usage { input, output, cache_read, cache_write, ..Usage::default() })
}
