//! Tests of the question form.

use crush_domain::session::question::Response;
use crush_ports::protocol::{QuestionRequest, RequestId};
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::samples::*;
use super::*;

fn question(kind: &str, label: &str, text: &str) -> Value {
    let choices = json!([
        {"id": "pg", "label": "Postgres", "description": "Runs as a server"},
        {"id": "lite", "label": "SQLite"},
    ]);
    json!({"type": kind, "label": label, "question": text, "description": "It is hard to change later.", "choices": choices})
}

fn request(questions: &[Value]) -> QuestionRequest {
    let questions = serde_json::from_value(json!({"questions": questions})).unwrap();
    QuestionRequest { id: RequestId("q".into()), call_id: "0".into(), questions }
}

fn all_kinds() -> [Value; 4] {
    [
        question("yes_no", "Migrate", "Move the old orders?"),
        question("single_choice", "Store", "Which database?"),
        question("multi_choice", "Tests", "Which should be tested?"),
        question("free_text", "Name", "What is it called?"),
    ]
}

async fn asked(questions: &[Value]) -> (User, Engine) {
    let (user, engine) = busy_chat().await;
    engine.tell(SessionEvent::QuestionAsked(request(questions))).await;
    user.turn_to_prompt().await;
    (user, engine)
}

fn responded(responses: Option<Vec<Response>>) -> [Command; 1] {
    [Command::AnswerQuestions { request: RequestId("q".into()), responses }]
}

fn chose(ids: &[&str], text: &str) -> Response {
    Response { selected: ids.iter().map(|&id| id.into()).collect(), text: text.into(), ..Response::default() }
}

#[tokio::test(start_paused = true)]
async fn a_form_of_every_kind_is_filled_in_and_confirmed() {
    let (user, engine) = asked(&all_kinds()).await;
    user.press_with(KeyModifiers::ALT, KeyCode::Char('n')).await;
    user.keys("only [new] ones\r").await;
    assert_snapshot!("question_yes_no", user.boxed("Question"));
    user.keys("l\r2 jjjk").await;
    user.keys("\t\t").await;
    assert_snapshot!("question_choices", user.boxed("Question"));
    user.keys("\rshop\n[db]").await;
    assert_snapshot!("question_free_text", user.boxed("Question"));
    user.keys("\r").await;
    assert_snapshot!("question_confirmation", user.boxed("Question"));
    user.keys("n").await;
    user.sees("? Move the old orders?");
    assert_eq!(engine.commands(), []);
    user.keys("[y").await;
    let no = Response { yes: Some(false), note: "only [new] ones".into(), ..Response::default() };
    let responses = vec![no, chose(&["lite"], ""), chose(&["pg"], "jk"), chose(&[], "shop\n[db]")];
    assert_eq!(engine.commands(), responded(Some(responses)));
}

#[tokio::test(start_paused = true)]
async fn a_single_choice_is_either_one_of_the_choices_or_the_users_words() {
    for (keys, expected) in
        [("3\rRedis\r", chose(&[], "Redis")), ("j\r", chose(&["lite"], "")), ("91", chose(&["pg"], ""))]
    {
        let (user, engine) = asked(&all_kinds()[1..2]).await;
        user.keys(keys).await;
        assert_eq!(engine.commands(), responded(Some(vec![expected])));
    }
}

#[tokio::test(start_paused = true)]
async fn typing_goes_to_the_draft_while_a_question_waits() {
    let (user, engine) = busy_chat().await;
    user.keys("my draft").await;
    engine.tell(SessionEvent::QuestionAsked(request(&all_kinds()[..1]))).await;
    wait(60_000).await;
    user.keys(", yes or no").await;
    user.paste(" 1").await;
    user.sees("Move the old orders?");
    user.survives_any_size().await;
    user.sees("Waiting for your answer");
    wait(1000).await;
    let frames = user.frames();
    wait(5000).await;
    assert_eq!(user.frames(), frames);
    assert_eq!(engine.commands(), []);
    user.turn_to_prompt().await;
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), responded(None));
    engine.tell(SessionEvent::QuestionClosed(RequestId("q".into()))).await;
    user.keys("\r").await;
    assert_eq!(
        engine.commands(),
        [Command::Prompt { session: Some(session().id), prompt: "my draft, yes or no 1".into() }]
    );
}

#[tokio::test(start_paused = true)]
async fn a_waiting_form_comes_with_its_session_collapses_and_takes_clicks() {
    let (user, engine) = landing().await;
    let Event::SessionOpened(mut view) = opened(Vec::new()) else { unreachable!() };
    view.question = Some(request(&all_kinds()[..3]));
    engine.send(Event::SessionOpened(view)).await;
    user.click_on("Move the old orders?").await;
    user.resize(80, 16).await;
    user.keys("\t").await;
    user.does_not_see("Confirm");
    for text in ["waits for your answer", "Yes", "Tests", "SQLite", "Postgres", "Confirm"] {
        user.click_on(text).await;
    }
    user.sees("no answer");
    user.click_on("Send  ").await;
    let responses =
        vec![Response { yes: Some(true), ..Response::default() }, chose(&[], ""), chose(&["pg", "lite"], "")];
    assert_eq!(engine.commands(), responded(Some(responses)));
}

#[tokio::test(start_paused = true)]
async fn a_long_or_hostile_question_stays_text_and_can_be_read_to_its_end() {
    let text = format!("\x1b]0;x\x07 {}finale", "한국어 ".repeat(190));
    let kinds = ["single_choice", "yes_no", "multi_choice", "free_text"];
    let (user, engine) = asked(&kinds.map(|kind| question(kind, &text, &text))).await;
    user.sees("? ␛]0;x");
    user.does_not_see("Something else");
    user.press(KeyCode::PageDown).await;
    user.sees("finale");
    user.paste(&"x".repeat(100_000)).await;
    user.sees("64 KiB at most");
    for _ in 0..5 {
        user.keys("\r").await;
        user.survives_any_size().await;
    }
    assert_eq!(engine.commands().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_answer_past_its_limit_is_refused() {
    let (user, _engine) = asked(&all_kinds()[3..]).await;
    user.paste(&"a".repeat((64 << 10) + 1)).await;
    user.sees("An answer holds 64 KiB at most.");
}
