//! Which model a stored session goes on with.
//!
//! Each reply names its model, which is enough for most sessions. But the user may pick a model and send no prompt, or
//! undo the replies of the new model. The session must not return to the earlier provider then, so a switch is saved.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Timestamp;
use super::message::{FinishReason, Message};
use crate::model::ModelRef;

/// The model to which a session was switched, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub model: ModelRef,
    pub at: Timestamp,
}

/// Returns the saved choice, or else the model of the latest reply that did not fail. That reply wins if it is newer,
/// as it is when another program has continued the session.
pub fn current_model(messages: &[Arc<Message>], saved: Option<&ModelChoice>) -> Option<ModelRef> {
    let latest = messages.iter().rev().find(|message| is_working_reply(message));
    match saved {
        Some(choice) if latest.is_none_or(|reply| reply.created_at <= choice.at) => Some(choice.model.clone()),
        _ => latest.and_then(|reply| reply.model.clone()),
    }
}

/// Whether a session that now uses `model` could lose it to an undo or a restart, unless the choice is saved.
pub fn must_save(model: &ModelRef, messages: &[Arc<Message>], saved: Option<&ModelChoice>) -> bool {
    match saved {
        Some(choice) => choice.model != *model,
        None => messages.iter().any(|message| is_working_reply(message) && message.model.as_ref() != Some(model)),
    }
}

fn is_working_reply(message: &Message) -> bool {
    message.model.is_some() && message.finish.as_ref().is_none_or(|finish| finish.reason != FinishReason::Error)
}
