//! What a model has been told so far: a prefix, with the updates that have followed it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::model::ModelRef;
use crate::session::message::{Message, MessageId};
use crate::session::sent::{Prefix, ToolDefinition, Update};

pub(super) struct Told<'a> {
    pub prefix: &'a Prefix,
    /// The position of the reply that holds the prefix.
    pub start: usize,
    /// The model that the prefix was sent to.
    pub model: Option<&'a ModelRef>,
    /// The latest text of each section, by its name.
    pub sections: BTreeMap<&'a str, &'a str>,
    /// The latest definition of each tool, also of those that have been removed since.
    pub tools: BTreeMap<&'a str, &'a ToolDefinition>,
    pub removed_tools: HashSet<&'a str>,
    pub loadable: HashSet<&'a str>,
    pub is_planning: bool,
}

impl<'a> Told<'a> {
    pub(super) fn new(prefix: &'a Prefix, start: usize) -> Self {
        Self {
            prefix,
            start,
            model: None,
            sections: prefix.sections.iter().map(|section| (&*section.name, &*section.text)).collect(),
            tools: prefix.tools.iter().map(|tool| (&*tool.name, tool)).collect(),
            removed_tools: HashSet::new(),
            loadable: prefix.loadable.iter().map(String::as_str).collect(),
            is_planning: false,
        }
    }

    /// Reads the replies since the latest prefix. Returns `None` if none has been sent since the summary.
    pub(super) fn from_history(messages: &'a [Arc<Message>], summary: Option<&MessageId>) -> Option<Self> {
        let mut updates = Vec::new();
        for (position, message) in messages.iter().enumerate().rev() {
            if Some(&message.id) == summary {
                return None;
            }
            let Some(sent) = message.sent() else { continue };
            updates.extend(sent.update.as_deref());
            if let Some(prefix) = &sent.prefix {
                let mut told = Self { model: message.model.as_ref(), ..Self::new(prefix, position) };
                for update in updates.into_iter().rev() {
                    told.apply(update);
                }
                return Some(told);
            }
        }
        None
    }

    pub(super) fn has_defined(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    fn apply(&mut self, update: &'a Update) {
        for section in &update.sections {
            self.sections.insert(&section.name, &section.text);
        }
        for tool in update.loaded_tools.iter().map(|loaded| &loaded.tool).chain(&update.redefined_tools) {
            self.tools.insert(&tool.name, tool);
            self.removed_tools.remove(tool.name.as_str());
        }
        self.removed_tools.extend(update.removed_tools.iter().map(String::as_str));
        self.loadable.extend(update.loadable.iter().map(String::as_str));
        self.is_planning = update.is_planning.unwrap_or(self.is_planning);
    }
}
