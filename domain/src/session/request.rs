//! The record of one request to a model, from which a session's bill is worked out.

use serde::{Deserialize, Serialize};

use super::id::{MessageId, SessionId, Timestamp};
use crate::model::ModelRef;
use crate::model::cost::Usage;

/// What a request was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The request asked for a turn's next step.
    Step,
    Summary,
    Title,
    /// The request put the question of a `prompt` hook.
    Hook,
    /// The request was cancelled or broke off, and is paid for all the same.
    FailedAttempt,
}

/// Why a request does not begin with the whole of the one before it, and so misses the provider's cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrefixBreak {
    /// Old tool output was replaced with placeholders.
    Pruning,
    Summary,
    Undo,
    /// The session went to another model, or its model turned out to have a smaller window.
    ModelChange,
    /// The provider refused something in the conversation, which is now left out.
    Refusal,
    /// The user replaced the system prompt, or tools were added to an agent that has no way to load any.
    Settings,
}

/// One request. Old records must still load, so fields may be added but never removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequestRecord {
    /// When the request began.
    pub at: Timestamp,
    pub model: ModelRef,
    pub purpose: Purpose,
    /// The session of the sub-agent that made the request, if one did.
    pub subagent: Option<SessionId>,
    /// The message that holds the reply, if it was stored.
    pub reply: Option<MessageId>,
    /// For a step or an attempt at one, the reply to the request that this one goes on from. After an undo that is not the latest one.
    pub follows: Option<MessageId>,
    /// This is `None` if the provider reported no counts.
    pub usage: Option<Usage>,
    /// The cost in US dollars.
    pub cost: f64,
    /// How many more dollars a million tokens of this request cost for not being in the cache.
    pub miss_price: f64,
    /// For how many seconds the provider was asked to keep the prompt, where that is known.
    pub cache_seconds: Option<i64>,
    /// The engine cannot see an undo that another process made, so that cause is found from `follows` instead.
    pub prefix_break: Option<PrefixBreak>,
    /// An estimate of the tokens that were pruned since the request before.
    #[serde(default)]
    pub pruned_tokens: u64,
    /// The reasoning effort and the switch for thinking. Some providers keep a separate cache for each setting.
    pub effort: Option<String>,
    #[serde(default)]
    pub thinks: bool,
}

impl RequestRecord {
    /// A request that has cost nothing, and has no part in the conversation.
    pub fn new(at: Timestamp, model: ModelRef, purpose: Purpose) -> Self {
        Self {
            at,
            model,
            purpose,
            subagent: None,
            reply: None,
            follows: None,
            usage: None,
            cost: 0.0,
            miss_price: 0.0,
            cache_seconds: None,
            prefix_break: None,
            pruned_tokens: 0,
            effort: None,
            thinks: false,
        }
    }
}
