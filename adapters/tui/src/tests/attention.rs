//! Tests of notifications, the window's title and its progress bar.

use crush_domain::session::Session;
use crush_domain::settings::preferences::{Notifications, Preference};
use crush_domain::turn::Outcome;

use super::samples::*;
use super::*;
use crate::input::Report;

const DONE: SessionEvent = SessionEvent::TurnEnded { outcome: Outcome::Done, unsent: Vec::new() };
const OSC_777: &str = "\x1b]777;notify;Crush has finished;Fix the cart total\x07";

async fn unfocused(notifications: Notifications, options: Options) -> (User, Engine) {
    let preferences = Preferences { notifications, ..Preferences::default() };
    let (user, engine) = start_with(options, WorkspaceView { preferences, ..workspace() }).await;
    engine.send(opened(Vec::new())).await;
    user.give(vec![Input::Report(Report::Focus(false))]).await;
    user.written();
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn each_style_of_notification_takes_its_own_way() {
    use Notifications::{Auto, Bell, Disabled, Native, Osc};
    for (style, is_remote, written, native) in [
        (Auto, false, "", 1),
        (Auto, true, OSC_777, 0),
        (Native, true, "", 1),
        (Osc, false, OSC_777, 0),
        (Bell, false, "\x07", 0),
        (Disabled, false, "", 0),
    ] {
        let (user, engine) = unfocused(style, Options { prefers_terminal_notifications: is_remote, ..options() }).await;
        engine.tell(DONE).await;
        assert_eq!((&*user.written(), user.desktop.state().notifications.len()), (written, native), "{style:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_user_who_looks_elsewhere_is_notified() {
    let (user, engine) = unfocused(Notifications::Auto, options()).await;
    engine.tell(SessionEvent::TurnStarted).await;
    engine.tell(asks_to_run("make", &[])).await;
    engine.tell(SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent: Vec::new() }).await;
    user.give(vec![Input::Report(Report::Focus(true))]).await;
    engine.tell(DONE).await;
    assert_eq!(user.desktop.state().notifications.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_terminal_stands_in_for_a_missing_service_and_is_sent_only_text() {
    let (user, engine) = unfocused(Notifications::Native, options()).await;
    user.desktop.state().lacks_notifier = true;
    engine.tell(DONE).await;
    assert_eq!(user.written(), OSC_777);
    user.give(vec![Input::Report(Report::RichNotifications)]).await;
    engine.tell(SessionEvent::Updated(Session { title: "a;b\x07\x1b[2J".into(), ..session() })).await;
    engine.tell(DONE).await;
    let expected = "\x1b]99;i=crush:d=0;Crush has finished\x1b\\\x1b]99;i=crush:p=body;a,b␇␛[2J\x1b\\";
    assert_eq!(user.written(), expected);
}

#[tokio::test(start_paused = true)]
async fn the_style_is_chosen_from_a_menu() {
    let (user, engine) = landing().await;
    user.keys("/notif\r").await;
    insta::assert_snapshot!("notifications", user.boxed("Notification style"));
    user.keys("bell\r").await;
    assert_eq!(
        engine.commands(),
        [Command::SetPreference { preference: Preference::Notifications(Notifications::Bell) }]
    );
}

#[tokio::test(start_paused = true)]
async fn progress_shows_while_a_turn_runs_unless_it_is_turned_off() {
    for (progress, expected) in [(true, "\x1b]9;4;3\x07\x1b]9;4;0\x07"), (false, "")] {
        let workspace =
            WorkspaceView { preferences: Preferences { progress, ..Preferences::default() }, ..workspace() };
        let (user, engine) = start_with(Options { has_progress_bar: true, ..options() }, workspace).await;
        assert_eq!(user.written(), "\x1b]2;crush ~/shop\x07");
        engine.send(opened(Vec::new())).await;
        engine.tell(SessionEvent::TurnStarted).await;
        engine.tell(DONE).await;
        assert_eq!(user.written(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn suspending_waits_for_the_turn_and_sets_the_title_again() {
    let (user, engine) = busy_chat().await;
    user.written();
    user.ctrl('z').await;
    assert_eq!(user.written(), "");
    engine.tell(DONE).await;
    user.ctrl('z').await;
    assert_eq!(user.written(), "suspended\x1b]2;crush ~/shop\x07");
}
