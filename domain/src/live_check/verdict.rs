//! Judges the three checks from the replies that came, and from the error that ended them.

use std::sync::Arc;

use super::script;
use crate::failure::Failure;
use crate::model::Model;
use crate::model::cache::Lifetime;
use crate::model::cost::{Prices, Usage};
use crate::model::family::Family;
use crate::model::retry::ErrorKind;
use crate::session::message::{FinishReason, Message};
use crate::text;

const MAX_QUOTED_CHARS: usize = 120;
const TOOLS_HINT: &str =
    "choose a model that is trained to call tools; a local server also needs a chat template for them";

/// The outcome of one check, with its reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Worked(String),
    Failed(Failure),
    /// The model or its provider does not have what the check is about.
    DoesNotApply(String),
    /// A request failed before the check could be made. Another check has that error.
    NotReached,
}

/// The outcome of each check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdicts {
    pub tool_call: Verdict,
    pub reasoning: Verdict,
    pub cache: Verdict,
}

/// A finished reply, with the tokens that the provider counted for it.
#[derive(Debug)]
pub(super) struct Answer {
    pub reply: Arc<Message>,
    pub usage: Option<Usage>,
}

/// The error of the request after the last answer.
#[derive(Debug)]
pub(super) struct Refusal {
    pub kind: ErrorKind,
    pub failure: Failure,
}

/// All that the checks are judged from.
pub(super) struct Evidence<'a> {
    pub model: &'a Model,
    pub answers: &'a [Answer],
    pub refusal: Option<&'a Refusal>,
    /// Whether the prefix was long enough for every vendor's cache.
    pub has_full_prefix: bool,
}

impl Evidence<'_> {
    pub(super) fn judge(&self) -> Verdicts {
        let mut verdicts = Verdicts { tool_call: self.tool_call(), reasoning: self.reasoning(), cache: self.cache() };
        if let Some(refusal) = self.refusal {
            let blamed = match (refusal.kind, self.answers.len()) {
                (ErrorKind::ReasoningRejected, _) => &mut verdicts.reasoning,
                (_, 0 | 1) => &mut verdicts.tool_call,
                _ => &mut verdicts.cache,
            };
            *blamed = Verdict::Failed(refusal.failure.clone());
        }
        verdicts
    }

    fn tool_call(&self) -> Verdict {
        let Some(first) = self.answers.first() else { return Verdict::NotReached };
        if !first.reply.tool_calls().any(script::is_valid) {
            return Verdict::Failed(match first.reply.tool_calls().next() {
                Some(call) => {
                    let call = text::one_line(&format!("{} {}", call.name, call.input), MAX_QUOTED_CHARS);
                    Failure::new(format!("the model's call does not fit the tool: {call}")).hint(TOOLS_HINT)
                }
                None => wrong_reply("called no tool", &first.reply),
            });
        }
        let Some(second) = self.answers.get(1) else { return Verdict::NotReached };
        if second.reply.text().to_lowercase().contains(script::CONTENTS) {
            return Verdict::Worked("the model called a tool and used its result".into());
        }
        Verdict::Failed(wrong_reply("called the tool but did not use its result", &second.reply))
    }

    fn reasoning(&self) -> Verdict {
        // Every reply but the last has been sent back, and accepted.
        let Some((_, replayed @ [_, ..])) = self.answers.split_last() else { return Verdict::NotReached };
        if replayed.iter().any(|answer| answer.reply.reasoning().next().is_some()) {
            return Verdict::Worked(
                "the model reasoned, and the provider accepted that reply when it was sent back".into(),
            );
        }
        Verdict::DoesNotApply("the model returned no reasoning to send back".into())
    }

    fn cache(&self) -> Verdict {
        let [_, later @ .., last] = self.answers else { return Verdict::NotReached };
        let counts = later.iter().chain([last]).filter_map(|answer| answer.usage);
        let Some(best) = counts.filter(|usage| usage.prompt_tokens() > 0).max_by_key(|usage| usage.cache_read) else {
            return Verdict::DoesNotApply("the provider reports no token counts".into());
        };
        let counted = format!("{} of {} prompt tokens came from the cache", best.cache_read, best.prompt_tokens());
        // A few tokens may be the provider's own template, which says nothing about our prefix.
        if best.cache_read > best.prompt_tokens() / 4 {
            return Verdict::Worked(counted);
        }
        if !self.has_full_prefix {
            return Verdict::DoesNotApply(format!(
                "{counted}; the window is too small for a prefix that must be cached"
            ));
        }
        if !self.expects_cache() {
            return Verdict::DoesNotApply(format!("{counted}; the model is not known to have one"));
        }
        let hint = "run this again, since a cache can miss; if it always does, a gateway may be dropping cache markers \
            or spreading requests over several hosts";
        Verdict::Failed(Failure::new(format!("only {counted}")).hint(hint))
    }

    /// Whether the model's family, its prices or the provider's own counts say that it has a cache.
    fn expects_cache(&self) -> bool {
        let has_written = self.answers.iter().filter_map(|answer| answer.usage).any(|usage| usage.cache_write > 0);
        let has_discount = Prices::of(self.model, 0).of_miss(Lifetime::Short) > 0.0;
        has_written || has_discount || Family::of(&self.model.id).has_prompt_cache()
    }
}

/// Says what the model `did`, with the likeliest cause.
fn wrong_reply(did: &str, reply: &Message) -> Failure {
    let said = text::one_line(reply.text(), MAX_QUOTED_CHARS);
    let failure = Failure::new(format!("the model {did}; it answered \"{said}\""));
    match reply.finish.as_ref().map(|finish| finish.reason) {
        Some(FinishReason::MaxTokens) => {
            failure.hint(format!("its reply hit the output limit, so raise max_tokens, or {TOOLS_HINT}"))
        }
        Some(FinishReason::ContentFilter) => failure.hint("the provider's filter stopped the reply; run this again"),
        _ => failure.hint(TOOLS_HINT),
    }
}
