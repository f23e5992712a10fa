//! Tests of what the dialogs' keys do.

use crush_domain::model::{ModelRef, Slot};
use crush_domain::session::SessionId;
use crush_ports::protocol::{Decision, RequestId};

use super::samples::*;
use super::*;

fn decided(decision: Decision) -> Command {
    Command::AnswerPermission { request: RequestId("r".into()), decision }
}

async fn asked(request: SessionEvent) -> (User, Engine) {
    let (user, engine) = busy_chat().await;
    engine.tell(request).await;
    user.turn_to_prompt().await;
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn each_permission_answer_has_its_keys() {
    let cases = [
        ("a", Decision::AllowOnce),
        ("A", Decision::AllowOnce),
        ("\r", Decision::AllowOnce),
        ("s", Decision::AllowForSession),
        ("p", Decision::AllowAlways),
        ("\t\t\r", Decision::AllowAlways),
        ("d", Decision::Deny),
        ("muse a fake\r", Decision::DenyWith { message: "use a fake".into() }),
    ];
    for (keys, decision) in cases {
        let (user, engine) = asked(asks_to_run("make", &["bash(make *)"])).await;
        user.keys(keys).await;
        assert_eq!(engine.commands(), [decided(decision)], "{keys:?}");
        engine.tell(SessionEvent::PermissionClosed { request: RequestId("r".into()), is_granted: true }).await;
        user.does_not_see("Allow");
    }
}

#[tokio::test(start_paused = true)]
async fn without_rules_no_answer_lasts() {
    let (user, engine) = asked(asks_to_run("make", &[])).await;
    user.does_not_see("session");
    user.keys("sp").await;
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), [decided(Decision::Deny)]);
}

#[tokio::test(start_paused = true)]
async fn typing_never_answers_a_request_however_long_the_pause() {
    for draft in ["", "do not remove them, "] {
        let (user, engine) = busy_chat().await;
        user.keys(draft).await;
        engine.tell(asks_to_run("rm notes", &["bash"])).await;
        for key in "please stand".chars() {
            wait(60_000).await;
            user.keys(&key.to_string()).await;
        }
        user.paste(" by").await;
        user.sees("Allow bash?");
        user.sees("Press ctrl+x to answer");
        user.survives_any_size().await;
        user.keys("\r\r").await;
        let prompt = format!("{draft}please stand by").as_str().into();
        assert_eq!(engine.commands(), [Command::Prompt { session: Some(session().id), prompt }]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_keyboard_returns_to_the_editor_after_each_answer() {
    let (user, engine) = asked(asks_to_run("make", &["bash"])).await;
    user.keys("aa").await;
    engine.tell(SessionEvent::PermissionClosed { request: RequestId("r".into()), is_granted: true }).await;
    engine.tell(asks_to_run("rm notes", &["bash"])).await;
    user.keys("nd ").await;
    user.turn_to_prompt().await;
    user.turn_to_prompt().await;
    user.keys("stop").await;
    assert_eq!(engine.commands(), [decided(Decision::AllowOnce)]);
    assert_eq!(user.draft(), "and stop");
}

#[tokio::test(start_paused = true)]
async fn a_request_takes_no_keys_from_a_dialog_that_is_in_use() {
    let (user, engine) = busy_chat().await;
    user.ctrl('s').await;
    engine.tell(asks_to_run("make", &["bash"])).await;
    wait(60_000).await;
    user.keys("spdci").await;
    user.sees("spdci");
    user.press(KeyCode::Esc).await;
    user.sees("Press ctrl+x to answer");
    assert_eq!(engine.commands(), []);
}

#[tokio::test(start_paused = true)]
async fn all_that_is_approved_can_be_seen() {
    let long_command = asks_to_run(&format!("echo {}; rm END", "x".repeat(100_000)), &[]);
    let long_diff = asks_to_change(&numbered("old", 5000), &(numbered("new", 5000) + "END"));
    for request in [long_command, long_diff] {
        let (user, _engine) = asked(request).await;
        user.does_not_see("END");
        user.sees(" ↓ 19/");
        user.press(KeyCode::End).await;
        user.sees("END");
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_outlives_the_dialogs_around_it() {
    let (user, engine) = busy_chat().await;
    engine.tell(asks_to_run("make", &[])).await;
    user.ctrl('c').await;
    user.keys("n").await;
    user.sees("Allow bash?");
    user.ctrl('l').await;
    engine.tell(SessionEvent::PermissionClosed { request: RequestId("r".into()), is_granted: true }).await;
    user.sees("Large model");
}

#[tokio::test(start_paused = true)]
async fn sessions_are_filtered_renamed_deleted_and_opened_over_a_draft() {
    let (user, engine) = landing().await;
    user.keys("draft").await;
    user.ctrl('s').await;
    user.keys("spdci").await;
    user.does_not_see("dark");
    user.ctrl('r').await;
    user.keys(" again\r").await;
    for answer in ["\r", "y"] {
        user.ctrl('x').await;
        user.sees("Delete session?");
        user.keys(answer).await;
    }
    user.keys("\r").await;
    let session = || SessionId("u".into());
    let expected = [
        Command::RenameSession { session: session(), title: "Speed up CI again".into() },
        Command::DeleteSession { session: session() },
    ];
    assert_eq!(engine.commands(), expected);
    assert_eq!(engine.agents.take_connection().1.commands(), [Command::OpenSession { session: session() }]);
    user.sees("❯ draft");
}

#[tokio::test(start_paused = true)]
async fn a_busy_session_can_change_models() {
    let (user, engine) = busy_chat().await;
    for keys in ["krl\r", "\t\r"] {
        user.ctrl('l').await;
        user.keys(keys).await;
    }
    let select = |slot, model| Command::SelectModel { slot, model, session: Some(session().id), remember: true };
    let expected =
        [select(Slot::Large, ModelRef::new("sea", "krill")), select(Slot::Small, ModelRef::new("forest", "fern"))];
    assert_eq!(engine.commands(), expected);
}

#[tokio::test(start_paused = true)]
async fn quitting_names_the_open_session() {
    for (new_session, expected) in [(false, Some(session())), (true, None)] {
        let (user, engine) = chat(Vec::new()).await;
        if new_session {
            user.ctrl('n').await;
        }
        user.keys("exit\r\r").await;
        user.ctrl('c').await;
        assert!(!engine.interface.is_finished());
        user.ctrl('c').await;
        assert_eq!(engine.interface.await.unwrap().map(|exit: Exit| exit.session), Ok(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn trust_is_asked_once_before_the_first_prompt() {
    for (answer, granted) in [("y", vec![Command::Trust]), ("n", vec![])] {
        let (user, engine) = start_with(options(), WorkspaceView { untrusted: Some(untrusted()), ..workspace() }).await;
        user.does_not_see("Trust");
        user.keys("hi\ry").await;
        wait(500).await;
        assert_eq!(engine.commands(), []);
        assert_eq!(user.draft(), "y");
        user.press(KeyCode::Backspace).await;
        user.turn_to_prompt().await;
        user.keys(answer).await;
        assert_eq!(engine.commands(), [granted, vec![Command::Prompt { session: None, prompt: "hi".into() }]].concat());
        engine.send(opened(Vec::new())).await;
        user.keys("more\r").await;
        assert_eq!(engine.commands(), [Command::Prompt { session: Some(session().id), prompt: "more".into() }]);
    }
}

#[tokio::test(start_paused = true)]
async fn trust_is_asked_at_once_without_a_model() {
    let workspace = WorkspaceView { untrusted: Some(untrusted()), model: Err(Failure::new("no key")), ..workspace() };
    start_with(options(), workspace).await.0.sees("Trust this project?");
}

#[tokio::test(start_paused = true)]
async fn the_trust_screen_says_yes_no_or_stop() {
    for (modifiers, key, expected) in [
        (KeyModifiers::NONE, KeyCode::Char('y'), Some(true)),
        (KeyModifiers::NONE, KeyCode::Enter, Some(false)),
        (KeyModifiers::CONTROL, KeyCode::Char('c'), None),
    ] {
        let (user, mut screen) = User::new();
        let answer = tokio::spawn(async move {
            let mut typed_ahead = Vec::new();
            let answer = crate::trust_screen::ask(&mut screen, &untrusted(), &options(), &mut typed_ahead).await;
            assert!(answer.is_err() || typed_ahead == [crate::input::Input::Paste("yes\nno".into())]);
            answer
        });
        wait(60_000).await;
        user.keys("\ryes\rno").await;
        user.sees("❯ yes");
        user.turn_to_prompt().await;
        insta::allow_duplicates! { insta::assert_snapshot!("trust", user.screen()) }
        user.press_with(modifiers, key).await;
        assert_eq!(answer.await.unwrap().ok(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_click_selects_a_session_and_a_double_click_opens_it() {
    let (user, engine) = landing().await;
    user.ctrl('s').await;
    user.click_on("Add dark mode").await;
    user.ctrl('x').await;
    user.sees("cannot be deleted");
    user.click_on("Speed up CI").await;
    wait(500).await;
    user.click_on("Speed up CI").await;
    user.sees("Add dark mode");
    user.click_on("Speed up CI").await;
    assert_eq!(engine.agents.take_connection().1.commands(), [Command::OpenSession { session: SessionId("u".into()) }]);
}
