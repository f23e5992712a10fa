//! Tests of rebinding keys, the help, and the keys that change the mode.

use crush_domain::permission::Mode;
use insta::assert_snapshot;

use super::samples::*;
use super::*;

async fn with_keys(config: &[(&str, &str)]) -> (User, Engine) {
    let keys = config.iter().map(|(name, keys)| ((*name).into(), keys.split(' ').map(Into::into).collect())).collect();
    with_preferences(Preferences { keys, ..Preferences::default() }).await
}

#[tokio::test(start_paused = true)]
async fn the_help_lists_the_keys() {
    let (user, _engine) = landing().await;
    user.resize(100, 44).await;
    user.ctrl('g').await;
    assert_snapshot!("help", user.boxed("Keys"));
    user.survives_any_size().await;
    user.ctrl('g').await;
    user.does_not_see("Anywhere");
}

#[tokio::test(start_paused = true)]
async fn a_rebound_key_acts_and_shows_in_the_help_and_the_palette() {
    let (user, engine) = with_keys(&[("Sessions", "F2"), ("send", "Ctrl+S"), ("newline", "enter")]).await;
    user.sees("f2 sessions");
    user.keys("/").await;
    assert!(user.screen().lines().any(|row| row.contains("Sessions") && row.contains("f2")));
    user.press(KeyCode::Esc).await;
    user.keys("one\rtwo").await;
    user.ctrl('s').await;
    assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: "one\ntwo".into() }]);
    user.press(KeyCode::F(2)).await;
    user.sees("Add dark mode");
}

#[tokio::test(start_paused = true)]
async fn a_mistake_in_a_rebinding_is_named_and_leaves_the_default_key() {
    for (config, warning) in [
        (&[("sesions", "f2")][..], "did you mean sessions?"),
        (&[("sessions", "hyper+x")], "\"hyper+x\" is not a key"),
        (&[("sessions", "s")], "\"s\" is needed for typing"),
        (&[("models", "f2"), ("sessions", "f2")], "also given to models"),
    ] {
        let (user, _engine) = with_keys(config).await;
        user.resize(120, 24).await;
        user.sees(warning);
        user.sees("ctrl+s sessions");
    }
}

#[tokio::test(start_paused = true)]
async fn yolo_is_confirmed_before_it_is_on_and_not_before_it_is_off() {
    let (user, engine) = landing().await;
    user.ctrl('y').await;
    assert_snapshot!("yolo", user.boxed("Turn on yolo mode?"));
    user.keys("\r").await;
    assert_eq!(engine.commands(), []);
    user.ctrl('y').await;
    user.keys("y").await;
    engine.send(Event::Workspace(WorkspaceView { mode: YOLO, ..workspace() })).await;
    user.sees("Yolo");
    user.ctrl('y').await;
    assert_eq!(engine.commands(), [YOLO, Mode::default()].map(|mode| Command::SetMode { mode }));
}

#[tokio::test(start_paused = true)]
async fn shift_tab_goes_through_the_modes() {
    let (user, engine) = landing().await;
    user.keys("/api\r").await;
    assert_eq!(user.draft(), "/api");
    let accepting = Mode { accept_edits: true, ..Mode::default() };
    user.press(KeyCode::BackTab).await;
    engine.send(Event::Workspace(WorkspaceView { mode: accepting, ..workspace() })).await;
    user.sees("Accept edits");
    user.press(KeyCode::BackTab).await;
    assert_eq!(
        engine.commands(),
        [accepting, Mode { plan: true, ..Mode::default() }].map(|mode| Command::SetMode { mode })
    );
}
