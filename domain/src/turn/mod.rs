//! A turn: everything between a prompt and the agent falling silent. The turn decides; the engine acts.

pub mod limits;
mod loops;
pub mod slow_command;
#[cfg(test)]
mod tests;
pub mod verification;

use serde::{Deserialize, Serialize};

use self::loops::LoopWatch;
use crate::failure::{Failure, Kind, Stop};
use crate::model::window::Window;
use crate::session::message::{FinishReason, Message, ShellCommand, ToolCall, ToolResult};

const MAX_SEND_BACKS: u32 = 8;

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Add the waiting prompts to the conversation.
    TakePrompts,
    AskModel,
    RunTools(Vec<ToolCall>),
    Summarize,
    Stop(Outcome),
}

/// How the session stands between steps.
#[derive(Debug, Clone, Copy)]
pub struct TurnInputs {
    pub cancelled: bool,
    pub prompts_waiting: bool,
    pub window: Window,
    /// The tokens that the next request would hold.
    pub context_tokens: u64,
    /// Whether the context holds model steps that a summary could replace.
    pub has_history: bool,
    pub auto_summarize: bool,
}

#[derive(Debug, Default)]
pub struct Turn {
    phase: Phase,
    loops: LoopWatch,
    summary: SummaryState,
    /// Whether the model has said anything since the latest prompt.
    has_spoken: bool,
    was_silent: bool,
    times_sent_back: u32,
    repairs: u32,
    forgoes_summary: bool,
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    NeedsReply,
    HasCalls(Vec<ToolCall>),
    Answered,
    Overflowed(Failure),
    Ended(Outcome),
}

/// Tracks whether the latest summary made room, so that summaries never follow each other in a loop.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum SummaryState {
    #[default]
    Old,
    JustWritten,
    /// The first request after it, by the provider's count, still filled the window.
    MadeNoRoom,
}

impl Turn {
    pub fn next_step(&self, now: TurnInputs) -> Step {
        let now = TurnInputs { auto_summarize: now.auto_summarize && !self.forgoes_summary, ..now };
        let may_summarize = now.auto_summarize && now.has_history && self.summary == SummaryState::Old;
        match &self.phase {
            Phase::Ended(outcome) => Step::Stop(outcome.clone()),
            // Even a cancelled turn gives each of its calls a result.
            Phase::HasCalls(calls) => Step::RunTools(calls.clone()),
            Phase::Answered if !now.prompts_waiting => Step::Stop(Outcome::Done),
            _ if now.cancelled => Step::Stop(Outcome::Cancelled),
            Phase::Overflowed(_) if may_summarize => Step::Summarize,
            Phase::Overflowed(failure) => Step::Stop(Outcome::Failed(failure.clone().hint(advice(now)))),
            _ if now.prompts_waiting => Step::TakePrompts,
            _ if !now.auto_summarize || !now.window.is_full(now.context_tokens) => Step::AskModel,
            _ if may_summarize => Step::Summarize,
            _ if self.summary == SummaryState::MadeNoRoom => Step::Stop(Outcome::Stopped(
                Failure::new(format!("a summary did not make room in the model's window of {} tokens", now.window.0))
                    .hint(advice(now)),
            )),
            // Nothing is left to summarise and the count is a guess, so the provider has the last word.
            _ => Step::AskModel,
        }
    }

    pub fn took_prompts(&mut self) {
        self.phase = Phase::NeedsReply;
        self.loops = LoopWatch::default();
        (self.has_spoken, self.was_silent, self.times_sent_back, self.repairs) = (false, false, 0, 0);
    }

    /// What was received decides, not its label: calls are run whatever the finish reason says.
    pub fn replied(&mut self, reply: &Message, request_filled_window: bool) {
        let made_no_room = self.summary == SummaryState::JustWritten && request_filled_window;
        self.summary = if made_no_room { SummaryState::MadeNoRoom } else { SummaryState::Old };
        let calls: Vec<_> = reply.tool_calls().cloned().collect();
        self.has_spoken |= !reply.text().trim().is_empty();
        self.phase = match reply.finish.as_ref().map(|finish| finish.reason) {
            _ if !calls.is_empty() => Phase::HasCalls(calls),
            Some(FinishReason::MaxTokens) => Phase::Ended(Outcome::Stopped(
                Failure::new("the answer was cut off at the model's output limit")
                    .hint("ask it to continue, or raise models.large.max_tokens")
                    .of(Kind::Stop(Stop::MaxTokens)),
            )),
            Some(FinishReason::ContentFilter) => Phase::Ended(Outcome::Failed(
                Failure::new("the provider's content filter stopped the answer")
                    .hint("reword the request or switch model")
                    .of(Kind::Stop(Stop::ContentFilter)),
            )),
            // Some models speak before their last call and have nothing to add.
            _ if self.has_spoken => Phase::Answered,
            _ if !std::mem::replace(&mut self.was_silent, true) => Phase::NeedsReply,
            _ => Phase::Ended(Outcome::Failed(
                Failure::new("the model gave no answer, twice").hint("ask again, or switch model"),
            )),
        };
    }

    pub fn ran(&mut self, calls: &[ToolCall], results: &[&ToolResult]) {
        self.phase = match self.loops.record(calls, results) {
            Some(failure) => Phase::Ended(Outcome::Stopped(failure.of(Kind::Stop(Stop::Loop)))),
            None => Phase::NeedsReply,
        };
    }

    /// The provider said that the request does not fit.
    pub fn overflowed(&mut self, failure: Failure) {
        self.phase = Phase::Overflowed(failure);
    }

    /// Something has changed that makes the request worth sending as it is.
    pub fn retry_request(&mut self) {
        self.phase = Phase::NeedsReply;
        self.summary = SummaryState::Old;
    }

    /// What failed to fit a larger window is no reason not to shrink again.
    pub fn window_shrank(&mut self) {
        self.summary = SummaryState::Old;
    }

    /// Not straight after another, which would make no more room.
    pub fn may_prepare_summary(&self) -> bool {
        !self.forgoes_summary && self.summary == SummaryState::Old
    }

    pub fn summarized(&mut self) {
        self.phase = Phase::NeedsReply;
        self.summary = SummaryState::JustWritten;
    }

    /// No summary is tried again in this turn.
    pub fn forgo_summary(&mut self) {
        self.forgoes_summary = true;
    }

    /// A hook does not accept the answer. Returns whether the model gets another go.
    pub fn send_back(&mut self, reason: &str) -> bool {
        self.times_sent_back += 1;
        let may_go_on = self.times_sent_back <= MAX_SEND_BACKS;
        let gave_up = || {
            Failure::new(format!("a Stop hook sent the model back {MAX_SEND_BACKS} times, and still says: {reason}"))
        };
        self.phase = if may_go_on { Phase::NeedsReply } else { Phase::Ended(Outcome::Stopped(gave_up())) };
        may_go_on
    }

    /// The project's check has failed. Returns whether the model gets another go.
    pub fn failed_check(&mut self, check: &ShellCommand) -> bool {
        self.repairs += 1;
        let may_go_on = self.repairs <= verification::MAX_REPAIRS;
        self.phase =
            if may_go_on { Phase::NeedsReply } else { Phase::Ended(Outcome::Stopped(verification::gave_up(check))) };
        may_go_on
    }

    /// The model takes no tools, so whatever its answer claims, it has changed nothing.
    pub fn end_without_tools(&mut self) {
        let failure = Failure::new("the model takes no tools, so it has changed nothing")
            .hint("choose a model that takes tools, or allow no changes if you only want an answer");
        self.end(Outcome::Stopped(failure));
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    pub fn was_sent_back(&self) -> bool {
        self.times_sent_back > 0
    }

    pub fn end(&mut self, outcome: Outcome) {
        self.phase = Phase::Ended(outcome);
    }
}

fn advice(now: TurnInputs) -> String {
    if now.has_history && !now.auto_summarize {
        return "start a new session, switch to a model with a larger window, or allow summaries".into();
    }
    format!(
        "the instructions, context files, tool definitions and your request take about {} tokens; \
         shorten them, or switch to a model with a larger window",
        now.context_tokens
    )
}
