//! Tests of the sidebar, the compact header and the pills.

use crush_domain::session::{Session, Todo, TodoStatus};
use crush_domain::settings::preferences::{DiffMode, Preference};
use crush_ports::protocol::{ServerState, ServerView};
use insta::assert_snapshot;

use super::samples::*;
use super::screens::conversation;
use super::*;

async fn chat_with_skills(skills: usize) -> (User, Engine) {
    let server = |name: &str, state| ServerView { name: name.into(), state, tools: 12, ..ServerView::default() };
    let workspace = WorkspaceView {
        skills: (1..=skills).map(|n| format!("skill-{n}")).collect(),
        mcp_servers: vec![
            server("github", ServerState::Ready),
            server("docs", ServerState::Disabled),
            server("db", ServerState::Starting),
        ],
        ..workspace()
    };
    let (user, engine) = start_with(options(), workspace).await;
    engine.send(opened(conversation())).await;
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn a_large_window_has_a_sidebar_unless_the_user_wants_none() {
    let (user, engine) = chat_with_skills(2).await;
    user.resize(120, 30).await;
    assert_snapshot!("sidebar", user.screen());
    for (width, height) in [(119, 30), (120, 29)] {
        user.resize(width, height).await;
        user.does_not_see("Changed files");
    }
    user.resize(120, 30).await;
    user.keys("/sidebar\r").await;
    assert_eq!(engine.commands(), [Command::SetPreference { preference: Preference::Compact(true) }]);
    let preferences = Preferences { compact: true, ..Preferences::default() };
    engine.send(Event::Workspace(WorkspaceView { preferences, ..workspace() })).await;
    user.does_not_see("Changed files");
}

#[tokio::test(start_paused = true)]
async fn the_sidebar_takes_focus_only_when_it_overflows() {
    for (skills, takes_focus) in [(2, false), (40, true)] {
        let (user, _engine) = chat_with_skills(skills).await;
        user.resize(120, 30).await;
        user.keys("\tlG").await;
        user.sees(&format!("skill-{skills}"));
        assert_eq!(user.screen().contains("← chat"), takes_focus);
    }
}

#[tokio::test(start_paused = true)]
async fn the_details_stand_in_for_the_sidebar() {
    let (user, _engine) = chat_with_skills(20).await;
    user.ctrl('d').await;
    assert_snapshot!("details", user.screen());
    user.survives_any_size().await;
    user.press(KeyCode::Esc).await;
    user.does_not_see("Changed files");
}

#[tokio::test(start_paused = true)]
async fn context_and_cost_are_always_in_sight_and_a_guess_is_marked() {
    let (user, engine) = chat(Vec::new()).await;
    for (width, height) in [(20, 5), (80, 24), (160, 50)] {
        user.resize(width, height).await;
        user.sees("12%");
        user.sees("$0.14");
    }
    engine.tell(SessionEvent::TokensEstimated).await;
    user.sees("~12%");
    engine.tell(SessionEvent::Updated(Session { prompt_tokens: 170_000, ..session() })).await;
    user.sees(" 85%");
    assert_ne!(user.cell_of("85%").fg, user.cell_of("$0.14").fg);
}

#[tokio::test(start_paused = true)]
async fn the_pills_open_and_switch() {
    let (user, engine) = busy_chat().await;
    let todo =
        |content: &str| Todo { content: content.into(), status: TodoStatus::Pending, active_form: String::new() };
    engine.tell(SessionEvent::Updated(Session { todos: vec![todo("Read"), todo("Mend")], ..session() })).await;
    engine.tell(SessionEvent::Queue(vec![queued("then rest")])).await;
    user.does_not_see("Mend");
    user.ctrl('t').await;
    user.sees("○ Mend");
    user.keys("\t").await;
    user.press(KeyCode::Right).await;
    user.sees("↳ then rest");
    user.click_on("Queue 1").await;
    user.does_not_see("then rest");
}

#[tokio::test(start_paused = true)]
async fn a_diff_is_split_where_there_is_room_or_the_user_asks() {
    let is_split = |user: &User| user.place_of("price;").1 == user.place_of("count;").1;
    let change = || asks_to_change("fn total() {\n    price;\n}\n", "fn total() {\n    price * count;\n}\n");
    for (diff_mode, width, expected) in [(None, 100, false), (None, 180, true), (Some(DiffMode::Split), 100, true)] {
        let (user, engine) = with_preferences(Preferences { diff_mode, ..Preferences::default() }).await;
        user.resize(width, 24).await;
        engine.send(opened(Vec::new())).await;
        engine.tell(SessionEvent::TurnStarted).await;
        engine.tell(change()).await;
        user.turn_to_prompt().await;
        assert_eq!(is_split(&user), expected);
        if diff_mode.is_some() {
            assert_snapshot!("permission_with_a_split_diff", user.boxed("Allow edit?"));
        }
        user.keys("t").await;
        assert_eq!(is_split(&user), !expected);
    }
}
