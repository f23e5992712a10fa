//! A reply as it is decoded, whatever the API.

use std::collections::VecDeque;

use crush_domain::model::cost::Usage;
use crush_domain::session::message::{Delta, FinishReason, ReasoningSignature};
use crush_ports::model::{ErrorKind, ModelEvent};
use serde::de::DeserializeOwned;

use crate::error::ProviderError;
use crate::tool_calls::{CallAssembler, CallFragment};

/// Some four million tokens.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 1024;

/// Reads one API's replies.
pub(crate) trait Decoder: Send {
    /// `json` is one event of a stream, or a whole reply from a server that did not stream.
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError>;

    /// Whether `[DONE]` ends a reply that has given no reason for its end.
    fn ends_with_done(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    events: VecDeque<ModelEvent>,
    /// Held back until the end, so that a reply that breaks off yields none.
    calls: CallAssembler,
    bytes: usize,
    pub(crate) usage: Usage,
    /// The usage that an event has already reported.
    reported_usage: Usage,
    /// Once there is one, the reply is complete, although its usage may be still to come.
    pub(crate) reason: Option<FinishReason>,
    /// Set by the API's last event.
    pub(crate) has_ended: bool,
}

impl Reply {
    pub(crate) fn text(&mut self, more: &str) {
        self.bytes += more.len();
        match self.events.back_mut() {
            _ if more.is_empty() => {}
            Some(ModelEvent::Delta(Delta::Text(text))) => text.push_str(more),
            _ => self.events.push_back(ModelEvent::Delta(Delta::Text(more.into()))),
        }
    }

    pub(crate) fn reasoning(&mut self, more: &str) {
        self.bytes += more.len();
        match self.events.back_mut() {
            _ if more.is_empty() => {}
            Some(ModelEvent::Delta(Delta::Reasoning(text))) => text.push_str(more),
            _ => self.events.push_back(ModelEvent::Delta(Delta::Reasoning(more.into()))),
        }
    }

    pub(crate) fn seal(&mut self, seal: ReasoningSignature) {
        let (ReasoningSignature::Signature(proof) | ReasoningSignature::Redacted(proof)) = &seal;
        if !proof.is_empty() {
            self.bytes += proof.len();
            self.events.push_back(ModelEvent::ReasoningSignature(seal));
        }
    }

    pub(crate) fn call(&mut self, piece: &CallFragment<'_>) -> Result<(), ProviderError> {
        self.bytes += piece.name.len() + piece.id.len() + piece.arguments.len();
        self.events.extend(self.calls.add(piece).map(|name| ModelEvent::CallStarted(name.into())));
        if self.calls.len() > MAX_CALLS {
            return Err(ProviderError::known(
                ErrorKind::Rejected,
                format!("the reply has over {MAX_CALLS} tool calls"),
            ));
        }
        Ok(())
    }

    /// Fails if the reply, with `pending` bytes that a decoder holds, has grown past the limit.
    pub(crate) fn check_size(&self, pending: usize) -> Result<(), ProviderError> {
        if self.bytes + pending > MAX_REPLY_BYTES {
            Err(ProviderError::too_large("the reply", MAX_REPLY_BYTES))
        } else {
            Ok(())
        }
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

    /// Adds the calls and the last event. What was received decides the reason, not its label.
    pub(crate) fn finish(&mut self) {
        let stopped_early = matches!(self.reason, Some(FinishReason::MaxTokens | FinishReason::ContentFilter));
        let before = self.events.len();
        self.events.extend(std::mem::take(&mut self.calls).finish(stopped_early).map(ModelEvent::Call));
        let reason = match self.reason {
            Some(reason) if stopped_early => reason,
            _ if self.events.len() > before => FinishReason::ToolUse,
            Some(FinishReason::Unknown) => FinishReason::Unknown,
            _ => FinishReason::EndTurn,
        };
        let usage = Some(self.usage).filter(|usage| *usage != Usage::default());
        self.events.push_back(ModelEvent::Finished { reason, usage });
    }

    /// Takes a provider's word for why it stopped. Gateways pass on those of other APIs.
    pub(crate) fn stop(&mut self, word: &str) -> Result<(), ProviderError> {
        self.reason = Some(match word.to_ascii_lowercase().as_str() {
            "" | "null" => return Ok(()),
            "stop" | "end_turn" | "stop_sequence" | "eos" => FinishReason::EndTurn,
            "tool_calls" | "tool_use" | "function_call" => FinishReason::ToolUse,
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => FinishReason::MaxTokens,
            "content_filter" | "refusal" | "sensitive" | "safety" => FinishReason::ContentFilter,
            "error" | "network_error" | "insufficient_system_resource" | "abort" => {
                return Err(ProviderError::known(
                    ErrorKind::Server,
                    format!("the provider gave up on the reply ({word})"),
                ));
            }
            _ => FinishReason::Unknown,
        });
        Ok(())
    }
}

/// An event that cannot be read may have held part of the answer, so it is never skipped.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, ProviderError> {
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            return ProviderError::truncated();
        }
        ProviderError::known(ErrorKind::Interrupted, format!("part of the reply cannot be read: {error}"))
    })
}
