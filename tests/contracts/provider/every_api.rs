//! Tests that the adapter of every API must pass: streaming, errors, size limits, secrets and headers.

use std::time::{Duration, SystemTime};

use crush_domain::secret::Secret;

use super::*;

/// Generates a module of the listed tests for each API.
macro_rules! on_every_api {
    ($($case:ident,)*) => {
        on_every_api!(chat, Chat, $($case)*);
        on_every_api!(responses, Responses, $($case)*);
        on_every_api!(messages, Messages, $($case)*);
        on_every_api!(gemini, Gemini, $($case)*);
    };
    ($module:ident, $api:ident, $($case:ident)*) => {
        mod $module {
            $(#[tokio::test]
            async fn $case() {
                super::$case(super::Case::on(super::Api::$api)).await;
            })*
        }
    };
}

on_every_api! {
    text_is_given_before_the_reply_ends,
    a_cut_reply_is_interrupted_and_yields_no_call,
    a_call_cut_by_the_output_limit_is_left_out,
    one_connection_serves_many_steps,
    an_error_has_its_kind_status_and_wait,
    an_error_inside_the_stream_ends_it,
    a_200_that_is_not_a_model_reply_is_rejected,
    oversized_bodies_are_refused,
    no_secret_reaches_an_error,
    a_redirect_is_followed_only_within_the_origin,
    a_refused_connection_names_the_host_and_the_cause,
    headers_carry_the_key_only_when_there_is_one,
    extra_body_overrides_other_fields,
}

async fn text_is_given_before_the_reply_ends(case: Case<'_>) {
    case.server.push(events(": ping\n\n").then_hang());
    assert_eq!(case.stream().await.unwrap().next().await, Some(Ok(ModelEvent::Alive)));
    case.server.push(Reply::text("x").then_hang());
    let mut shown = case.stream().await.unwrap().filter(|event| {
        std::future::ready(!matches!(event, Ok(ModelEvent::Alive | ModelEvent::Usage(_) | ModelEvent::TextStarted(_))))
    });
    assert_eq!(shown.next().await, Some(Ok(ModelEvent::Delta(Delta::Text("x".into())))));
}

async fn a_cut_reply_is_interrupted_and_yields_no_call(case: Case<'_>) {
    let outcome = case.answered(Reply::text("So").and_call("ls", "{}").and_call("ls", "{\"a").then_cut()).await;
    assert_eq!((outcome.text.as_str(), outcome.calls), ("So", vec![]));
    assert_eq!(outcome.error.unwrap().kind, ErrorKind::Interrupted);
    for body in [
        "",
        ": ping\n\n",
        "dat",
        "data: {}\n\n",
        "data: {\"cho",
        "{\"cho",
        "data: {]\n\ndata: [DONE]\n\n",
        "data: x\":1}\n\ndata: [DONE]\n\n",
        "data: Server Error\n\ndata: [DONE]\n\n",
    ] {
        assert_eq!(case.failure(events(body)).await.kind, ErrorKind::Interrupted, "{body}");
    }
}

#[tokio::test]
async fn only_chat_takes_done_for_the_end_of_a_reply() {
    let text = "data: {\"type\":\"response.output_text.delta\",\"delta\":\"So\"}\n\ndata: [DONE]\n\n";
    assert_eq!(Case::on(Api::Responses).failure(events(text)).await.kind, ErrorKind::Interrupted);
}

async fn a_call_cut_by_the_output_limit_is_left_out(case: Case<'_>) {
    for unfinished in ["", "{\"a\": \"}"] {
        let outcome = case.answered(Reply::call("ls", "{}").and_call("write", unfinished).out_of_tokens()).await;
        let names: Vec<_> = outcome.calls.iter().map(|call| call.name.as_str()).collect();
        assert_eq!((names, outcome.reason), (vec!["ls"], Some(FinishReason::MaxTokens)));
    }
    // A complete reply keeps its malformed call, so that the model can be told of its mistake.
    if case.api() != Api::Gemini {
        assert_eq!(case.answered(Reply::call("ls", "{\"a")).await.calls[0].input, "{\"a");
    }
}

async fn one_connection_serves_many_steps(case: Case<'_>) {
    for _ in 0..10 {
        case.sent().await;
        // The engine stores each step before it asks again.
        for _ in 0..10 {
            tokio::task::yield_now().await;
        }
    }
    assert_eq!(case.server.connections(), 1);
}

async fn an_error_has_its_kind_status_and_wait(case: Case<'_>) {
    let limited = || Reply::error(429, "Slow\ndown");
    let expected = ModelError {
        status: Some(429),
        retry_after: Some(Duration::from_secs(7)),
        ..ModelError::new(ErrorKind::RateLimited, "Slow down")
    };
    assert_eq!(case.failure(limited().header("Retry-After", "7")).await, expected);
    assert_eq!(case.failure(limited().header("retry-after", "9").header("Retry-After-Ms", "7000")).await, expected);
    for nonsense in ["-1", "NaN", "1e99", "soon"] {
        assert_eq!(case.failure(limited().header("retry-after", nonsense)).await.retry_after, None);
    }
    let past = case.failure(limited().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")).await;
    assert_eq!((past.kind, past.retry_after), (ErrorKind::RateLimited, Some(Duration::ZERO)));
    let far = case.failure(limited().header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")).await;
    assert_eq!(far.kind, ErrorKind::QuotaSpent);
    assert!(
        SystemTime::now() + far.retry_after.unwrap() >= SystemTime::UNIX_EPOCH + Duration::from_secs(4_102_444_800)
    );

    assert_eq!(case.failure(Reply::error(400, "x").header("x-should-retry", "true")).await.kind, ErrorKind::Server);
    assert_eq!(case.failure(Reply::error(500, "x").header("x-should-retry", "false")).await.kind, ErrorKind::Rejected);
    assert_eq!(case.failure(Reply::raw(503, "text/plain", "")).await.message, "503 Service Unavailable");
    for body in [r#"{"error":"why"}"#, r#"{"detail":"why"}"#, r#"[{"error":{"message":"why"}}]"#, "\u{feff}why\r\n"] {
        assert_eq!(case.failure(Reply::raw(400, "application/json", body)).await.message, "why");
    }
}

async fn an_error_inside_the_stream_ends_it(case: Case<'_>) {
    let error = r#"{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}"#;
    for body in [
        format!("data: {{}}\n\ndata: {error}\n\ndata: [DONE]\n\n"),
        format!("event: error\ndata: {error}\n\n"),
        "event: error\ndata: Busy\n\n".into(),
        format!("error: {error}\n\n"),
        error.into(),
    ] {
        assert_eq!(case.failure(events(&body)).await, ModelError::new(ErrorKind::Server, "Busy"), "{body}");
    }
}

async fn a_200_that_is_not_a_model_reply_is_rejected(case: Case<'_>) {
    let page = "<!doctype html>\n<html><head><TITLE>Sign in</TITLE></head>\n\n</html>";
    for (body, quoted) in [(page, "\"Sign in\""), (r#"{"status":"ok"}"#, "status"), ("It works", "It works")] {
        let error = case.failure(Reply::raw(200, "text/html", body)).await;
        assert_eq!(error.kind, ErrorKind::Rejected);
        assert!(error.message.contains("base_url") && error.message.contains(quoted), "{error:?}");
    }
}

async fn oversized_bodies_are_refused(case: Case<'_>) {
    let filler = "x".repeat(17 << 20);
    for reply in [events(&format!("data: {filler}")), Reply::text(filler.as_str())] {
        let error = case.failure(reply.then_hang()).await;
        assert!(error.kind == ErrorKind::Rejected && error.message.contains("16 MiB"), "{error:?}");
    }
    let mut calls = Reply::text("");
    for _ in 0..1100 {
        calls = calls.and_call("ls", "{}");
    }
    assert!(case.failure(calls).await.message.contains("1024 tool calls"));
    assert!(case.failure(Reply::raw(500, "text/plain", filler).then_hang()).await.message.len() < 1000);
}

async fn no_secret_reaches_an_error(mut case: Case<'_>) {
    case.endpoint.api_key = Some(Secret::new("hush-api-key\r\n"));
    case.endpoint.headers = vec![("X-Token".into(), Secret::new("Token hush-header"))];
    case.endpoint.base_url = format!("{}?k=hush-query", case.server.url().replace("//", "//me:hush-password@"));
    let echo = "hush-api-key hush-header /v1?k=hush-query hush-query hush-password";
    let in_stream = events(&format!("data: {}\n\n", json!({"error": {"message": echo}})));
    let at_truncation_point = format!("{} hush-api-key", "x".repeat(592));
    for reply in [Reply::error(401, echo), in_stream, events(echo), Reply::error(400, &at_truncation_point)] {
        let error = case.failure(reply).await;
        assert!(!error.message.contains("hush") && error.message.contains("[red"), "{error:?}");
    }
    assert!(case.server.requests()[0].path.contains("?k=hush-query"));

    case.endpoint.api_key = Some(Secret::new("hush\nx-injected: 1"));
    let error = case.outcome().await.error.unwrap();
    assert!(error.kind == ErrorKind::Unauthorized && !error.message.contains("hush"), "{error:?}");
}

async fn a_redirect_is_followed_only_within_the_origin(case: Case<'_>) {
    let elsewhere = ModelServer::start(Vec::new());
    let path = case.sent().await.path;
    let redirect = |to: &str| Reply::raw(307, "text/plain", "").header("location", to);
    let error = case.failure(redirect(&format!("{}?k=hush", elsewhere.url()))).await;
    assert!(error.message.contains("redirects to http://127.0.0.1:") && !error.message.contains("hush"), "{error:?}");
    assert_eq!((error.kind, elsewhere.connections()), (ErrorKind::Rejected, 0));

    case.server.push(redirect(&format!("/moved{path}")));
    assert_eq!(case.sent().await.path, format!("/moved{path}"));
}

async fn a_refused_connection_names_the_host_and_the_cause(mut case: Case<'_>) {
    // The socket is bound but not listening, so no one else can take the port and connections are refused.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    case.endpoint.base_url = format!("http://me:hush@{address}/v1?k=hush");
    let error = case.outcome().await.error.unwrap();
    assert_eq!(error.kind, ErrorKind::Unreachable);
    assert!(error.message.starts_with(&format!("cannot connect to {address}: Connection refused")), "{error:?}");
}

async fn headers_carry_the_key_only_when_there_is_one(mut case: Case<'_>) {
    let is_google = case.api() == Api::Gemini;
    let keys = |request: &Request| {
        ["authorization", if is_google { "x-goog-api-key" } else { "x-api-key" }]
            .map(|name| request.header(name).unwrap_or("-").to_owned())
    };
    let keyless = case.sent().await;
    assert_eq!(keys(&keyless), ["-", "-"]);
    assert!(keyless.header("user-agent").unwrap().starts_with("crush-rs/"));
    assert_eq!(keyless.header("x-session-affinity"), Some("0123456789abcdef"));

    case.endpoint.api_key = Some(Secret::new("k"));
    let default_keys = if matches!(case.api(), Api::Chat | Api::Responses) { ["Bearer k", "-"] } else { ["-", "k"] };
    assert_eq!(keys(&case.sent().await), default_keys);
    case.endpoint.provider = "minimax-china".into();
    assert_eq!(keys(&case.sent().await), if is_google { default_keys } else { ["Bearer k", "-"] });
    case.endpoint.provider = "acme".into();
    case.endpoint.api_key = Some(Secret::new("Bearer t"));
    assert_eq!(keys(&case.sent().await), ["Bearer t", "-"]);

    case.endpoint.headers =
        vec![("Authorization".into(), Secret::new("Own")), ("User-Agent".into(), Secret::new("me"))];
    let overridden = case.sent().await;
    assert_eq!((overridden.header("authorization"), overridden.header("user-agent")), (Some("Own"), Some("me")));
}

async fn extra_body_overrides_other_fields(mut case: Case<'_>) {
    case.params.max_tokens = Some(5);
    case.endpoint.extra_body = serde_json::from_value(json!({"a": 1, "b": 1, "messages": []})).unwrap();
    let ours = ["max_tokens", "max_output_tokens", "generationConfig", "store", "prompt_cache_key"];
    case.endpoint.extra_body.extend(ours.map(|key| (key.into(), Value::Null)));
    case.set_options(json!({"extra_body": {"b": 2}, "unheard_of": 3}));
    assert_eq!(case.settings().await, json!({"a": 1, "b": 2}));
    assert_eq!(case.sent().await.body["messages"], json!([]));
}
