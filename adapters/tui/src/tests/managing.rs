//! Onboarding, the pickers, the question form and the jobs.

use crossterm::event::{KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use crush_domain::failure::Failure;
use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::provider::Provider;
use crush_domain::question::Response;
use crush_domain::session::SessionId;
use crush_ports::protocol::{
    Answer, Command, Event, JobView, Query, QuestionRequest, Reasoning, RequestId, SessionEvent, TypedKey,
    WorkspaceView,
};
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::samples::{opened, session, untrusted, workspace};
use super::{Engine, User, busy_chat, landing, options, start_with, wait};
use crate::Options;
use crate::input::Input;

const KEY: &str = "sk-very-secret";

/// Clicks the last place where `text` stands.
async fn click_on(user: &User, text: &str) {
    let screen = user.screen();
    let at = |(row, line): (usize, &str)| Some((row as u16, line[..line.find(text)?].chars().count() as u16));
    let (row, column) = screen.lines().enumerate().filter_map(at).last().unwrap_or_else(|| panic!("{screen}"));
    let event = |kind| Input::Mouse(MouseEvent { kind, row, column, modifiers: KeyModifiers::NONE });
    user.give([MouseEventKind::Down(MouseButton::Left), MouseEventKind::Up(MouseButton::Left)].map(event).into()).await;
}

/// The box with this title, without what lies around it.
fn dialog(user: &User, title: &str) -> String {
    let (screen, corner) = (user.screen(), format!("╭ {title}"));
    let rows: Vec<Vec<char>> =
        screen.lines().skip_while(|row| !row.contains(&corner)).map(|row| row.chars().collect()).collect();
    let [left, right] = ['╭', '╮'].map(|corner| rows[0].iter().rposition(|&c| c == corner).unwrap());
    let last = rows.iter().position(|row| row[left] == '╰').unwrap();
    rows[..=last].iter().flat_map(|row| row[left..=right].iter().chain(&['\n'])).collect()
}

/// From the form's tabs to the rule under it.
fn form(user: &User) -> String {
    let screen = user.screen();
    let rows = screen.lines().skip_while(|row| !row.contains("Confirm")).take_while(|row| !row.contains("──"));
    rows.flat_map(|row| [row, "\n"]).collect()
}

async fn survives_any_size(user: &User) {
    for (width, height) in [(20, 5), (1, 1), (0, 0), (5, 30), (200, 3), (80, 24)] {
        user.resize(width, height).await;
    }
}

fn keyless() -> Answer {
    let model = |id: &str, name: &str, price: f64| Model {
        id: id.into(),
        name: name.into(),
        context_window: 200_000,
        cost_per_1m_in: price,
        cost_per_1m_out: price * 5.0,
        ..Model::default()
    };
    let (models, default_large) =
        (vec![model("mist", "Mist", 0.25), model("storm", "Storm", 3.0)], Some("storm".into()));
    let sky = Provider { id: "sky".into(), name: "Sky".into(), models, default_large, ..Provider::default() };
    Answer::Models { providers: vec![sky], recent: Vec::new() }
}

async fn without_a_model(options: Options, why: Failure) -> (User, Engine) {
    let lacking = WorkspaceView { model: Err(why), ..workspace() };
    let (user, engine) = start_with(options, WorkspaceView { untrusted: Some(untrusted()), ..lacking }).await;
    engine.answer(Query::Models, Ok(Answer::Models { providers: Vec::new(), recent: Vec::new() }));
    engine.answer(Query::KeylessProviders, Ok(keyless()));
    user.does_not_see("Welcome");
    wait(500).await;
    user.keys("n").await;
    wait(50).await;
    (user, engine)
}

fn first_start() -> Failure {
    crush_domain::selection::default_large(&crush_domain::settings::Settings::new("/app")).unwrap_err()
}

fn save(check: bool) -> Command {
    Command::SaveKey { provider: "sky".into(), key: TypedKey(KEY.into()), check }
}

fn select_storm() -> Command {
    Command::SelectModel { slot: Slot::Large, model: ModelRef::new("sky", "storm"), session: None, remember: true }
}

#[tokio::test(start_paused = true)]
async fn onboarding_stays_until_there_is_a_model_and_holds_the_prompt() {
    let (user, engine) = without_a_model(Options { prompt: Some("hi".into()), ..options() }, first_start()).await;
    user.press(KeyCode::Esc).await;
    assert_snapshot!("welcome", user.screen());
    survives_any_size(&user).await;
    user.keys("\r\r").await;
    user.paste(&format!("\u{feff} {KEY}\r\n")).await;
    assert_snapshot!("key_entry", dialog(&user, "Sky API key"));
    survives_any_size(&user).await;

    engine.refuse_next(Failure::new("the key was rejected: sky.test answered 401"));
    user.keys("\r").await;
    wait(50).await;
    user.sees("✗ the key was rejected");
    user.does_not_see("•");
    user.keys(KEY).await;
    user.ctrl('s').await;
    user.does_not_see("secret");
    user.keys("\r").await;
    assert_eq!(engine.commands(), [save(true), save(true), select_storm()]);
    engine.send(Event::Workspace(workspace())).await;
    user.does_not_see("Welcome");
    assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: "hi".into() }]);
}

#[tokio::test(start_paused = true)]
async fn onboarding_names_a_specific_failure_and_can_be_quit() {
    let (user, engine) = without_a_model(options(), Failure::new("there is no model \"oke\"").hint("try oak")).await;
    user.sees("✗ there is no model \"oke\"");
    user.sees("try oak");
    user.ctrl('c').await;
    user.ctrl('c').await;
    assert!(engine.interface.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_could_not_be_checked_may_be_saved_anyway() {
    let (user, engine) = landing().await;
    engine.answer(Query::KeylessProviders, Ok(keyless()));
    user.ctrl('l').await;
    wait(50).await;
    assert_snapshot!("models", dialog(&user, "Large model"));
    user.keys("storm\r").await;
    user.paste("two\nlines").await;
    user.sees("that is not a key");
    user.paste(KEY).await;
    engine.refuse_next(Failure::new("the key could not be checked: cannot reach sky.test"));
    user.keys("\r").await;
    wait(50).await;
    user.sees("ctrl+s saves it unchecked");
    user.ctrl('s').await;
    wait(50).await;
    assert_eq!(engine.commands(), [save(true), save(false), select_storm()]);
    user.sees("Switched to Storm");

    user.ctrl('l').await;
    user.ctrl('e').await;
    user.sees("Forest API key");
    user.press(KeyCode::Esc).await;
    user.sees("Large model");
}

#[tokio::test(start_paused = true)]
async fn one_of_1500_models_is_found() {
    let (user, engine) = landing().await;
    let provider = |n: usize| {
        let models = (0..50).map(|m| Model { id: format!("model-{}", n * 50 + m), ..Model::default() }).collect();
        Provider { id: format!("vendor-{n}"), models, ..Provider::default() }
    };
    engine.answer(Query::Models, Ok(Answer::Models { providers: (0..30).map(provider).collect(), recent: Vec::new() }));
    user.ctrl('l').await;
    user.press(KeyCode::Up).await;
    user.sees("model-1499");
    user.keys("model-1234\r").await;
    assert!(matches!(&engine.commands()[..], [Command::SelectModel { model, .. }] if model.model == "model-1234"));
}

#[tokio::test(start_paused = true)]
async fn the_palette_offers_the_kind_of_reasoning_that_the_model_has() {
    let reasoning = |levels: &[&str], effort: Option<&str>| {
        let mut workspace = workspace();
        let view = workspace.model.as_mut().unwrap();
        view.model.reasoning_levels = levels.iter().map(|&level| level.into()).collect();
        (view.model.can_reason, view.model.default_reasoning_effort) = (true, "medium".into());
        view.reasoning.effort = effort.map(Into::into);
        Event::Workspace(workspace)
    };
    let set = |effort: Option<&str>, think| {
        let reasoning = Reasoning { effort: effort.map(Into::into), think };
        [Command::SetReasoning { model: ModelRef::new("forest", "oak"), reasoning }]
    };
    let (user, engine) = landing().await;
    user.keys("/think").await;
    user.does_not_see("Thinking");
    user.does_not_see("Effort");
    user.press(KeyCode::Esc).await;

    engine.send(reasoning(&[], None)).await;
    user.keys("/enable think\r").await;
    assert_eq!(engine.commands(), set(None, true));

    engine.send(reasoning(&["low", "medium", "high"], Some("medium"))).await;
    user.keys("/effort\r").await;
    assert_snapshot!("effort", dialog(&user, "Reasoning effort"));
    user.press(KeyCode::Down).await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), set(Some("high"), false));
}

#[tokio::test(start_paused = true)]
async fn a_click_selects_a_session_and_a_double_click_opens_it() {
    let (user, engine) = landing().await;
    user.ctrl('s').await;
    click_on(&user, "Add dark mode").await;
    user.ctrl('x').await;
    user.sees("cannot be deleted");
    click_on(&user, "Speed up CI").await;
    wait(500).await;
    click_on(&user, "Speed up CI").await;
    assert_eq!(engine.commands(), []);
    click_on(&user, "Speed up CI").await;
    assert_eq!(engine.commands(), [Command::OpenSession { session: SessionId("u".into()) }]);
}

fn question(kind: &str, label: &str, text: &str) -> Value {
    let choices = json!([
        {"id": "pg", "label": "Postgres", "description": "Runs as a server"},
        {"id": "lite", "label": "SQLite"},
    ]);
    json!({"type": kind, "label": label, "question": text, "description": "It is hard to change later.", "choices": choices})
}

fn request(questions: &[Value]) -> QuestionRequest {
    let questions = serde_json::from_value(json!({"questions": questions})).unwrap();
    QuestionRequest { id: RequestId("q".into()), questions }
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
    wait(500).await;
    (user, engine)
}

fn responded(responses: Option<Vec<Response>>) -> [Command; 1] {
    [Command::Respond { request: RequestId("q".into()), responses }]
}

fn chose(ids: &[&str], text: &str) -> Response {
    Response { selected: ids.iter().map(|&id| id.into()).collect(), text: text.into(), ..Response::default() }
}

#[tokio::test(start_paused = true)]
async fn a_form_of_every_kind_is_filled_in_and_confirmed() {
    let (user, engine) = asked(&all_kinds()).await;
    user.press_with(KeyModifiers::ALT, KeyCode::Char('n')).await;
    user.keys("only [new] ones\r").await;
    assert_snapshot!("question_yes_no", form(&user));
    user.keys("l\r2 jjjk").await;
    user.keys("\t\t").await;
    assert_snapshot!("question_choices", form(&user));
    user.keys("\rshop\n[db]").await;
    assert_snapshot!("question_free_text", form(&user));
    user.keys("\r").await;
    assert_snapshot!("question_confirmation", form(&user));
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
async fn stray_keys_neither_answer_a_question_nor_touch_the_draft() {
    let (user, engine) = busy_chat().await;
    user.keys("my draft").await;
    engine.tell(SessionEvent::QuestionAsked(request(&all_kinds()[..1]))).await;
    user.keys("yn\r").await;
    user.press(KeyCode::Esc).await;
    wait(500).await;
    user.keys("zzz").await;
    user.paste("zzz").await;
    user.sees("Waiting for your answer");
    let frames = user.frames();
    wait(5000).await;
    assert_eq!(user.frames(), frames);
    assert_eq!(engine.commands(), []);
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), responded(None));
    engine.tell(SessionEvent::QuestionClosed(RequestId("q".into()))).await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), [Command::Prompt { session: Some(session().id), prompt: "my draft".into() }]);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_form_comes_with_its_session_collapses_and_takes_clicks() {
    let (user, engine) = landing().await;
    let Event::SessionOpened(mut view) = opened(Vec::new()) else { unreachable!() };
    view.question = Some(request(&all_kinds()[..3]));
    engine.send(Event::SessionOpened(view)).await;
    wait(500).await;
    user.resize(80, 16).await;
    user.keys("\t").await;
    user.does_not_see("Confirm");
    for text in ["waits for your answer", "Yes", "Tests", "SQLite", "Postgres", "Confirm"] {
        click_on(&user, text).await;
    }
    user.sees("no answer");
    click_on(&user, "Send  ").await;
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
        survives_any_size(&user).await;
    }
    assert_eq!(engine.commands().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn jobs_are_followed_and_stopped_and_polled_only_while_shown() {
    let jobs = |lines: usize| {
        let job = |id: &str, command: &str, description: &str, exit_code, output| JobView {
            id: id.into(),
            command: command.into(),
            description: description.into(),
            seconds_since_start: 75,
            exit_code,
            output,
        };
        let output = super::samples::numbered("served", lines) + "10%\r\x1b[32m100%\x1b[m\r\n";
        let serve = job("1", "npm run dev", "Serve the shop", None, output);
        Ok(Answer::Jobs { jobs: vec![serve, job("2", "make", "", Some(2), "no rule".into())] })
    };
    let (user, engine) = landing().await;
    engine.answer(Query::Jobs, jobs(40));
    user.ctrl('b').await;
    wait(50).await;
    assert_snapshot!("jobs", dialog(&user, "Background jobs"));
    survives_any_size(&user).await;
    user.keys("g").await;
    engine.answer(Query::Jobs, jobs(90));
    wait(1000).await;
    user.sees("served 1.");
    user.keys("G").await;
    user.sees("served 90.");
    user.keys("xkx").await;
    user.sees("no rule");
    assert_eq!(engine.commands(), [Command::StopJob { id: "1".into() }]);

    user.press(KeyCode::Esc).await;
    assert!(engine.queries().contains(&Query::Jobs));
    wait(5000).await;
    assert_eq!(engine.queries(), []);
}
