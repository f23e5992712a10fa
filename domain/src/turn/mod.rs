//! A turn: everything between a prompt and the agent falling silent. The turn decides; the engine acts.

pub mod ended_job;
pub mod limits;
mod loops;
#[cfg(test)]
mod tests;
pub mod verify;

use serde::{Deserialize, Serialize};

use self::limits::{Limits, Spent};
pub use self::loops::loop_warning;
use self::loops::{LoopDetector, Repetition};
use crate::failure::{Failure, Kind, Stop};
use crate::model::window::Window;
use crate::session::message::{FinishReason, Message, ShellCommand, ToolCall, ToolResult};

/// A `Stop` hook can send the model back to work this many times for one prompt.
const MAX_SEND_BACKS: u32 = 8;
/// An answer that does not fit the output schema is asked for again this many times.
const MAX_SCHEMA_RETRIES: u32 = 2;

/// Why a turn ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Outcome {
    /// The model gave a complete answer.
    Done,
    Cancelled,
    /// The user refused a call and gave the model nothing to go on with.
    Denied,
    /// A loop or a limit stopped it. The session can go on.
    Stopped(Failure),
    Failed(Failure),
}

/// What the engine is to do next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Add the waiting prompts to the conversation.
    TakePrompts,
    /// Tell the model of the background jobs that have ended.
    ReportJobs,
    /// Give the model the answers of the sub-agents that have ended in the background.
    ReportSubagents,
    /// Wait until a sub-agent in the background has ended, or the user has sent a prompt.
    WaitForSubagents,
    /// Tell the model that it is repeating itself.
    WarnOfLoop,
    AskModel,
    RunTools(Vec<ToolCall>),
    /// Replace the tool output before this position with placeholders.
    Prune {
        up_to: usize,
    },
    /// Start a summary in the background, because the context is filling.
    PrepareSummary,
    /// Make the summary from the background the start of the context, after waiting for it if it is not ready.
    AdoptSummary,
    /// Write a summary now, because the context is full.
    Summarize,
    /// Wait for the commands that were moved to the background for being slow.
    WaitForCommands,
    /// Run the project's check.
    Verify,
    RunStopHooks,
    /// Check the answer against the output schema.
    CheckAnswer,
    Stop(Outcome),
}

/// How far the summary that is written in the background has come.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum SummaryProgress {
    #[default]
    NotStarted,
    Writing,
    Ready,
    Failed,
}

/// The facts about the session, its client and its model from which the next step is picked.
#[derive(Debug, Clone, Copy)]
pub struct TurnInputs {
    pub cancelled: bool,
    pub prompts_waiting: bool,
    /// Whether a background job has ended, and the model has not been told.
    pub has_ended_jobs: bool,
    /// Whether a sub-agent has ended in the background, and the model has not been told.
    pub has_ended_subagents: bool,
    pub has_running_subagents: bool,
    pub is_subagent: bool,
    pub limits: Limits,
    pub spent: Spent,
    /// Whether a sub-agent has given as many replies as its definition allows.
    pub has_used_its_turns: bool,

    pub window: Window,
    /// The longest prompt that the provider accepts. This is more than `window` where long prompts cost more.
    pub capacity: Window,
    /// The tokens that the next request would hold.
    pub context_tokens: u64,
    pub auto_summarize: bool,
    /// Whether the context holds steps of the model's that a summary could replace.
    pub has_history: bool,
    /// Whether any of those steps came after the last summary.
    pub has_new_steps: bool,
    /// The position up to which tool output could be pruned, if that would free enough to be worth it.
    pub prunable_up_to: Option<usize>,
    pub pending_summary: SummaryProgress,
    /// Whether the client exits with the turn, and is likely to do so before a summary from the background is ready.
    pub may_exit_soon: bool,

    /// Whether the client expects changes from a model that has turned out to take no tools.
    pub lacks_required_tools: bool,
    /// Whether the client would exit while a slow command still runs.
    pub must_wait_for_commands: bool,
    /// Whether the project has a check, and files may have changed since it last passed.
    pub must_verify: bool,
    /// Whether the answer has to fit a JSON Schema.
    pub has_output_schema: bool,
}

/// The progress of one turn. The engine asks it for the next step, and reports back what came of that step.
#[derive(Debug, Default)]
pub struct Turn {
    phase: Phase,
    summary: SummaryState,
    /// Whether a hook has refused a summary, so that none is tried again in this turn.
    forgoes_summary: bool,
    /// Whether a summary has left the window full, so that the rest of the turn may use the model's whole capacity.
    has_outgrown_window: bool,
    since_prompt: SincePrompt,
}

/// What is counted afresh after each of the user's prompts.
#[derive(Debug, Default)]
struct SincePrompt {
    loops: LoopDetector,
    /// Whether the model has written any text.
    has_spoken: bool,
    /// Whether the model's last reply was empty.
    was_silent: bool,
    times_sent_back: u32,
    verify_failures: u32,
    schema_failures: u32,
    fits_schema: bool,
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    NeedsReply,
    HasCalls(Vec<ToolCall>),
    /// The model has repeated a step, and is to be told so before it is asked again.
    Repeating,
    /// The model has answered. The answer still has to pass the project's check and the `Stop` hooks.
    Answered,
    Accepted,
    /// The provider has said that the request does not fit.
    Overflowed(Failure),
    Ended(Outcome),
}

/// Tracks whether the latest summary made room, so that summaries never follow each other in a loop.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum SummaryState {
    /// The model has worked since the latest summary, or there is none.
    #[default]
    Old,
    JustWritten,
    /// By the provider's count, the first request after the summary still filled the window.
    MadeNoRoom,
}

/// How the next request fits into the model's window.
enum Room {
    Enough,
    /// The context has to be compacted first.
    Needed,
    /// The context is full, and compacting it again would not help.
    Exhausted,
}

impl Turn {
    pub fn next_step(&self, inputs: TurnInputs) -> Step {
        match &self.phase {
            Phase::Ended(outcome) => Step::Stop(outcome.clone()),
            // Even a cancelled turn gives each of its calls a result.
            Phase::HasCalls(calls) => Step::RunTools(calls.clone()),
            Phase::Answered if !inputs.prompts_waiting => step_after_answer(inputs),
            Phase::Accepted if !inputs.prompts_waiting => {
                let is_unchecked = inputs.has_output_schema && !self.since_prompt.fits_schema;
                if is_unchecked { Step::CheckAnswer } else { Step::Stop(Outcome::Done) }
            }
            _ if inputs.cancelled => Step::Stop(Outcome::Cancelled),
            Phase::Overflowed(_) => self.step_towards_request(inputs),
            _ if inputs.prompts_waiting => Step::TakePrompts,
            Phase::Repeating => Step::WarnOfLoop,
            _ if inputs.has_ended_jobs => Step::ReportJobs,
            _ if inputs.has_ended_subagents => Step::ReportSubagents,
            _ => self.step_towards_request(inputs),
        }
    }

    /// Picks the request to the model, or what has to come before it.
    fn step_towards_request(&self, inputs: TurnInputs) -> Step {
        let is_room_needed = match self.room(inputs) {
            Room::Enough => false,
            Room::Needed => true,
            Room::Exhausted => return Step::Stop(self.outcome_without_room(inputs)),
        };
        if let Err(failure) = inputs.limits.check(&inputs.spent) {
            return Step::Stop(Outcome::Stopped(failure));
        }
        if inputs.has_used_its_turns {
            return Step::Stop(Outcome::Stopped(Failure::new("it has taken all the steps that its maxTurns allows")));
        }
        if !inputs.auto_summarize {
            return Step::AskModel;
        }
        if let Some(up_to) = inputs.prunable_up_to {
            return Step::Prune { up_to };
        }
        match inputs.pending_summary {
            SummaryProgress::Ready => Step::AdoptSummary,
            SummaryProgress::Writing if is_room_needed => Step::AdoptSummary,
            _ if is_room_needed => Step::Summarize,
            SummaryProgress::NotStarted if self.should_prepare_summary(inputs) => Step::PrepareSummary,
            _ => Step::AskModel,
        }
    }

    fn room(&self, inputs: TurnInputs) -> Room {
        let has_overflowed = matches!(self.phase, Phase::Overflowed(_));
        let allows_summary = self.allows_summary(inputs);
        if !has_overflowed && (!allows_summary || !self.window(inputs).is_full(inputs.context_tokens)) {
            return Room::Enough;
        }
        if allows_summary && inputs.has_history && self.summary == SummaryState::Old {
            return Room::Needed;
        }
        if has_overflowed || self.summary == SummaryState::MadeNoRoom {
            return Room::Exhausted;
        }
        // Nothing is left to summarise and the count is an estimate, so the provider has the last word.
        Room::Enough
    }

    fn window(&self, inputs: TurnInputs) -> Window {
        if self.has_outgrown_window { inputs.capacity } else { inputs.window }
    }

    fn allows_summary(&self, inputs: TurnInputs) -> bool {
        inputs.auto_summarize && !self.forgoes_summary
    }

    /// A sub-agent, or a script that only asks a question, would end before the summary is ready and pay for it in
    /// vain. A summary straight after another would make no more room.
    fn should_prepare_summary(&self, inputs: TurnInputs) -> bool {
        let is_due = self.window(inputs).is_filling(inputs.context_tokens) && inputs.has_new_steps;
        let would_be_used = !inputs.is_subagent && !inputs.may_exit_soon;
        is_due && would_be_used && self.allows_summary(inputs) && self.summary == SummaryState::Old
    }

    fn outcome_without_room(&self, inputs: TurnInputs) -> Outcome {
        let hint = if inputs.has_history && !self.allows_summary(inputs) {
            "start a new session, switch to a model with a larger window, or allow summaries".to_owned()
        } else {
            format!(
                "the instructions, context files, tool definitions and your request take about {} tokens; \
                 shorten them, or switch to a model with a larger window",
                inputs.context_tokens
            )
        };
        if let Phase::Overflowed(failure) = &self.phase {
            return Outcome::Failed(failure.clone().hint(hint));
        }
        let message = format!("a summary did not make room in the model's window of {} tokens", inputs.capacity.0);
        Outcome::Stopped(Failure::new(message).hint(hint))
    }

    pub fn took_prompts(&mut self) {
        self.phase = Phase::NeedsReply;
        self.since_prompt = SincePrompt::default();
    }

    /// Records the model's reply. `request_filled_window` is by the provider's own count of the request.
    pub fn replied(&mut self, reply: &Message, request_filled_window: bool) {
        let made_no_room = self.summary == SummaryState::JustWritten && request_filled_window;
        self.has_outgrown_window |= made_no_room;
        self.summary = if made_no_room { SummaryState::MadeNoRoom } else { SummaryState::Old };
        let has_text = !reply.text().trim().is_empty();
        self.since_prompt.has_spoken |= has_text;
        let was_silent = std::mem::take(&mut self.since_prompt.was_silent);

        // Some providers give the wrong finish reason, so calls are run whatever it says.
        let calls: Vec<_> = reply.tool_calls().cloned().collect();
        if !calls.is_empty() {
            self.phase = Phase::HasCalls(calls);
        } else if let Some(outcome) = outcome_of_cut_reply(reply) {
            self.end(outcome);
        } else if has_text || (was_silent && self.since_prompt.has_spoken) {
            // An empty reply is asked for again, but some models speak before their last call and have nothing to add.
            self.phase = Phase::Answered;
        } else if was_silent {
            self.end(Outcome::Failed(
                Failure::new("the model gave no answer, twice").hint("ask again, or switch model"),
            ));
        } else {
            self.since_prompt.was_silent = true;
            self.phase = Phase::NeedsReply;
        }
    }

    /// Records the results of the reply's calls.
    pub fn ran(&mut self, calls: &[ToolCall], results: &[&ToolResult]) {
        self.phase = match self.since_prompt.loops.record(calls, results) {
            Repetition::Harmless => Phase::NeedsReply,
            Repetition::Warn => Phase::Repeating,
            Repetition::Stop(failure) => Phase::Ended(Outcome::Stopped(failure.of(Kind::Stop(Stop::Loop)))),
        };
    }

    pub fn warned_of_loop(&mut self) {
        self.phase = Phase::NeedsReply;
    }

    /// Records that the provider has refused the request as too long.
    pub fn overflowed(&mut self, failure: Failure) {
        self.phase = Phase::Overflowed(failure);
    }

    /// Records that the step which was picked from `inputs` has pruned the context, or adopted a summary.
    pub fn made_room(&mut self, inputs: TurnInputs) {
        if matches!(self.room(inputs), Room::Needed) {
            self.retry_request();
        }
    }

    /// Has the model asked again, because something has changed that makes the request worth sending.
    pub fn retry_request(&mut self) {
        self.phase = Phase::NeedsReply;
        self.summary = SummaryState::Old;
    }

    /// Allows another summary, since the last one was written for a larger window than the model really has.
    pub fn window_shrank(&mut self) {
        self.summary = SummaryState::Old;
    }

    pub fn summarized(&mut self) {
        self.phase = Phase::NeedsReply;
        self.summary = SummaryState::JustWritten;
    }

    /// Rules out any further summary in this turn.
    pub fn forgo_summary(&mut self) {
        self.forgoes_summary = true;
    }

    /// Records that the project's check has failed. The model gets another try, unless it has had too many.
    pub fn record_failed_check(&mut self, check: &ShellCommand) {
        self.since_prompt.verify_failures += 1;
        if self.since_prompt.verify_failures > verify::MAX_REPAIRS {
            self.end(Outcome::Stopped(verify::repairs_exhausted(check)));
        } else {
            self.phase = Phase::NeedsReply;
        }
    }

    /// Records that a `Stop` hook has objected to the answer. The model gets another try, unless it has had too many.
    pub fn send_back(&mut self, reason: &str) {
        self.since_prompt.times_sent_back += 1;
        if self.since_prompt.times_sent_back > MAX_SEND_BACKS {
            let message = format!("a Stop hook sent the model back {MAX_SEND_BACKS} times, and still says: {reason}");
            self.end(Outcome::Stopped(Failure::new(message)));
        } else {
            self.phase = Phase::NeedsReply;
        }
    }

    /// Records that the model has been given the answers of sub-agents, to which it has to reply.
    pub fn reported_subagents(&mut self) {
        self.phase = Phase::NeedsReply;
    }

    pub fn answer_fits_schema(&mut self) {
        self.since_prompt.fits_schema = true;
    }

    /// Records that the answer does not fit the output schema. Returns the prompt that asks for another, unless the
    /// model has had too many tries.
    pub fn reject_answer(&mut self, errors: &str) -> Option<String> {
        self.since_prompt.schema_failures += 1;
        if self.since_prompt.schema_failures <= MAX_SCHEMA_RETRIES {
            self.phase = Phase::NeedsReply;
            return Some(format!("That answer does not fit the schema:\n{errors}\nAnswer again, with only the JSON."));
        }
        let message = format!("the answer does not fit the schema after {MAX_SCHEMA_RETRIES} retries:\n{errors}");
        let failure = Failure::new(message).hint("simplify the schema, or switch model");
        self.end(Outcome::Failed(failure.of(Kind::Stop(Stop::InvalidAnswer))));
        None
    }

    /// Records that no `Stop` hook has objected to the answer.
    pub fn accept_answer(&mut self) {
        self.phase = Phase::Accepted;
    }

    pub fn was_sent_back(&self) -> bool {
        self.since_prompt.times_sent_back > 0
    }

    pub fn end(&mut self, outcome: Outcome) {
        self.phase = Phase::Ended(outcome);
    }

    /// How the turn was ended early, if it was.
    pub fn outcome(&self) -> Option<&Outcome> {
        if let Phase::Ended(outcome) = &self.phase { Some(outcome) } else { None }
    }

    pub fn has_ended(&self) -> bool {
        self.outcome().is_some()
    }
}

/// Picks what comes between the model's answer and the end of the turn.
fn step_after_answer(inputs: TurnInputs) -> Step {
    if inputs.lacks_required_tools {
        // Whatever the answer claims, the model cannot have changed anything.
        let failure = Failure::new("the model takes no tools, so it has changed nothing")
            .hint("choose a model that takes tools, or allow no changes if you only want an answer");
        return Step::Stop(Outcome::Stopped(failure));
    }
    if inputs.has_ended_subagents || inputs.has_running_subagents {
        if inputs.cancelled {
            return Step::Stop(Outcome::Cancelled);
        }
        return if inputs.has_ended_subagents { Step::ReportSubagents } else { Step::WaitForSubagents };
    }
    if inputs.must_wait_for_commands {
        return Step::WaitForCommands;
    }
    // A sub-agent's work is checked with its parent's.
    if inputs.must_verify && !inputs.is_subagent { Step::Verify } else { Step::RunStopHooks }
}

/// How the turn ends if the provider stopped this reply before the model had finished it.
fn outcome_of_cut_reply(reply: &Message) -> Option<Outcome> {
    let finish = reply.finish.as_ref()?;
    match finish.reason {
        FinishReason::MaxTokens => Some(Outcome::Stopped(
            Failure::new("the answer was cut off at the model's output limit")
                .hint("ask it to continue, or raise models.large.max_tokens")
                .of(Kind::Stop(Stop::MaxTokens)),
        )),
        FinishReason::ContentFilter => {
            let mut message = "the provider's content filter stopped the answer".to_owned();
            if !finish.message.is_empty() {
                message += &format!(": {}", finish.message);
            }
            let hint = if finish.details.is_empty() { "reword the request or switch model" } else { &finish.details };
            Some(Outcome::Failed(Failure::new(message).hint(hint).of(Kind::Stop(Stop::ContentFilter))))
        }
        _ => None,
    }
}
