//! Tests that any stored history is repaired into a conversation that providers accept.

use std::collections::HashSet;
use std::sync::Arc;

use super::repair::{INTERRUPTED, SUMMARY_LEAD};
use super::*;
use crate::model::provider::Api;
use crate::model::{Model, ModelRef};
use crate::session::message::{
    Attachment, AttachmentContent, Media, Message, MessageId, Part, Reasoning, ReasoningSignature, Role, ToolCall,
    ToolResult,
};
use crate::session::sent::Refused;

fn message(role: Role, parts: Vec<Part>) -> Message {
    let model = (role == Role::Assistant).then(|| ModelRef::new("p", "m"));
    Message { model, ..Message::new(MessageId(String::new()), role, parts, 0) }
}

fn user(text: &str) -> Message {
    message(Role::User, vec![Part::Text(text.into())])
}

fn assistant(parts: Vec<Part>) -> Message {
    message(Role::Assistant, parts)
}

fn summary(id: &str, text: &str) -> Message {
    Message { id: MessageId(id.into()), is_summary: true, ..assistant(vec![Part::Text(text.into())]) }
}

fn call(id: &str, input: &str) -> Part {
    Part::ToolCall(ToolCall { id: id.into(), name: "ls".into(), input: input.into() })
}

fn result(id: &str, content: &str) -> Message {
    let result = ToolResult { call_id: id.into(), content: content.into(), ..ToolResult::default() };
    message(Role::Tool, vec![Part::ToolResult(result)])
}

fn thought(text: &str, signature: Option<&str>) -> Part {
    Part::Reasoning(Reasoning {
        text: text.into(),
        signature: signature.map(|signature| ReasoningSignature::Signature(signature.into())),
        ..Reasoning::default()
    })
}

fn model(id: &str) -> Model {
    Model { id: id.into(), supports_attachments: true, ..Model::default() }
}

fn target(model: &Model, api: Api) -> Target<'_> {
    Target { provider: "p", model, api, refused: Refused::default(), appended: Appended::default() }
}

/// Repairs `messages`, and describes each entry of the result in one line.
fn sent(messages: &[Message], target: &Target<'_>) -> Vec<String> {
    let messages: Vec<_> = messages.iter().cloned().map(Arc::new).collect();
    repair(&messages, Some(&MessageId("summary".into())), target).iter().map(describe).collect()
}

fn describe(entry: &Entry<'_>) -> String {
    match entry {
        Entry::System(_) => panic!("no target here takes system messages"),
        Entry::User(content) => {
            let pieces: Vec<_> = content.iter().map(describe_content).collect();
            format!("user | {}", pieces.join(" | "))
        }
        Entry::Assistant(reply) => {
            let thoughts: String = reply.reasoning.iter().map(|block| format!(" ({})", block.text)).collect();
            let calls: String = reply.calls.iter().map(|call| format!(" {}{}", call.id, call.input)).collect();
            format!("assistant{thoughts} {:?}{calls}", reply.text)
        }
        Entry::Result(result) => {
            format!("result {} {}", result.call_id, result.text.replace(INTERRUPTED, "interrupted"))
        }
    }
}

fn describe_content(content: &Content<'_>) -> String {
    match content {
        Content::Text(text) => text.replace(SUMMARY_LEAD, "summary:").replace("\n\n", " "),
        Content::Image(_) => "image".to_owned(),
    }
}

#[test]
fn an_unanswered_call_is_followed_directly_by_a_result() {
    let messages = [
        user("go"),
        assistant(vec![call("a", "{}"), call("b", "{}")]),
        result("b", "ok"),
        result("stray", "x"),
        user("again"),
    ];
    assert_eq!(
        sent(&messages, &target(&model("m"), Api::Chat)),
        ["user | go", "assistant \"\" a{} b{}", "result a interrupted", "result b ok", "user | again"]
    );
}

#[test]
fn broken_arguments_and_blank_text_are_not_sent() {
    let step = assistant(vec![Part::Text(" \n".into()), call("a", r#"{"file_path": "a"#), call("b", "[1]")]);
    let messages = [user("go"), assistant(vec![]), user("on"), step, result("a", ""), result("b", "no")];
    assert_eq!(
        sent(&messages, &target(&model("m"), Api::Messages)),
        ["user | go | on", "assistant \"\" a{} b{}", "result a (no output)", "result b no"]
    );
}

#[test]
fn reasoning_returns_only_to_the_model_that_made_it() {
    let messages =
        [user("go"), assistant(vec![thought("signed", Some("s")), thought("plain", None), Part::Text("hi".into())])];
    let own = model("m");
    let other = model("other");
    assert_eq!(sent(&messages, &target(&own, Api::Messages))[1], "assistant (signed) \"hi\"");
    assert_eq!(sent(&messages, &target(&own, Api::Chat))[1], "assistant (signed) (plain) \"hi\"");
    assert_eq!(sent(&messages, &target(&other, Api::Messages))[1], "assistant \"hi\"");
    assert_eq!(sent(&messages, &Target { provider: "q", ..target(&own, Api::Chat) })[1], "assistant \"hi\"");
    let refused = Refused { reasoning: 2, ..Refused::default() };
    assert_eq!(sent(&messages, &Target { refused, ..target(&own, Api::Messages) })[1], "assistant \"hi\"");
}

#[test]
fn a_note_stands_in_for_an_image_that_cannot_be_sent() {
    let content = AttachmentContent::Media(Media { mime_type: "image/png".into(), base64: "AAAA".into() });
    let messages = [message(Role::User, vec![Part::Attachment(Attachment { path: "a.png".into(), content })])];
    let with_images = model("m");
    let text_only = Model::default();
    assert_eq!(sent(&messages, &target(&with_images, Api::Chat)), ["user | image"]);
    assert!(sent(&messages, &target(&text_only, Api::Chat))[0].contains("does not take images"));
    let refused = Refused { images: 1, ..Refused::default() };
    assert!(sent(&messages, &Target { refused, ..target(&with_images, Api::Chat) })[0].contains("does not accept it"));
}

#[test]
fn context_starts_at_the_summary_and_keeps_an_unanswered_prompt() {
    let said = |text: &str| assistant(vec![Part::Text(text.into())]);
    let messages = [
        user("old"),
        said("done"),
        user("new"),
        assistant(vec![]),
        summary("cut", "half"),
        summary("summary", "notes"),
        said("ok"),
    ];
    let expected = ["user | summary: notes | new", "assistant \"ok\"", "user | Continue."];
    assert_eq!(sent(&messages, &target(&model("m"), Api::Chat)), expected);
}

fn random_message(random: &mut fastrand::Rng) -> Message {
    let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
    let ids = ["", "a", "a", "abcdefghi", "functions.ls:0", "call_0123456789012345678901234567890123456789"];
    let id = pick(&ids);
    let other_id = pick(&ids);
    let text = pick(&["", " ", "{}", "{", "words"]);
    match pick(&["user", "text", "calls", "calls", "result", "result", "summary"]) {
        "user" => user(text),
        "text" => assistant(vec![thought(text, None), Part::Text(text.into())]),
        "calls" => assistant(vec![call(id, text), call(other_id, text)]),
        "result" => result(id, text),
        _ => summary(pick(&["summary", "cut"]), text),
    }
}

#[test]
fn any_stored_history_becomes_a_valid_conversation() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..500 {
        let messages: Vec<_> = (0..round % 14).map(|_| Arc::new(random_message(&mut random))).collect();
        let strict = round % 2 == 0;
        let model = model(if strict { "Devstral-Small" } else { "m" });
        let entries = repair(&messages, Some(&MessageId("summary".into())), &target(&model, Api::Chat));

        let mut open = Vec::new();
        let mut ids = HashSet::new();
        let mut previous = None;
        for entry in &entries {
            match entry {
                Entry::System(_) => panic!("no target here takes system messages"),
                Entry::User(content) => {
                    assert!(open.is_empty() && !matches!(previous, Some(&Entry::User(_))));
                    assert!(!(strict && matches!(previous, Some(&Entry::Result(_)))));
                    assert!(
                        content.iter().all(|piece| matches!(piece, Content::Text(text) if !text.trim().is_empty()))
                    );
                }
                Entry::Assistant(reply) => {
                    assert!(open.is_empty() && matches!(previous, Some(&(Entry::User(_) | Entry::Result(_)))));
                    assert!(!reply.text.trim().is_empty() || (reply.text.is_empty() && !reply.calls.is_empty()));
                    for call in reply.calls.iter().rev() {
                        assert!(ids.insert(&call.id) && call_ids::is_identifier(&call.id, 40));
                        assert!(!strict || (call.id.len() == 9 && call.id.chars().all(char::is_alphanumeric)));
                        assert_eq!(call.input, "{}");
                        open.push(&call.id);
                    }
                }
                Entry::Result(result) => assert_eq!(open.pop(), Some(&result.call_id)),
            }
            previous = Some(entry);
        }
        assert!(open.is_empty());
    }
}

#[test]
fn a_result_finds_its_call_past_another_processs_messages() {
    let step = |id| assistant(vec![call(id, "{}")]);
    let messages = [user("go"), step("a"), step("b"), step("b"), result("a", "late"), result("b", "own")];
    let sent = sent(&messages, &target(&model("m"), Api::Chat));
    assert_eq!([&sent[2], &sent[4]], ["result a late", "result b interrupted"]);
}
