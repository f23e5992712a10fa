//! Tests of starting a race, and of its board.

use std::sync::atomic::Ordering;

use crush_domain::race::Check;
use crush_domain::session::SessionId;
use crush_domain::turn::Outcome;
use crush_ports::agents::{RaceEntry, RaceView};
use crush_ports::protocol::{FileDiff, FileSide, change_size};

use super::*;

fn working(model: &str) -> RaceEntry {
    RaceEntry {
        model: model.into(),
        session: Some(SessionId(model.into())),
        folder: Some("/home/me/shop/.crush/worktrees/race".into()),
        activity: "asking the model".into(),
        ..RaceEntry::default()
    }
}

fn finished(model: &str, check: Check, path: &str) -> RaceEntry {
    let side = |text: &str| Some(FileSide { mode: 0o100_644, text: Some(text.into()) });
    let files = [FileDiff { path: path.into(), before: side("old\n"), after: side("new\n") }];
    let size = change_size(&files);
    RaceEntry { outcome: Some(Outcome::Done), has_finished: true, check, size, files: files.into(), ..working(model) }
}

async fn racing() -> (User, Engine) {
    let (user, engine) = landing().await;
    user.keys("/race a/one,b/two fix the cart\r").await;
    let models = vec!["a/one".to_owned(), "b/two".to_owned()];
    assert_eq!(*engine.agents.race.started_with.lock(), Some((models, "fix the cart".into())));
    engine.agents.race.show(RaceView { entries: vec![working("a/one"), working("b/two")] }).await;
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn the_board_shows_the_entries_side_by_side_with_the_winners_diff() {
    let (user, engine) = racing().await;
    let race = &engine.agents.race;
    user.sees("0 of 2 finished");
    user.keys("a").await;
    user.sees("still working");

    let entries = vec![finished("a/one", Check::Failed, "tests/cart.rs"), finished("b/two", Check::Passed, "cart.rs")];
    race.show(RaceView { entries }).await;
    wait(6000).await;
    insta::assert_snapshot!(user.screen());
    user.survives_any_size().await;
}

#[tokio::test(start_paused = true)]
async fn one_key_applies_the_selected_entry() {
    let (user, engine) = racing().await;
    let race = &engine.agents.race;
    race.show(RaceView { entries: vec![working("a/one"), finished("b/two", Check::NotRun, "cart.rs")] }).await;
    user.keys("la").await;
    assert_eq!(*race.commands.lock(), [(1, Command::Apply { session: SessionId("b/two".into()) })]);
    user.sees("Applied");
}

#[tokio::test(start_paused = true)]
async fn stopping_a_race_takes_two_presses() {
    let (user, engine) = racing().await;
    user.keys("x").await;
    assert!(!engine.agents.race.is_stopped.load(Ordering::Relaxed));
    user.keys("x").await;
    assert!(engine.agents.race.is_stopped.load(Ordering::Relaxed));
}
