use super::*;
use crate::session::message::{Finish, MessageId, Part, Role};

const CALM: TurnInputs = TurnInputs {
    cancelled: false,
    prompts_waiting: false,
    window: Window(10_000),
    context_tokens: 100,
    has_history: true,
    auto_summarize: true,
};
const FULL: TurnInputs = TurnInputs { context_tokens: 9000, ..CALM };

fn call(input: &str) -> ToolCall {
    ToolCall { id: "c".into(), name: "bash".into(), input: input.into() }
}

fn reply(reason: FinishReason, calls: &[ToolCall]) -> Message {
    let parts = calls.iter().cloned().map(Part::ToolCall).chain([Part::Text("Words".into())]).collect();
    Message { finish: Some(Finish::new(reason, 0)), ..Message::new(MessageId("m".into()), Role::Assistant, parts, 0) }
}

/// The number of the step at which the turn stops, if it does.
fn stops_at(inputs: impl Iterator<Item = String>) -> Option<usize> {
    let mut turn = Turn::default();
    let stopped = inputs.take(100).position(|input| {
        turn.ran(&[call(&input)], &[&ToolResult::default()]);
        matches!(turn.next_step(CALM), Step::Stop(Outcome::Stopped(_)))
    });
    stopped.map(|index| index + 1)
}

#[test]
fn calls_run_whatever_the_finish_reason() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::EndTurn, &[call("{}")]), false);
    assert_eq!(turn.next_step(CALM), Step::RunTools(vec![call("{}")]));
    turn.replied(&reply(FinishReason::ToolUse, &[]), false);
    assert_eq!(turn.next_step(CALM), Step::Stop(Outcome::Done));
}

#[test]
fn a_waiting_prompt_keeps_an_answered_turn_going() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::EndTurn, &[]), false);
    assert_eq!(turn.next_step(TurnInputs { prompts_waiting: true, ..CALM }), Step::TakePrompts);
    turn.took_prompts();
    assert_eq!(turn.next_step(CALM), Step::AskModel);
}

#[test]
fn a_cut_answer_is_not_done() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::MaxTokens, &[]), false);
    assert!(matches!(turn.next_step(CALM), Step::Stop(Outcome::Stopped(_))));
}

#[test]
fn repeats_and_cycles_stop_but_progress_does_not() {
    assert_eq!(stops_at((0..).map(|_| "same".into())), Some(6));
    assert_eq!(stops_at((0..).map(|n| format!("{}", n % 3))), Some(18));
    assert_eq!(stops_at((0..).map(|n| if n % 2 == 0 { "test".into() } else { format!("edit {n}") })), None);
}

#[test]
fn a_summary_that_makes_no_room_is_not_repeated() {
    let mut turn = Turn::default();
    assert_eq!(turn.next_step(FULL), Step::Summarize);
    turn.summarized();
    assert_eq!(turn.next_step(FULL), Step::AskModel);
    turn.replied(&reply(FinishReason::ToolUse, &[call("{}")]), true);
    turn.ran(&[call("{}")], &[]);
    let Step::Stop(Outcome::Stopped(failure)) = turn.next_step(FULL) else { panic!("the turn went on") };
    assert!(failure.to_string().contains("about 9000 tokens"));
}

#[test]
fn an_overflow_gets_one_summary() {
    let mut turn = Turn::default();
    turn.overflowed(Failure::new("too long"));
    assert_eq!(turn.next_step(CALM), Step::Summarize);
    assert!(matches!(turn.next_step(TurnInputs { auto_summarize: false, ..CALM }), Step::Stop(Outcome::Failed(_))));
    turn.summarized();
    turn.overflowed(Failure::new("too long"));
    assert!(matches!(turn.next_step(CALM), Step::Stop(Outcome::Failed(_))));
}

#[test]
fn silence_is_asked_about_once_more_and_is_then_an_error() {
    let (mut turn, silence) = (Turn::default(), Message { parts: Vec::new(), ..reply(FinishReason::EndTurn, &[]) });
    turn.replied(&silence, false);
    assert_eq!(turn.next_step(CALM), Step::AskModel);
    turn.replied(&silence, false);
    assert!(matches!(turn.next_step(CALM), Step::Stop(Outcome::Failed(_))));
}
