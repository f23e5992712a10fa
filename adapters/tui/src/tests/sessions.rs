//! Tests of several sessions at once: switching among them, the agents screen, and leaving them at work.

use std::sync::atomic::Ordering;

use crush_domain::agents::{Agent, ChangeSize};
use crush_domain::session::message::{Delta, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_ports::agents::Target;
use crush_ports::protocol::{Decision, SubagentView};
use crush_ports::recall::Found;

use super::samples::*;
use super::*;

fn opened_as(id: &str) -> Event {
    let Event::SessionOpened(mut view) = opened(vec![reply("a", "", &[])]) else { unreachable!() };
    view.session = Session::new(SessionId(id.into()), id, 0);
    Event::SessionOpened(view)
}

fn event_of(id: &str, event: SessionEvent) -> Event {
    Event::Session { session: SessionId(id.into()), event }
}

fn says(id: &str, text: &str) -> Event {
    event_of(id, SessionEvent::Delta { message: MessageId("a".into()), delta: Delta::Text(text.into()) })
}

async fn alt(user: &User, key: char) {
    user.press_with(KeyModifiers::ALT, KeyCode::Char(key)).await;
}

/// Starts a turn in each of the sessions `left` and `right`, and leaves `right` on screen. The engine runs `left`.
async fn two_turns() -> (User, Engine, Workspace) {
    let (user, engine) = landing().await;
    engine.send(opened_as("left")).await;
    engine.send(event_of("left", SessionEvent::TurnStarted)).await;
    user.keys("for the left").await;
    user.ctrl('n').await;
    let (target, right) = engine.agents.take_connection();
    assert_eq!(target, Target::NewSession { replaces_a_session: false });
    right.send(opened_as("right")).await;
    right.send(event_of("right", SessionEvent::TurnStarted)).await;
    (user, engine, right)
}

#[tokio::test(start_paused = true)]
async fn two_sessions_take_events_at_once_and_keep_their_own_drafts() {
    let (user, left, right) = two_turns().await;
    user.keys("for the right").await;
    left.send(says("left", "Apples ")).await;
    right.send(says("right", "Rain ")).await;
    left.send(says("left", "are ripe.")).await;
    right.send(says("right", "is coming.")).await;
    let ended = SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent: vec!["unsent".into()] };
    left.send(event_of("left", ended)).await;
    user.sees("Rain is coming.");
    user.sees("1 stopped");
    user.does_not_see("Apples");
    assert_eq!(user.draft(), "for the right");

    alt(&user, '.').await;
    user.sees("Apples are ripe.");
    user.sees("Cancelled");
    user.sees("1 working");
    user.does_not_see("Rain");
    assert_eq!(user.draft(), "unsent\nfor the left");
}

#[tokio::test(start_paused = true)]
async fn a_refused_prompt_goes_back_to_the_session_that_it_was_written_in() {
    let (user, left, _right) = two_turns().await;
    user.keys("mine").await;
    alt(&user, ',').await;
    left.refuse_next(Failure::new("the disk is full"));
    let held = left.hold_next_reply();
    user.keys("\r").await;
    alt(&user, '.').await;
    drop(held);
    wait(100).await;
    assert_eq!(user.draft(), "mine");
    alt(&user, '.').await;
    assert_eq!(user.draft(), "for the left");
}

#[tokio::test(start_paused = true)]
async fn another_sessions_question_never_takes_the_keyboard_and_one_key_leads_to_it_and_back() {
    let (user, left, _right) = two_turns().await;
    user.keys("typing ").await;
    left.send(event_of("left", asks_to_run("cargo test", &[]))).await;
    user.keys("a day").await;
    user.sees("Another session needs you");
    assert!(format!("{:?}", user.desktop.state().notifications).contains("needs your permission"));
    assert_eq!((user.draft().as_str(), left.commands()), ("typing a day", Vec::new()));

    user.turn_to_prompt().await;
    user.sees("cargo test");
    user.keys("a").await;
    assert!(matches!(left.commands()[..], [Command::AnswerPermission { decision: Decision::AllowOnce, .. }]));
    assert_eq!(user.draft(), "typing a day");
}

#[tokio::test(start_paused = true)]
async fn a_worktree_that_cannot_be_made_leaves_the_user_where_they_were() {
    let (user, engine) = chat(vec![prompt("p", "Fix the bug")]).await;
    *engine.agents.refusal.lock() = Some(Failure::new("a worktree needs a git repository"));
    alt(&user, 'w').await;
    user.sees("Fix the bug");
    user.sees("needs a git repository");
}

fn elsewhere() -> Agent {
    Agent {
        session: SessionId("far".into()),
        title: "Port the parser".into(),
        cwd: "/home/me/parser/.crush/worktrees/port".into(),
        data_dir: "/home/me/parser/.crush".into(),
        activity: "needs approval for bash: make".into(),
        cost: 0.25,
        change: ChangeSize { files: 2, added_lines: 30, removed_lines: 4 },
        is_waiting: true,
        outcome: None,
        spent: Default::default(),
        location: None,
        is_background: true,
        format: Default::default(),
        output_schema: None,
        is_seen: false,
        started_at: 0,
    }
}

#[tokio::test(start_paused = true)]
async fn the_agents_screen_lists_all_projects_with_those_that_need_the_user_first() {
    let (user, engine, _right) = two_turns().await;
    engine.agents.listed.lock().push(elsewhere());
    alt(&user, 'a').await;
    insta::assert_snapshot!(user.screen());
    user.survives_any_size().await;

    user.keys("\r").await;
    assert_eq!(
        engine.agents.take_connection().0,
        Target::Session { session: elsewhere().session, folder: elsewhere().cwd }
    );
}

#[tokio::test(start_paused = true)]
async fn a_session_is_steered_and_stopped_from_the_agents_screen() {
    let (user, left, right) = two_turns().await;
    alt(&user, 'a').await;
    user.keys("suse tabs\r").await;
    let session = SessionId("left".into());
    assert_eq!(left.commands(), [Command::Prompt { session: Some(session.clone()), prompt: "use tabs".into() }]);
    user.keys("x").await;
    assert_eq!(left.commands(), []);
    user.keys("x").await;
    assert_eq!((left.commands(), right.commands()), (vec![Command::Cancel { session }], Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn quitting_offers_to_leave_the_turns_running() {
    let (user, engine, right) = two_turns().await;
    user.ctrl('c').await;
    user.sees("This stops 2 running turns.");
    user.keys("b").await;
    assert!(engine.agents.is_in_background.load(Ordering::Relaxed));
    assert_eq!((engine.commands(), right.commands()), (Vec::new(), Vec::new()));
    let exit = engine.interface.await.unwrap().unwrap();
    assert_eq!(exit.in_background.iter().map(|left| &left.title).collect::<Vec<_>>(), ["left", "right"]);
}

#[tokio::test(start_paused = true)]
async fn sub_agents_in_the_background_show_their_progress() {
    let (user, engine) = busy_chat().await;
    let view = SubagentView { number: 1, task: "Find the cart".into(), call_count: 3, latest_call: "grep cart".into() };
    engine.tell(SessionEvent::Subagents(vec![view])).await;
    user.sees("Find the cart");
    user.sees("grep cart");
    engine.tell(SessionEvent::Subagents(Vec::new())).await;
    user.does_not_see("Find the cart");
}

#[tokio::test(start_paused = true)]
async fn a_draft_stays_with_its_session_unless_it_was_written_before_there_was_one() {
    let (user, engine) = landing().await;
    user.keys("half a thought").await;
    user.ctrl('s').await;
    user.keys("spdci\r").await;
    let (_, picked) = engine.agents.take_connection();
    picked.send(opened_as("u")).await;
    assert_eq!(user.draft(), "half a thought");

    user.ctrl('n').await;
    user.does_not_see("half a thought");
    alt(&user, ',').await;
    assert_eq!(user.draft(), "half a thought");
}

#[tokio::test(start_paused = true)]
async fn the_session_picker_searches_messages_until_the_index_has_caught_up() {
    let (user, engine) = landing().await;
    let search = || Query::Recall { text: "cart".into() };
    let found = |is_partial| Ok(Answer::Recall(Found { hits: Vec::new(), is_partial, warnings: Vec::new() }));
    engine.answer(search(), found(true));
    user.ctrl('s').await;
    engine.queries();
    user.keys("cart").await;
    wait(150).await;
    assert_eq!(engine.queries(), [search()]);

    engine.answer(search(), found(false));
    wait(5000).await;
    assert_eq!(engine.queries().iter().filter(|query| **query == search()).count(), 1);
}
