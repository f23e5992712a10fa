//! Keeps each request an extension of the one before it.
//!
//! Providers charge about a tenth for a prefix that they have seen, and some refuse a conversation whose earlier part has
//! changed. So the system prompt and the tools stay as they were first sent. Before each request, what the model should
//! know now is compared with what it has been told, and the difference is appended.

#[cfg(test)]
mod tests;
mod told;
mod update;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::told::Told;
use super::compaction;
use super::history::{self, Appended, Entry, Target};
use super::system_prompt::PromptOverrides;
use crate::model::cost::estimate_tokens;
use crate::model::family::{Extensions, ToolLoading};
use crate::model::provider::{Api, Endpoint};
use crate::model::{Model, ModelRef};
use crate::prompt_files::PromptName;
use crate::session::message::{Message, MessageId};
use crate::session::request::PrefixBreak;
use crate::session::sent::{Prefix, Refused, Section, Sent, ToolDefinition};
use crate::tool::{builtin, deferral};

/// What a model should know at this moment, and would be told if the conversation began now.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    pub sections: Vec<Section>,
    /// The tools to describe in full, sorted by name.
    pub tools: Vec<ToolDefinition>,
    /// The names of the other tools, which the model can load.
    pub loadable: Vec<String>,
    pub is_planning: bool,
    /// What the model is told of plan mode, if the user has replaced our words for it.
    pub plan_instructions: Option<String>,
    pub extensions: Extensions,
    pub window: u64,
    pub settings_hash: u64,
}

impl Wanted {
    /// The estimated tokens of each part, with its label.
    pub fn parts(&self) -> [(&'static str, u64); 2] {
        let system_bytes = self.sections.iter().map(|section| section.text.len()).sum();
        let tool_bytes = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len()).sum();
        [
            ("Instructions and context files", estimate_tokens(system_bytes)),
            ("Tool definitions", estimate_tokens(tool_bytes)),
        ]
    }

    pub fn tokens(&self) -> u64 {
        self.parts().iter().map(|(_, tokens)| tokens).sum()
    }
}

/// Hashes the settings that change what was sent before, and that no update can therefore stand in for.
pub fn settings_hash(overrides: &PromptOverrides, endpoint: &Endpoint, model: &Model) -> u64 {
    let replacement = overrides.file(PromptName::Coder).or(overrides.replacement.as_deref()).unwrap_or_default();
    let settings = format!("{replacement}\0{}\0{}", endpoint.system_prompt_prefix, model.supports_attachments);
    xxhash_rust::xxh3::xxh3_64(settings.as_bytes())
}

/// A session's messages, with a placeholder for each pruned result.
#[derive(Debug, Clone)]
pub struct PrunedHistory {
    pub messages: Arc<Vec<Arc<Message>>>,
    pub summary: Option<MessageId>,
    pub pruned_to: usize,
}

/// How the next request goes on from those before it.
#[derive(Debug)]
pub struct NextRequest {
    /// What the reply is to store.
    pub sent: Sent,
    pub prefix_break: Option<PrefixBreak>,
    /// The reply to the request that this one goes on from.
    pub follows: Option<MessageId>,
    pub history: PrunedHistory,
    /// The position of the reply that holds the prefix. For a new prefix, it is that of the reply to come.
    start: usize,
}

/// Returns the latest reply that has a record of its request, with that record.
fn last_sent(messages: &[Arc<Message>]) -> Option<(&Message, &Sent)> {
    messages.iter().rev().find_map(|message| Some((&**message, message.sent()?)))
}

/// Whether a prefix has been sent since the summary, so that the next request can go on from it.
pub fn has_prefix(messages: &[Arc<Message>], summary: Option<&MessageId>) -> bool {
    let mut since_summary = messages.iter().rev().take_while(|message| Some(&message.id) != summary);
    since_summary.any(|message| message.sent().is_some_and(|sent| sent.prefix.is_some()))
}

/// Returns the model that answered last, and what its provider had refused by then.
pub fn last_refused(messages: &[Arc<Message>]) -> Option<(ModelRef, Refused)> {
    let (reply, sent) = last_sent(messages)?;
    Some((reply.model.clone()?, sent.refused.clone()))
}

impl NextRequest {
    /// Works out the request to `model`, whose provider has `refused` some things.
    pub fn plan(history: PrunedHistory, model: &ModelRef, refused: Refused, mut wanted: Wanted) -> Self {
        let messages = &history.messages;
        wanted.sections.retain(|section| !section.text.is_empty());
        wanted.tools.retain(|tool| !refused.tools.contains(&tool.name));
        if refused.extensions {
            wanted.extensions = Extensions::default();
        }
        let last = last_sent(messages);
        let told = Told::from_history(messages, history.summary.as_ref());
        let new_prefix_cause = match &told {
            Some(told) => cause_of_new_prefix(told, model, &refused, &wanted),
            None if history.summary.is_some() => Some(PrefixBreak::Summary),
            None => None,
        };

        let mut sent = Sent::default();
        let start = match told {
            Some(told) if new_prefix_cause.is_none() => {
                sent.update = update::between(&told, &wanted, messages);
                told.start
            }
            _ => {
                let prefix = new_prefix(&wanted);
                sent.update = update::between(&Told::new(&prefix, messages.len()), &wanted, &[]);
                sent.prefix = Some(Box::new(prefix));
                messages.len()
            }
        };

        let prefix_break = if new_prefix_cause.is_some() {
            new_prefix_cause
        } else if history.pruned_to != compaction::last_pruned(messages) {
            Some(PrefixBreak::Pruning)
        } else if last.is_some_and(|(_, last)| last.refused != refused) {
            Some(PrefixBreak::Refusal)
        } else {
            None
        };
        let is_broken = prefix_break.is_some() || sent.prefix.is_some();
        sent.broken_at = if is_broken { messages.len() } else { last.map_or(0, |(_, last)| last.broken_at) };
        sent.refused = refused;
        let follows = last.map(|(reply, _)| reply.id.clone());
        Self { sent, prefix_break, follows, history, start }
    }

    /// The prefix in force, whether it is new or stored.
    pub fn prefix(&self) -> &Prefix {
        let stored = || self.history.messages.get(self.start)?.sent()?.prefix.as_deref();
        self.sent.prefix.as_deref().or_else(stored).expect("a request is planned with a new prefix or a stored one")
    }

    /// The conversation to send, with every update in its place.
    pub fn entries<'a>(&'a self, provider: &'a str, model: &'a Model, api: Api) -> Vec<Entry<'a>> {
        let appended = Appended {
            start: self.start,
            broken_at: self.sent.broken_at,
            next: self.sent.update.as_deref(),
            extensions: self.prefix().extensions,
        };
        let target = Target { provider, model, api, refused: self.sent.refused.clone(), appended };
        history::repair(&self.history.messages, self.history.summary.as_ref(), &target)
    }

    /// The tools to declare as deferred, which only Anthropic's way of loading needs: those that have been loaded, as
    /// they were then, and all others that are `available`. Until it is loaded, a deferred tool is no part of the prefix.
    pub fn deferred_tools(&self, available: impl FnOnce() -> Vec<ToolDefinition>) -> Vec<ToolDefinition> {
        let prefix = self.prefix();
        if prefix.extensions.tool_loading != ToolLoading::References || !can_load_tools(prefix) {
            return Vec::new();
        }
        let mut tools = BTreeMap::new();
        for tool in available() {
            let is_described = prefix.tools.iter().any(|described| described.name == tool.name);
            if !is_described && !self.sent.refused.tools.contains(&tool.name) {
                tools.insert(tool.name.clone(), tool);
            }
        }
        let replies = self.history.messages[self.start..].iter();
        let records = replies.filter_map(|reply| reply.sent()).chain([&self.sent]);
        for loaded in records.filter_map(|sent| sent.update.as_ref()).flat_map(|update| &update.loaded_tools) {
            tools.insert(loaded.tool.name.clone(), loaded.tool.clone());
        }
        tools.into_values().collect()
    }
}

/// Returns why the stored prefix cannot be sent again, or `None` if it can.
fn cause_of_new_prefix(told: &Told<'_>, model: &ModelRef, refused: &Refused, wanted: &Wanted) -> Option<PrefixBreak> {
    let prefix = told.prefix;
    if told.model != Some(model) {
        return Some(PrefixBreak::ModelChange);
    }
    let has_refused_tool = refused.tools.iter().any(|name| told.has_defined(name));
    if has_refused_tool || (wanted.tools.is_empty() && !prefix.tools.is_empty()) {
        return Some(PrefixBreak::Refusal);
    }
    if prefix.extensions != wanted.extensions {
        return Some(if refused.extensions { PrefixBreak::Refusal } else { PrefixBreak::ModelChange });
    }
    // A window of 0 is one whose size is not known.
    let has_smaller_window = wanted.window > 0 && (wanted.window < prefix.window || prefix.window == 0);
    if has_smaller_window && would_shrink(prefix, wanted) {
        return Some(PrefixBreak::ModelChange);
    }
    let has_new_tools = wanted.tools.iter().any(|tool| !told.has_defined(&tool.name));
    if prefix.settings_hash != wanted.settings_hash || (has_new_tools && !can_load_tools(prefix)) {
        return Some(PrefixBreak::Settings);
    }
    None
}

/// Whether a new prefix would be smaller than the stored one.
fn would_shrink(prefix: &Prefix, wanted: &Wanted) -> bool {
    let bytes = |sections: &[Section]| sections.iter().map(|section| section.text.len()).sum::<usize>();
    let defers_more = prefix.tools.iter().any(|tool| wanted.loadable.contains(&tool.name));
    bytes(&wanted.sections) < bytes(&prefix.sections) || defers_more
}

/// Whether a tool can be added after this prefix.
fn can_load_tools(prefix: &Prefix) -> bool {
    let has_search = prefix.tools.iter().any(|tool| tool.name == builtin::SEARCH);
    match prefix.extensions.tool_loading {
        ToolLoading::Wrapper | ToolLoading::References => has_search,
        ToolLoading::AdditionalTools => !prefix.tools.is_empty(),
    }
}

fn new_prefix(wanted: &Wanted) -> Prefix {
    let mut prefix = Prefix {
        sections: wanted.sections.clone(),
        tools: wanted.tools.clone(),
        loadable: wanted.loadable.clone(),
        extensions: wanted.extensions,
        window: wanted.window,
        settings_hash: wanted.settings_hash,
    };
    if prefix.extensions.tool_loading == ToolLoading::Wrapper && can_load_tools(&prefix) {
        prefix.tools.push(deferral::wrapper_tool());
        prefix.tools.sort_by(|one, other| one.name.cmp(&other.name));
    }
    prefix
}
