//! Checks that Ollama's answer is never accepted for a prompt that it has cut. `tests/interop` does so with a real one.

use super::*;

/// Creates a case whose model is loaded with a window of 4096 tokens, as the engine assumes too.
fn loaded(prompt: &str) -> Case<'_> {
    let mut case = Case::new(ProviderType::Ollama);
    case.model.context_window = 4096;
    case.history = vec![user(prompt)];
    case.server.route("/api/ps", [Reply::json(json!({"models": [{"name": "m:latest", "context_length": 4096}]}))]);
    case.server.route("/api/version", [Reply::json(json!({"version": "0.24.0"}))]);
    let refusal = json!({"error": "the input length exceeds the context length"});
    case.server.route("/api/chat", [Reply::raw(400, "application/json", refusal.to_string())]);
    case
}

#[tokio::test]
async fn ollama_is_asked_only_about_a_prompt_that_may_not_fit() {
    let words = "some words ".repeat(400);
    let case = loaded(&words);
    case.sent().await;
    assert!(case.server.routed("/api/chat").is_empty());

    let digits = "1234567890 ".repeat(400);
    let case = loaded(&digits);
    assert_eq!(case.outcome().await.error.unwrap().kind, ErrorKind::ContextOverflow);
    assert!(case.server.requests().is_empty());
    case.server.route("/api/chat", [Reply::json(json!({"prompt_eval_count": 4000}))]);
    case.sent().await;
}

#[tokio::test]
async fn a_reply_that_runs_past_the_window_yields_no_call() {
    let words = "some words ".repeat(400);
    let outcome = loaded(&words).answered(Reply::call("ls", "{}").usage(4000, 100)).await;
    assert_eq!((outcome.error.unwrap().kind, outcome.calls), (ErrorKind::ContextOverflow, vec![]));
}

#[tokio::test]
async fn the_configured_window_holds_where_ollama_tells_none() {
    let words = "some words ".repeat(2000);
    let case = loaded(&words);
    case.server.route("/api/ps", [Reply::raw(404, "text/plain", "404 page not found")]);
    assert_eq!(case.outcome().await.error.unwrap().kind, ErrorKind::ContextOverflow);
}
