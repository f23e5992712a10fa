//! Tests of several sessions at once, and what stays with the user when one screen moves to another session.

use crush_domain::session::message::{Delta, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_ports::recall::Found;

use super::samples::*;
use super::*;
use crate::app::App;
use crate::effect::{ChatEffect, ChatResult, Effect, EffectResult};
use crate::input::key_event;
use crate::terminal::Screen;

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

fn type_text(app: &mut App, text: &str) {
    for character in text.chars() {
        app.handle_input(&Input::Key(key_event(character)));
    }
}

/// Draws a frame, and returns a user who is looking at it.
fn look_at(app: &mut App) -> User {
    let (user, mut screen) = User::new();
    screen.draw(|frame| app.draw(frame)).unwrap();
    user
}

/// Opens the sessions `left` and `right` on a screen each, types into both, and leaves `right` in view.
fn two_screens(left_text: &str, right_text: &str) -> App {
    let mut app = App::new(&options(), &FakeDesktop::default().ports());
    app.handle_event(Event::Workspace(workspace()));
    app.handle_event(opened_as("left"));
    type_text(&mut app, left_text);
    app.screens_mut().open_another();
    app.handle_event(opened_as("right"));
    type_text(&mut app, right_text);
    app
}

#[test]
fn two_screens_take_events_at_once_and_keep_their_own_drafts() {
    let mut app = two_screens("for the left", "for the right");
    for event in [
        event_of("left", SessionEvent::TurnStarted),
        event_of("right", SessionEvent::TurnStarted),
        says("left", "Apples "),
        says("right", "Rain "),
        says("left", "are ripe."),
        says("right", "is coming."),
        event_of("left", SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent: vec!["unsent".into()] }),
    ] {
        app.handle_event(event);
    }

    let user = look_at(&mut app);
    user.sees("Rain is coming.");
    user.sees("Working");
    user.does_not_see("Apples");
    user.does_not_see("Cancelled");
    assert_eq!(user.draft(), "for the right");

    app.screens_mut().switch();
    let user = look_at(&mut app);
    user.sees("Apples are ripe.");
    user.sees("Cancelled");
    user.does_not_see("Rain");
    user.does_not_see("Working");
    assert_eq!(user.draft(), "unsent\nfor the left");
}

#[test]
fn a_result_goes_to_the_screen_that_asked_for_it() {
    let mut app = two_screens("refused\r", "mine");
    let mut refused_sessions = Vec::new();
    while let Some(effect) = app.next_effect() {
        if let Effect::Chat { session, effect: ChatEffect::Command { purpose, .. } } = effect {
            refused_sessions.push(session.clone());
            let result = ChatResult::Command { purpose, result: Err(Failure::new("the disk is full")) };
            app.handle_result(EffectResult::Chat { session, result });
        }
    }
    assert_eq!(refused_sessions, [Some(SessionId("left".into()))]);
    assert_eq!(look_at(&mut app).draft(), "mine");
    app.screens_mut().switch();
    assert_eq!(look_at(&mut app).draft(), "refused");
}

#[tokio::test(start_paused = true)]
async fn the_draft_follows_the_user_to_another_session() {
    let (user, engine) = chat(vec![prompt("p", "Fix the bug")]).await;
    user.keys("half a thought").await;
    user.ctrl('s').await;
    user.keys("spdci\r").await;
    engine.send(opened_as("u")).await;
    user.does_not_see("Fix the bug");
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
