//! Tests of writing and sending prompts.

use crush_domain::session::message::{Message, MessageId, Part, Role, ShellCommand};
use crush_domain::turn::Outcome;
use crush_ports::protocol::Activity;

use super::samples::*;
use super::*;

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
async fn the_tail_of_a_session_shows_only_until_it_opens_and_takes_no_prompt() {
    let (user, engine) = start_with(Options { session: Some(session().id), ..options() }, workspace()).await;
    let said = |text: &str| Message::new(MessageId(text.into()), Role::User, vec![Part::Text(text.into())], 1);
    engine.send(Event::SessionTail { session: session(), messages: vec![said("its end").into()] }).await;
    user.keys("hi\r").await;
    user.sees("its end");
    assert_eq!(engine.commands(), [Command::OpenSession { session: session().id }]);
    engine.send(opened(vec![said("all of it")])).await;
    user.sees("all of it");
    assert_eq!(engine.commands(), [sent("hi")]);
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
    assert_eq!(user.draft(), "a\nb\nc\n@\ne");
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
async fn the_editor_shows_all_of_a_draft_that_has_shrunk() {
    let (user, _engine) = landing().await;
    user.keys(&"x\n".repeat(20)).await;
    for _ in 0..35 {
        user.press(KeyCode::Backspace).await;
    }
    user.keys("!").await;
    assert_eq!(user.draft(), "x\nx\nx!");
}

#[tokio::test(start_paused = true)]
async fn prompts_that_were_not_sent_return_to_the_editor() {
    let (user, engine) = busy_chat().await;
    engine.refuse_next(Failure::new("the disk is full").hint("free some space"));
    user.keys("first\r").await;
    user.sees("❯ first");
    user.sees("✗ the disk is full\n    hint: free some space");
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
    let up = KeyCode::Up;
    let down = KeyCode::Down;
    let steps = [(up, "draft"), (up, "newer"), (up, "older"), (up, "older"), (down, "newer"), (KeyCode::Esc, "draft")];
    for (key, shown) in steps {
        user.press(key).await;
        assert_eq!(user.draft(), shown);
    }
    for key in [KeyCode::Home, up, KeyCode::Char('!'), down, up, up, up] {
        user.press(key).await;
    }
    wait(1000).await;
    assert_eq!((user.draft(), user.desktop.state().draft.take()), ("newer!".into(), Some("draft\nnewer!".into())));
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

#[tokio::test(start_paused = true)]
async fn the_history_of_all_sessions_is_stepped_through_and_searched() {
    let (user, engine) = landing().await;
    let prompts = ["add dark mode", "!cargo test", "fix the cart\nand the total"].map(String::from).into();
    engine.answer(Query::PromptHistory, Ok(Answer::PromptHistory(prompts)));
    user.press(KeyCode::Up).await;
    assert_eq!(user.draft(), "add dark mode");
    user.press(KeyCode::Up).await;
    user.sees("$ cargo test");
    user.press(KeyCode::Esc).await;
    user.keys("mine").await;
    user.ctrl('r').await;
    insta::assert_snapshot!("history", user.boxed("Prompt history"));
    user.keys("cart\r").await;
    assert_eq!(user.draft(), "fix the cart\nand the total");
    user.press(KeyCode::Esc).await;
    assert_eq!(user.draft(), "mine");
}

#[tokio::test(start_paused = true)]
async fn a_bang_runs_a_command_and_shows_its_output_as_it_comes() {
    let (user, engine) = chat(Vec::new()).await;
    user.keys("!").await;
    user.sees("Shell");
    user.press(KeyCode::Backspace).await;
    user.does_not_see("Shell");
    user.keys("!\rmake @all\r").await;
    assert_eq!(engine.commands(), [Command::RunShell { session: Some(session().id), command: "make @all".into() }]);
    engine.tell(SessionEvent::TurnStarted).await;
    engine.tell(SessionEvent::Activity(Activity::RunningShell { command: "make @all".into() })).await;
    engine.tell(SessionEvent::Output { call: String::new(), tail: numbered("built", 12) }).await;
    user.sees("built 12.");
    user.does_not_see("built 2.");
    let run = ShellCommand { command: "make @all".into(), output: "no rule".into(), exit_code: 2 };
    engine.say(Message { parts: vec![Part::ShellCommand(run)], ..prompt("p", "") }).await;
    user.sees("✗ $ make @all  exit 2");
    user.does_not_see("built");
}

#[tokio::test(start_paused = true)]
async fn queued_prompts_are_edited_or_withdrawn() {
    let withdraw = |id: &str| Command::Withdraw { session: session().id, prompt: MessageId(id.into()) };
    let (user, engine) = busy_chat().await;
    engine.tell(SessionEvent::Queue(["one", "two", "three", "four"].map(queued).into())).await;
    user.press_with(KeyModifiers::ALT, KeyCode::Up).await;
    assert_eq!((user.draft(), engine.commands()), ("four".into(), vec![withdraw("four")]));
    engine.tell(SessionEvent::Queue(["one", "two", "three"].map(queued).into())).await;

    user.ctrl('p').await;
    user.keys("queued\r").await;
    insta::assert_snapshot!("queue", user.boxed("Queued prompts"));
    user.ctrl('x').await;
    engine.tell(SessionEvent::Queue(["two", "three"].map(queued).into())).await;
    user.press(KeyCode::Esc).await;
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), ["one", "three", "two"].map(withdraw));
    assert_eq!(user.draft(), "two\nthree\nfour");
}

#[tokio::test(start_paused = true)]
async fn a_draft_is_saved_soon_and_on_the_way_out_and_comes_back() {
    let (user, engine) = chat(Vec::new()).await;
    user.keys("half a").await;
    wait(500).await;
    assert_eq!(user.desktop.state().draft, Some("half a".into()));
    user.keys(" thought").await;
    let desktop = user.desktop.clone();
    drop(user);
    engine.interface.await.unwrap().unwrap_err();

    let (user, engine) = start_on(desktop).await;
    assert_eq!(user.draft(), "half a thought");
    user.keys("\r").await;
    engine.send(opened(Vec::new())).await;
    wait(1000).await;
    assert_eq!(user.desktop.state().draft, None);
}

#[tokio::test(start_paused = true)]
async fn the_draft_goes_through_the_users_editor() {
    let desktop = FakeDesktop::default();
    desktop.state().editor_adds = Some(" and\nmore\n".into());
    let (user, _engine) = start_on(desktop).await;
    user.keys("this").await;
    user.ctrl('o').await;
    assert_eq!(user.draft(), "this and\nmore");
    user.desktop.state().editor_adds = None;
    user.ctrl('o').await;
    user.sees("the editor failed");
    assert_eq!(user.draft(), "this and\nmore");
}

#[tokio::test(start_paused = true)]
async fn backspace_takes_a_whole_character() {
    let (user, engine) = chat(Vec::new()).await;
    user.paste("a👨\u{200d}👩\u{200d}👧e\u{301}").await;
    for _ in 0..2 {
        user.press(KeyCode::Backspace).await;
    }
    user.keys("\r").await;
    assert_eq!(engine.commands(), [sent("a")]);
}
