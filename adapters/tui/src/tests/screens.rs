//! Tests of what each screen and dialog looks like, and when it is drawn.

use crush_domain::session::message::{Delta, FinishReason, MessageId, Part};
use crush_domain::session::{Session, Todo, TodoStatus};
use crush_domain::turn::Outcome;
use crush_ports::protocol::Activity;
use insta::assert_snapshot;
use serde_json::json;

use super::samples::*;
use super::*;

pub(super) fn conversation() -> Vec<Message> {
    let calls = [
        ("view", json!({"file_path": "/home/me/shop/src/cart.rs", "offset": 8})),
        ("edit", json!({"file_path": "src/cart.rs"})),
        ("bash", json!({"command": "cargo test"})),
        ("write", json!({"file_path": "NOTES.md"})),
        ("grep", json!({"pattern": "total", "path": "src"})),
        ("todos", json!({"todos": [{"content": "Fix it", "status": "completed"}]})),
        ("ls", json!("broken")),
    ];
    let mut first = reply("a", "Let me look.", &calls);
    first.append(&Delta::Reasoning("The sum ignores quantities.".into()), 100);
    let mut failed = result("5", 4, "the pattern is not valid", "{oops");
    if let Part::ToolResult(result) = &mut failed.parts[0] {
        result.is_error = true;
    }
    let mut edited = result("2", 1, "ok", r#"{"old_content": "a\nprice\n", "new_content": "a\nprice * count\n"}"#);
    if let Part::ToolResult(result) = &mut edited.parts[0] {
        result.name = "edit".into();
    }
    let output = format!("\x1b[32m{}\x1b[0m", numbered("test", 12));
    vec![
        prompt("p", "The total is wrong.\nPlease fix it."),
        first,
        result("1", 0, "<file>", r#"{"content": "fn total() {\n\tprice\n}"}"#),
        edited,
        result("3", 2, "…\nExit code 101\n\n<cwd>/</cwd>", &json!({"output": output}).to_string()),
        result("4", 3, "ok", r#"{"diff": "--- a\n+++ b\n@@ -0,0 +1 @@\n+Totals count items.\n"}"#),
        failed,
        result("6", 5, "ok", ""),
        Message { is_summary: true, ..reply("sum", "The cart was fixed.", &[]) },
        finished(reply("b", "## Done\n\n- The total now counts `quantity`.", &[]), FinishReason::EndTurn, ""),
    ]
}

#[tokio::test(start_paused = true)]
async fn landing_screens() {
    let version = |user: User| user.screen().replace(env!("CARGO_PKG_VERSION"), "VERSION");
    assert_snapshot!("landing", version(landing().await.0));
    let model = Err(Failure::new("no provider is set up").hint("set ANTHROPIC_API_KEY"));
    let warnings = vec!["crush.json: unknown key \"modles\"".into()];
    let (user, _engine) = start_with(options(), WorkspaceView { model, warnings, mode: YOLO, ..workspace() }).await;
    assert_snapshot!("landing_without_a_model", version(user));
}

#[tokio::test(start_paused = true)]
async fn chat_screen() {
    let (user, _engine) = chat(conversation()).await;
    user.resize(80, 60).await;
    assert_snapshot!("chat", user.screen());
}

#[tokio::test(start_paused = true)]
async fn busy_screen() {
    let (user, engine) = busy_chat().await;
    engine.send(Event::Workspace(WorkspaceView { mode: YOLO, ..workspace() })).await;
    let todo = |content: &str, status| Todo { content: content.into(), status, active_form: format!("{content}ing") };
    let todos = vec![
        todo("Read", TodoStatus::Completed),
        todo("Fix", TodoStatus::InProgress),
        todo("Test", TodoStatus::Pending),
    ];
    engine.tell(SessionEvent::Updated(Session { todos, ..session() })).await;
    engine.say(reply("a", "", &[("bash", json!({"command": "make"})), ("ls", json!({}))])).await;
    engine.tell(SessionEvent::Activity(Activity::RunningTools { calls: vec!["0".into()] })).await;
    engine.tell(SessionEvent::Queue(vec![queued("and add\na test")])).await;
    assert_snapshot!("busy", user.screen());
    let retrying = Activity::Retrying { retry: 2, max_retries: 5, wait_ms: 4000, reason: "overloaded".into() };
    engine.tell(SessionEvent::Activity(retrying)).await;
    wait(1500).await;
    user.sees("Retry 2 of 5 in 3s: overloaded");
}

#[tokio::test(start_paused = true)]
async fn dialog_screens() {
    let (user, engine) = chat(vec![prompt("p", "Fix the bug")]).await;
    for (key, name) in [('s', "sessions"), ('l', "models"), ('c', "quit")] {
        user.ctrl(key).await;
        assert_snapshot!(name, user.screen());
        user.press(KeyCode::Esc).await;
    }
    engine.tell(asks_to_run("cargo test --workspace", &["bash(cargo test *)"])).await;
    assert_snapshot!("permission_that_waits", user.screen());
    user.turn_to_prompt().await;
    assert_snapshot!("permission_to_run", user.screen());
    user.resize(20, 5).await;
    assert_snapshot!("permission_in_a_tiny_window", user.screen());
    user.resize(80, 24).await;
    let before = numbered("line", 40);
    engine.tell(asks_to_change(&before, &before.replace("5.", "five."))).await;
    user.turn_to_prompt().await;
    assert_snapshot!("permission_to_change", user.screen());
}

#[tokio::test(start_paused = true)]
async fn every_screen_survives_every_small_size() {
    let (user, engine) = chat(conversation()).await;
    user.paste(&"한국어 draft\n".repeat(30)).await;
    engine.tell(SessionEvent::TurnStarted).await;
    user.ctrl('n').await;
    for step in 0..6 {
        match step {
            1 => user.ctrl('s').await,
            2 => engine.tell(SessionEvent::Deleted).await,
            3 => user.ctrl('c').await,
            4 => engine.send(opened(Vec::new())).await,
            5 => engine.tell(asks_to_change("a\n", "한\n")).await,
            _ => {}
        }
        for (width, height) in [0, 1, 2, 3, 5, 7, 20].into_iter().flat_map(|w| [0, 1, 2, 3, 5, 12].map(|h| (w, h))) {
            user.resize(width, height).await;
            user.give(vec![Input::Wheel(-1)]).await;
        }
        assert!(!engine.interface.is_finished(), "step {step}");
    }
}

#[tokio::test(start_paused = true)]
async fn outside_text_never_commands_the_terminal() {
    let bad = "x\x1b]0;title\x07\u{9b}\u{202e}\ty";
    let calls = [(bad, json!({"path": bad}))];
    let messages = vec![prompt("p", bad), reply("a", &format!("{bad}&#x202e;"), &calls), result("r", 0, bad, "")];
    let (user, engine) = chat(messages).await;
    engine.tell(SessionEvent::Updated(Session { title: bad.into(), ..session() })).await;
    engine.tell(SessionEvent::Notice(bad.into())).await;
    engine.tell(SessionEvent::Queue(vec![queued(bad)])).await;
    user.paste(bad).await;
    assert_eq!(user.screen().matches("x␛]0;title␇��").count(), 9, "{}", user.screen());
    user.does_not_see("\u{202e}");
    engine.tell(asks_to_run(bad, &[])).await;
    user.sees("$ x␛]0;title␇��    y");
}

#[tokio::test(start_paused = true)]
async fn streams_are_drawn_at_a_capped_rate_keys_at_once_and_idleness_never() {
    let (user, engine) = busy_chat().await;
    engine.say(reply("a", "", &[])).await;
    let before = user.frames();
    for _ in 0..500 {
        let event = SessionEvent::Delta { message: MessageId("a".into()), delta: Delta::Text("word ".into()) };
        engine.events.send(Event::Session { session: session().id, event }).unwrap();
        wait(2).await;
    }
    assert!((18..=23).contains(&(user.frames() - before)), "{} frames", user.frames() - before);
    user.keys("ж").await;
    user.sees("ж");
    engine.tell(SessionEvent::TurnEnded { outcome: Outcome::Done, unsent: Vec::new() }).await;
    // The draft is still to be saved.
    wait(1000).await;
    let before = user.frames();
    wait(60_000).await;
    assert_eq!(user.frames(), before);
}

#[tokio::test(start_paused = true)]
async fn losing_the_terminal_or_the_workspace_ends_the_run() {
    let (user, engine) = landing().await;
    drop(user);
    assert!(engine.interface.await.unwrap().unwrap_err().message.starts_with("lost the terminal"));
    let (_user, Engine { first: Workspace { events, .. }, interface, .. }) = landing().await;
    drop(events);
    assert_eq!(interface.await.unwrap().unwrap_err().message, "the workspace has closed");
}
