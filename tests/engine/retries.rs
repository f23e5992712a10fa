//! Tests how the engine retries, or gives up on, model requests that fail.

use std::time::Duration;

use crush_domain::session::message::{Attachment, AttachmentContent, Media};
use crush_ports::protocol::{Activity, Prompt};

use super::*;

fn is_retrying(event: &SessionEvent) -> Option<()> {
    matches!(event, SessionEvent::Activity(Activity::Retrying { .. })).then_some(())
}

#[tokio::test(start_paused = true)]
async fn waits_follow_the_provider_and_the_idle_timeout() {
    let limited =
        ModelError { retry_after: Some(Duration::from_secs(42)), ..ModelError::new(ErrorKind::RateLimited, "slow") };
    let mut rig = Setup::new().open(vec![vec![Err(limited)], partial("half"), says("whole")]);
    assert_eq!(rig.turn("hi").await, Outcome::Done);
    let waits: Vec<_> = rig.asked().windows(2).map(|pair| (pair[1].at - pair[0].at).as_secs()).collect();
    assert!(matches!(waits[..], [42, 301 | 302]), "{waits:?}");
    assert_eq!(rig.seen.iter().filter_map(is_retrying).count(), 2);
    assert_eq!(rig.texts().await, ["hi", "whole"]);
}

#[tokio::test(start_paused = true)]
async fn retries_are_bounded_and_the_failure_does_not_block_the_session() {
    let cut = [partial("half"), fails(ErrorKind::Interrupted)].concat();
    let mut rig = Setup::new().open([vec![cut; 4], vec![says("fine")]].concat());
    assert!(matches!(rig.turn("hi").await, Outcome::Failed(failure) if failure.message.contains("broke off")));
    assert_eq!(rig.turn("again").await, Outcome::Done);
    assert_eq!(rig.texts().await, ["hi", "half", "again", "fine"]);
}

#[tokio::test(start_paused = true)]
async fn cancel_does_not_wait_for_a_retry() {
    let mut rig = Setup::new().open(vec![fails(ErrorKind::Server)]);
    rig.prompt("hi").await;
    rig.until(is_retrying).await;
    rig.send(Command::Cancel { session: rig.id() }).await;
    assert_eq!((rig.outcome().await, rig.asked().len()), (Outcome::Cancelled, 1));
}

#[tokio::test(start_paused = true)]
async fn a_rejected_key_is_fetched_again_once() {
    let mut rig = Setup::new().open(vec![fails(ErrorKind::Unauthorized); 2]);
    assert!(matches!(rig.turn("hi").await, Outcome::Failed(_)));
    assert_eq!(rig.asked().iter().map(|asked| &asked.key).collect::<Vec<_>>(), ["stale", "fresh"]);
}

#[tokio::test(start_paused = true)]
async fn a_rejected_image_is_replaced_with_a_note() {
    let mut rig = Setup::new().open(vec![fails(ErrorKind::ImageRejected), says("no image"), says("fine")]);
    let content = AttachmentContent::Media(Media { mime_type: "image/png".into(), base64: "AAAA".into() });
    let prompt = Prompt::new("look".into(), vec![Attachment { path: "a.png".into(), content }]);
    rig.send(Command::Prompt { session: None, prompt }).await;
    assert_eq!((rig.outcome().await, rig.turn("next").await), (Outcome::Done, Outcome::Done));
    assert_eq!(
        rig.asked().iter().map(|asked| asked.history.contains("AAAA")).collect::<Vec<_>>(),
        [true, false, false]
    );
    assert!(
        rig.seen
            .iter()
            .any(|event| matches!(event, SessionEvent::Notice(notice) if notice.contains("refused an image")))
    );
}
