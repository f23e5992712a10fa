//! Tests how the engine summarises the conversation when the context window fills.

use super::*;

const PLAN: &str = r#"{"todos": [{"content": "Write the tests", "status": "pending"}]}"#;

/// Returns a step that calls a tool and reports `input` tokens of context in use.
fn tool_step(input: u64) -> Answer {
    finished(calls(&[("a", "todos", PLAN)]), input)
}

#[tokio::test(start_paused = true)]
async fn a_summary_mid_turn_keeps_the_request_and_the_todos() {
    let mut rig = Setup::new().open(vec![tool_step(9000), says("NOTES"), says("done")]);
    assert_eq!(rig.turn("port the parser").await, Outcome::Done);
    let [_, summary, after] = &rig.asked()[..] else { panic!() };
    assert!(!summary.has_tools && summary.history.contains("Call to todos"));
    assert!(["NOTES", "port the parser", "Write the tests (pending)"].iter().all(|kept| after.history.contains(kept)));
    assert!(!after.history.contains("Result("));
    assert_eq!(rig.stored().await.messages.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_summary_between_turns_leaves_the_new_prompt_whole() {
    let mut rig = Setup::new().open(vec![finished(partial("old answer"), 9000), says("NOTES"), says("done")]);
    rig.turn("old prompt").await;
    assert_eq!(rig.turn("new prompt").await, Outcome::Done);
    let after = &rig.asked()[2].history;
    assert!(
        after.contains("NOTES")
            && after.matches("new prompt").count() == 1
            && after.contains("old prompt")
            && !after.contains("old answer")
    );
}

#[tokio::test(start_paused = true)]
async fn an_overflow_shrinks_until_the_summary_request_fits() {
    let overflow = || fails(ErrorKind::ContextOverflow);
    let mut rig = Setup::new().open(vec![tool_step(100), overflow(), overflow(), says("NOTES"), says("done")]);
    assert_eq!(rig.turn(&"long ".repeat(2000)).await, Outcome::Done);
    let asked = rig.asked();
    assert!(asked[3].history.len() < asked[2].history.len() * 2 / 3);
}

#[tokio::test(start_paused = true)]
async fn a_window_too_small_for_a_summary_stops_the_turn() {
    let mut rig = Setup::new().open(vec![tool_step(9000), says("NOTES"), tool_step(9000)]);
    assert!(
        matches!(rig.turn("go").await, Outcome::Stopped(failure) if failure.message.contains("window of 10000 tokens"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_summary_leaves_the_context_as_it_was() {
    let broken = [partial("half a summary"), fails(ErrorKind::Rejected)].concat();
    let mut rig = Setup::new().open(vec![tool_step(9000), broken, says("NOTES"), says("done")]);
    assert!(matches!(rig.turn("go").await, Outcome::Failed(_)));
    assert_eq!(rig.stored().await.session.summary, None);
    assert_eq!(rig.turn("again").await, Outcome::Done);
    assert!(!rig.asked()[2].history.contains("half a summary"));
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_never_fitted_does_not_block_the_session() {
    let overflow = || fails(ErrorKind::ContextOverflow);
    let mut rig = Setup::new().open(vec![overflow(), overflow(), says("done"), says("still fine")]);
    assert!(matches!(rig.turn(&"x".repeat(1_000_000)).await, Outcome::Failed(_)));
    assert_eq!((rig.turn("never mind").await, rig.turn("next").await), (Outcome::Done, Outcome::Done));
    assert!(rig.asked()[2..].iter().all(|asked| asked.history.len() < 6000 && asked.history.contains("never mind")));
}

#[tokio::test(start_paused = true)]
async fn a_summary_is_written_beside_the_turn_and_keeps_what_came_meanwhile() {
    let step = |id, tokens| finished(calls(&[(id, "todos", &PLAN.replace("tests", id))]), tokens);
    let answers = vec![step("early", 7000), step("meanwhile", 7100), says("NOTES"), says("done")];
    let mut rig = Setup::new().open(answers);
    assert_eq!(rig.turn("port the parser").await, Outcome::Done);
    assert!(!rig.seen.contains(&SessionEvent::Activity(crush_ports::protocol::Activity::Summarizing)));
    let last = rig.asked().pop().unwrap().history;
    assert!(["NOTES", "port the parser", r#"id: "meanwhile""#].iter().all(|kept| last.contains(kept)), "{last}");
    assert!(!last.contains(r#"id: "early""#));
}

#[tokio::test(start_paused = true)]
async fn a_summary_that_never_comes_does_not_hold_up_the_turn() {
    let mut rig = Setup::new().open(vec![tool_step(7000), tool_step(7100), partial("half"), says("done")]);
    let started = tokio::time::Instant::now();
    assert_eq!((rig.turn("go").await, started.elapsed().as_secs()), (Outcome::Done, 0));
    assert_eq!(rig.stored().await.session.summary, None);
}
