//! Writing and sending prompts.

use crush_domain::turn::Outcome;

use super::samples::*;
use super::*;

fn sent(text: &str) -> Command {
    Command::Prompt { session: Some(session().id), prompt: text.into() }
}

#[tokio::test(start_paused = true)]
async fn prompts_wait_for_the_session_that_the_first_one_makes() {
    let (user, engine) = landing().await;
    user.keys(" \rone\rtwo\r").await;
    assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: " one".into() }]);
    engine.send(opened(Vec::new())).await;
    assert_eq!(engine.commands(), [sent("two")]);
}

#[tokio::test(start_paused = true)]
async fn a_session_named_at_start_gets_the_first_prompt_and_the_warnings() {
    let workspace = WorkspaceView { warnings: vec!["unknown key".into()], ..workspace() };
    let (user, engine) = start_with(Options { session: Some(session().id), ..options() }, workspace).await;
    user.keys("hi\r").await;
    engine.send(opened(Vec::new())).await;
    assert_eq!(engine.commands(), [Command::OpenSession { session: session().id }, sent("hi")]);
    user.sees("! unknown key");
}

#[tokio::test(start_paused = true)]
async fn four_keys_add_a_newline_and_alt_gr_types() {
    let (user, engine) = chat(Vec::new()).await;
    user.keys("a\nb\\\rc").await;
    user.press_with(KeyModifiers::SHIFT, KeyCode::Enter).await;
    user.press_with(KeyModifiers::CONTROL | KeyModifiers::ALT, KeyCode::Char('@')).await;
    user.press_with(KeyModifiers::ALT, KeyCode::Enter).await;
    user.keys("oops").await;
    user.ctrl('u').await;
    user.keys("e").await;
    user.sees("❯ a\n   b\n   c\n   @\n   e\n ─");
    user.keys("\r").await;
    assert_eq!(engine.commands(), [sent("a\nb\nc\n@\ne")]);
}

#[tokio::test(start_paused = true)]
async fn pasted_lines_send_nothing_but_a_scripted_line_does() {
    let (user, engine) = chat(Vec::new()).await;
    user.burst("one\r\n\ttwo\rthree\r").await;
    user.paste("four\r\nfive\r").await;
    assert_eq!(engine.commands(), []);
    user.keys("\r").await;
    let long = "a line that is far longer than anybody types at once";
    for line in ["short", "tab\tinside", long] {
        user.burst(&format!("{line}\r")).await;
    }
    let prompts = ["one\n\ttwo\nthree\nfour\nfive", "short", "tab\tinside", long];
    assert_eq!(engine.commands(), prompts.map(sent));
}

#[tokio::test(start_paused = true)]
async fn a_long_line_is_taken_and_a_huge_paste_is_refused() {
    let (user, engine) = chat(Vec::new()).await;
    let line = "x".repeat(100_000);
    user.paste(&line).await;
    user.paste(&line.repeat(100)).await;
    user.sees("not pasted");
    user.keys("\r").await;
    assert!(engine.commands() == [sent(&line)]);
}

#[tokio::test(start_paused = true)]
async fn the_editor_shows_all_of_a_draft_that_has_shrunk() {
    let (user, _engine) = landing().await;
    user.paste(&"x\n".repeat(20)).await;
    for _ in 0..35 {
        user.press(KeyCode::Backspace).await;
    }
    user.keys("!").await;
    user.sees("─\n ❯ x\n   x\n   x!\n ─");
}

#[tokio::test(start_paused = true)]
async fn prompts_that_were_not_sent_return_to_the_editor() {
    let (user, engine) = busy_chat().await;
    engine.refuse_next(Failure::new("the disk is full").hint("free some space"));
    user.keys("first\r").await;
    user.sees("❯ first");
    user.sees("✗ the disk is full\n   hint: free some space");
    let unsent = vec!["queued".into(), "also queued".into()];
    engine.tell(SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent }).await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), [sent("first"), sent("queued\nalso queued\nfirst")]);
    user.does_not_see("disk");
}

#[tokio::test(start_paused = true)]
async fn history_keeps_the_draft() {
    let (user, _engine) = chat(vec![prompt("1", "older"), prompt("2", "newer")]).await;
    user.keys("draft").await;
    let (up, down) = (KeyCode::Up, KeyCode::Down);
    let steps = [(up, "draft"), (up, "newer"), (up, "older"), (up, "older"), (down, "newer"), (KeyCode::Esc, "draft")];
    for (key, shown) in steps {
        user.press(key).await;
        user.sees(&format!("❯ {shown}\n"));
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_takes_two_presses_within_two_seconds() {
    let (user, engine) = busy_chat().await;
    user.press(KeyCode::Esc).await;
    user.sees("Press esc again to cancel");
    wait(2100).await;
    user.does_not_see("again");
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), []);
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), [Command::Cancel { session: session().id }]);
}
