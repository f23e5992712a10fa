//! Collects a reply while it is decoded, whatever the API. A decoder adds to it, and the stream takes events from it.

use std::collections::VecDeque;

use crush_domain::model::cost::Usage;
use crush_domain::session::message::{Delta, FinishReason, ReasoningSignature};
use crush_domain::text;
use crush_ports::model::{ErrorKind, ModelEvent};
use serde::de::DeserializeOwned;

use crate::error::ProviderError;
use crate::tool_calls::{CallAssembler, CallFragment};

/// This limit allows about four million tokens.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 1024;
const MAX_REFUSAL_CHARS: usize = 600;

/// The part of a model's reply that has been decoded so far.
#[derive(Default)]
pub(crate) struct Reply {
    /// The events that the reader has not taken yet.
    events: VecDeque<ModelEvent>,
    /// Tool calls are held back until the end, so that a reply that breaks off yields none.
    calls: CallAssembler,
    bytes: usize,
    pub(crate) usage: Usage,
    /// The usage that an event has already reported.
    reported_usage: Usage,
    /// Why the model stopped. Once this is set the content is complete, although the usage may be still to come.
    pub(crate) finish_reason: Option<FinishReason>,
    /// Whether nothing more is expected: the API's last event has arrived, or the body ended after the finish reason.
    pub(crate) is_complete: bool,
}

impl Reply {
    /// Adds text for the user. It joins the last event if that is text too.
    pub(crate) fn push_text(&mut self, more: &str) {
        if more.is_empty() {
            return;
        }
        self.bytes += more.len();
        match self.events.back_mut() {
            Some(ModelEvent::Delta(Delta::Text(text))) => text.push_str(more),
            _ => self.events.push_back(ModelEvent::Delta(Delta::Text(more.into()))),
        }
    }

    /// Starts a new block of text. `phase` is OpenAI's label for it, or empty.
    pub(crate) fn start_text(&mut self, phase: &str) {
        self.bytes += phase.len() + 1;
        self.events.push_back(ModelEvent::TextStarted(phase.into()));
    }

    /// Passes on the provider's reason for refusing to go on.
    pub(crate) fn push_refusal(&mut self, reason: &str) {
        self.bytes += reason.len() + 1;
        self.events.push_back(ModelEvent::Refusal(text::one_line(reason, MAX_REFUSAL_CHARS)));
    }

    /// Adds reasoning. It joins the last event if that is reasoning too.
    pub(crate) fn push_reasoning(&mut self, more: &str) {
        if more.is_empty() {
            return;
        }
        self.bytes += more.len();
        match self.events.back_mut() {
            Some(ModelEvent::Delta(Delta::Reasoning(text))) => text.push_str(more),
            _ => self.events.push_back(ModelEvent::Delta(Delta::Reasoning(more.into()))),
        }
    }

    /// Closes the current block of reasoning with its signature. An empty signature is ignored.
    pub(crate) fn push_signature(&mut self, signature: ReasoningSignature) {
        let (ReasoningSignature::Signature(data) | ReasoningSignature::Redacted(data)) = &signature;
        if !data.is_empty() {
            self.bytes += data.len();
            self.events.push_back(ModelEvent::ReasoningSignature(signature));
        }
    }

    /// Adds part or all of a tool call.
    pub(crate) fn push_call(&mut self, fragment: &CallFragment<'_>) -> Result<(), ProviderError> {
        self.bytes += fragment.name.len() + fragment.id.len() + fragment.arguments.len();
        if let Some(name) = self.calls.add(fragment) {
            self.events.push_back(ModelEvent::CallStarted(name.into()));
        }
        if self.calls.len() > MAX_CALLS {
            return Err(ProviderError::rejected(format!("the reply has over {MAX_CALLS} tool calls")));
        }
        Ok(())
    }

    /// Fails if the reply, together with `pending` bytes that a decoder still holds, has grown past the limit.
    pub(crate) fn check_size(&self, pending: usize) -> Result<(), ProviderError> {
        if self.bytes + pending > MAX_REPLY_BYTES {
            return Err(ProviderError::too_large("the reply", MAX_REPLY_BYTES));
        }
        Ok(())
    }

    /// Reports the usage so far if it has changed. It goes ahead of the other events, because the reader may stop at
    /// any of them and must still pay for the request.
    pub(crate) fn report_usage(&mut self) {
        if self.usage != self.reported_usage {
            self.reported_usage = self.usage;
            self.events.push_front(ModelEvent::Usage(self.usage));
        }
    }

    pub(crate) fn next_event(&mut self) -> Option<ModelEvent> {
        self.events.pop_front()
    }

    /// Records the provider's word for why the model stopped.
    ///
    /// The words of every API are accepted here, because a gateway passes on those of the API behind it.
    pub(crate) fn set_finish_reason(&mut self, word: &str) -> Result<(), ProviderError> {
        let reason = match word.to_ascii_lowercase().as_str() {
            "" | "null" => return Ok(()),
            "stop" | "end_turn" | "stop_sequence" | "eos" => FinishReason::EndTurn,
            "tool_calls" | "tool_use" | "function_call" => FinishReason::ToolUse,
            "length" | "max_tokens" | "model_length" => FinishReason::MaxTokens,
            // A higher output limit would not help here, but a shorter conversation would.
            "model_context_window_exceeded" => {
                return Err(ProviderError::new(ErrorKind::ContextOverflow, "the reply ran into the end of the window"));
            }
            "content_filter" | "refusal" | "sensitive" | "safety" => FinishReason::ContentFilter,
            "error" | "network_error" | "insufficient_system_resource" | "abort" => {
                let message = format!("the provider gave up on the reply ({word})");
                return Err(ProviderError::new(ErrorKind::Server, message));
            }
            _ => FinishReason::Unknown,
        };
        self.finish_reason = Some(reason);
        Ok(())
    }

    /// Adds the tool calls and the last event.
    ///
    /// Servers mislabel their replies, so whether one ends in tool use depends on whether it holds calls.
    pub(crate) fn finish(&mut self) {
        let stopped_early = matches!(self.finish_reason, Some(FinishReason::MaxTokens | FinishReason::ContentFilter));
        let mut calls = std::mem::take(&mut self.calls);
        if self.finish_reason == Some(FinishReason::ContentFilter) {
            // The provider has disowned what the model wrote, so none of it may run.
            calls = CallAssembler::default();
        } else if stopped_early {
            calls.discard_incomplete();
        }
        let mut has_calls = false;
        for call in calls.finish() {
            has_calls = true;
            self.events.push_back(ModelEvent::Call(call));
        }
        let reason = match self.finish_reason {
            Some(reason) if stopped_early => reason,
            _ if has_calls => FinishReason::ToolUse,
            Some(FinishReason::Unknown) => FinishReason::Unknown,
            _ => FinishReason::EndTurn,
        };
        let usage = (self.usage != Usage::default()).then_some(self.usage);
        self.events.push_back(ModelEvent::Finished { reason, usage });
    }
}

/// Parses one event. An unreadable event fails the reply, because it may have held part of the answer.
pub(crate) fn parse_event<T: DeserializeOwned>(json: &str) -> Result<T, ProviderError> {
    match serde_json::from_str(json) {
        Ok(event) => Ok(event),
        Err(error) if error.is_eof() => Err(ProviderError::truncated()),
        Err(error) => {
            Err(ProviderError::new(ErrorKind::Interrupted, format!("part of the reply cannot be read: {error}")))
        }
    }
}
