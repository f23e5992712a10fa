use super::*;
use crate::session::message::{Finish, MessageId, Part, Role};

/// The inputs of a session with plenty of room and nothing to do but ask the model.
fn calm() -> TurnInputs {
    TurnInputs {
        cancelled: false,
        prompts_waiting: false,
        has_ended_jobs: false,
        has_ended_subagents: false,
        has_running_subagents: false,
        has_output_schema: false,
        is_subagent: false,
        limits: Limits::default(),
        spent: Spent::default(),
        has_used_its_turns: false,
        window: Window(10_000),
        capacity: Window(10_000),
        context_tokens: 100,
        auto_summarize: true,
        has_history: true,
        has_new_steps: true,
        prunable_up_to: None,
        pending_summary: SummaryProgress::NotStarted,
        may_exit_soon: false,
        lacks_required_tools: false,
        must_wait_for_commands: false,
        must_verify: false,
    }
}

fn full() -> TurnInputs {
    TurnInputs { context_tokens: 9000, ..calm() }
}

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
        matches!(turn.next_step(calm()), Step::Stop(Outcome::Stopped(_)))
    });
    stopped.map(|index| index + 1)
}

#[test]
fn calls_run_whatever_the_finish_reason() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::EndTurn, &[call("{}")]), false);
    assert_eq!(turn.next_step(calm()), Step::RunTools(vec![call("{}")]));
    turn.replied(&reply(FinishReason::ToolUse, &[]), false);
    assert_eq!(turn.next_step(calm()), Step::RunStopHooks);
    turn.accept_answer();
    assert_eq!(turn.next_step(calm()), Step::Stop(Outcome::Done));
}

#[test]
fn a_waiting_prompt_keeps_an_answered_turn_going() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::EndTurn, &[]), false);
    assert_eq!(turn.next_step(TurnInputs { prompts_waiting: true, ..calm() }), Step::TakePrompts);
    turn.took_prompts();
    assert_eq!(turn.next_step(calm()), Step::AskModel);
}

#[test]
fn a_cut_answer_is_not_done() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::MaxTokens, &[]), false);
    assert!(matches!(turn.next_step(calm()), Step::Stop(Outcome::Stopped(_))));
}

#[test]
fn repeats_and_cycles_stop_but_progress_does_not() {
    assert_eq!(stops_at((0..).map(|_| "same".into())), Some(6));
    assert_eq!(stops_at((0..).map(|n| format!("{}", n % 3))), Some(18));
    assert_eq!(stops_at((0..).map(|n| if n % 2 == 0 { "test".into() } else { format!("edit {n}") })), None);
}

#[test]
fn the_third_identical_step_gets_one_warning_whatever_file_its_output_is_in() {
    for (cycle, expected) in [(1, 3), (2, 6)] {
        let mut turn = Turn::default();
        let mut warned_at = Vec::new();
        for step in 1..=5 * cycle {
            let content = format!("a\n[… 9 bytes left out, from line 2. All 5 lines are in /{step}.log …]\nz");
            turn.ran(&[call(&(step % cycle).to_string())], &[&ToolResult { content, ..ToolResult::default() }]);
            if turn.next_step(calm()) == Step::WarnOfLoop {
                warned_at.push(step);
                turn.warned_of_loop();
            }
            assert_eq!(turn.next_step(calm()), Step::AskModel);
        }
        assert_eq!(warned_at, [expected]);
    }
}

#[test]
fn an_ended_job_is_reported_before_a_request_and_never_between_a_call_and_its_result() {
    let ended = TurnInputs { has_ended_jobs: true, ..calm() };
    let mut turn = Turn::default();
    assert_eq!(turn.next_step(ended), Step::ReportJobs);
    assert_eq!(turn.next_step(TurnInputs { cancelled: true, ..ended }), Step::Stop(Outcome::Cancelled));
    turn.replied(&reply(FinishReason::ToolUse, &[call("{}")]), false);
    assert_eq!(turn.next_step(ended), Step::RunTools(vec![call("{}")]));
}

#[test]
fn a_summary_that_makes_no_room_is_not_repeated() {
    let mut turn = Turn::default();
    assert_eq!(turn.next_step(full()), Step::Summarize);
    turn.summarized();
    assert_eq!(turn.next_step(full()), Step::AskModel);
    turn.replied(&reply(FinishReason::ToolUse, &[call("{}")]), true);
    turn.ran(&[call("{}")], &[]);
    let Step::Stop(Outcome::Stopped(failure)) = turn.next_step(full()) else { panic!("the turn went on") };
    assert!(failure.to_string().contains("about 9000 tokens"));
}

#[test]
fn what_no_summary_brings_below_a_dearer_tier_is_sent_up_to_the_models_capacity() {
    let dear = TurnInputs { capacity: Window(50_000), ..full() };
    let mut turn = Turn::default();
    assert_eq!(turn.next_step(dear), Step::Summarize);
    turn.summarized();
    for arguments in ["1", "2", "3"] {
        assert_eq!(turn.next_step(dear), Step::AskModel);
        turn.replied(&reply(FinishReason::ToolUse, &[call(arguments)]), true);
        turn.ran(&[call(arguments)], &[]);
    }
    assert_eq!(turn.next_step(TurnInputs { context_tokens: 45_000, ..dear }), Step::Summarize);
}

#[test]
fn an_overflow_gets_one_summary() {
    let mut turn = Turn::default();
    turn.overflowed(Failure::new("too long"));
    assert_eq!(turn.next_step(calm()), Step::Summarize);
    assert!(matches!(turn.next_step(TurnInputs { auto_summarize: false, ..calm() }), Step::Stop(Outcome::Failed(_))));
    turn.summarized();
    turn.overflowed(Failure::new("too long"));
    assert!(matches!(turn.next_step(calm()), Step::Stop(Outcome::Failed(_))));
}

#[test]
fn silence_is_asked_about_once_more_and_is_then_an_error() {
    let mut turn = Turn::default();
    let silence = Message { parts: Vec::new(), ..reply(FinishReason::EndTurn, &[]) };
    turn.replied(&silence, false);
    assert_eq!(turn.next_step(calm()), Step::AskModel);
    turn.replied(&silence, false);
    assert!(matches!(turn.next_step(calm()), Step::Stop(Outcome::Failed(_))));
}

#[test]
fn an_answer_waits_for_commands_then_the_check_and_then_the_hooks() {
    let mut turn = Turn::default();
    turn.replied(&reply(FinishReason::EndTurn, &[]), false);
    let unverified = TurnInputs { must_verify: true, ..calm() };
    assert_eq!(turn.next_step(TurnInputs { must_wait_for_commands: true, ..unverified }), Step::WaitForCommands);
    assert_eq!(turn.next_step(unverified), Step::Verify);
    assert_eq!(turn.next_step(calm()), Step::RunStopHooks);
    assert_eq!(turn.next_step(TurnInputs { is_subagent: true, ..unverified }), Step::RunStopHooks);
}

#[test]
fn room_is_made_in_the_cheapest_way_first() {
    let turn = Turn::default();
    let with = |pending_summary, inputs| turn.next_step(TurnInputs { pending_summary, ..inputs });
    let prunable = TurnInputs { prunable_up_to: Some(4), ..full() };
    assert_eq!(with(SummaryProgress::Ready, prunable), Step::Prune { up_to: 4 });
    assert_eq!(with(SummaryProgress::Writing, full()), Step::AdoptSummary);
    assert_eq!(with(SummaryProgress::Failed, full()), Step::Summarize);
    assert_eq!(with(SummaryProgress::Writing, calm()), Step::AskModel);
    assert_eq!(with(SummaryProgress::Ready, calm()), Step::AdoptSummary);
}

#[test]
fn a_summary_is_prepared_only_for_a_turn_that_will_last() {
    let turn = Turn::default();
    let filling = TurnInputs { context_tokens: 7500, ..calm() };
    assert_eq!(turn.next_step(filling), Step::PrepareSummary);
    assert_eq!(turn.next_step(TurnInputs { may_exit_soon: true, ..filling }), Step::AskModel);
    assert_eq!(turn.next_step(TurnInputs { is_subagent: true, ..filling }), Step::AskModel);
}

#[test]
fn a_limit_stops_the_turn_before_any_request() {
    let at_limit = TurnInputs { limits: Limits { max_steps: Some(0), max_cost: None }, ..full() };
    assert!(matches!(Turn::default().next_step(at_limit), Step::Stop(Outcome::Stopped(_))));
}
