//! Tests of streaming, scrolling and what the items say.

use crush_domain::session::SessionId;
use crush_domain::session::message::{Delta, FinishReason, MessageId};
use crush_domain::turn::Outcome;
use serde_json::json;

use super::samples::*;
use super::*;

fn delta(delta: Delta) -> SessionEvent {
    SessionEvent::Delta { message: MessageId("a".into()), delta }
}

#[tokio::test(start_paused = true)]
async fn a_retried_reply_starts_over() {
    let (user, engine) = busy_chat().await;
    for text in ["First **try**\n\nand\nmore", "Second"] {
        engine.say(reply("a", "", &[])).await;
        engine.tell(SessionEvent::Notice("noted".into())).await;
        engine.tell(delta(Delta::Text(text.into()))).await;
        user.sees(&text[..5]);
    }
    user.sees("Fix the bug\n\n    Second\n\n  ! noted");
    engine.send(Event::Session { session: SessionId("other".into()), event: delta(Delta::Text("!".into())) }).await;
    user.sees("Second\n");
}

#[tokio::test(start_paused = true)]
async fn reasoning_and_results_are_collapsed_until_expanded() {
    let (user, engine) = busy_chat().await;
    user.resize(80, 60).await;
    engine.say(reply("a", "", &[])).await;
    engine.tell(delta(Delta::Reasoning(numbered("idea", 15)))).await;
    user.sees("Thinking (last lines)\n    idea 6.");
    engine.say(reply("b", "", &[("ls", json!({}))])).await;
    engine.say(result("r", 0, &numbered("file", 15), "")).await;
    user.sees("file 10.\n     … 5 more lines");
    user.keys("\t ").await;
    user.sees("file 15.");
    user.keys("K ").await;
    user.sees("idea 1.");
}

#[tokio::test(start_paused = true)]
async fn a_result_belongs_to_the_reply_before_it() {
    let call = |id, path| reply(id, "", &[("ls", json!({"path": path}))]);
    let messages = vec![call("a", "crashed"), call("b", "src"), result("1", 0, "main.rs", ""), call("c", "docs")];
    let (user, engine) = chat(messages).await;
    engine.tell(SessionEvent::TurnStarted).await;
    engine.say(result("2", 0, "guide.md", "")).await;
    user.sees("○ ls crashed  no result\n\n  ✓ ls src\n     main.rs\n\n  ✓ ls docs\n     guide.md");
}

#[tokio::test(start_paused = true)]
async fn an_ending_is_told_once() {
    let failure = || Failure::new("the key is wrong").hint("check FOREST_API_KEY");
    let cases = [
        (FinishReason::Error, "the key is wrong", Outcome::Failed(failure()), "✗ the key is wrong\n    hint: check"),
        (FinishReason::Error, "timed out", Outcome::Failed(failure()), "✗ timed out\n\n  ✗ the key is wrong"),
        (FinishReason::MaxTokens, "", Outcome::Stopped(Failure::new("cut off")), "! cut off\n\n\n"),
        (FinishReason::Canceled, "", Outcome::Cancelled, "◇ Cancelled\n\n\n"),
    ];
    for (reason, message, outcome, expected) in cases {
        let (user, engine) = busy_chat().await;
        engine.say(finished(reply("a", "", &[]), reason, message)).await;
        engine.tell(SessionEvent::TurnEnded { outcome, unsent: Vec::new() }).await;
        user.sees(&format!("Fix the bug\n\n  {expected}"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_view_follows_the_bottom_only_while_it_is_there() {
    let (user, engine) = chat((1..=5000).map(|n| prompt(&n.to_string(), &format!("prompt {n}."))).collect()).await;
    user.sees("prompt 5000.");
    user.give(vec![Input::Wheel(-1); 4]).await;
    user.sees("more below");
    let before = user.screen();
    engine.say(reply("a", "news", &[])).await;
    assert_eq!(user.screen(), before);
    user.press(KeyCode::PageDown).await;
    engine.tell(delta(Delta::Text(format!("\n\n{}", numbered("row", 30))))).await;
    user.sees("row 30.");
    user.keys("\tg").await;
    user.sees("▎ ┃ prompt 1.");
    user.keys(&"J".repeat(20)).await;
    user.sees("▎ ┃ prompt 21.");
    user.does_not_see("prompt 22.");
    user.keys("\tback\r").await;
    user.sees("row 30.");
}

#[tokio::test(start_paused = true)]
async fn huge_items_are_shown() {
    let line = "한x".repeat(50_000) + "END";
    let edit = json!({"new_content": numbered("new", 5000)}).to_string();
    let calls = [("bash", json!({"command": line})), ("edit", json!({}))];
    let messages =
        vec![prompt("p", &line), reply("a", &line, &calls), result("1", 0, &line, ""), result("2", 1, "", &edit)];
    let (user, _engine) = chat(messages).await;
    user.sees("edit  +5000");
    user.keys("\t G").await;
    user.sees("5000 + new 5000.");
    user.resize(20, 5).await;
    user.keys("KK").await;
    user.sees("x한");
}
