//! Puts into an update the difference between what a model has been told and what it should know.

use std::sync::Arc;

use super::Wanted;
use super::told::Told;
use crate::context::{git_status, history, system_prompt};
use crate::model::family::ToolLoading;
use crate::permission::plan;
use crate::prompt_files;
use crate::session::message::Message;
use crate::session::sent::{LoadedTool, Section, ToolDefinition, Update};
use crate::text;
use crate::tool::{builtin, deferral};

/// These sections tell how things stood when the prefix was made, and are never updated.
const FIXED_SECTIONS: [&str; 2] = [git_status::SECTION, prompt_files::SECTION];
/// A list of tools' names is cut to this size. The model finds the rest by searching.
const MAX_NAMES_BYTES: usize = 4000;

/// Returns `None` if nothing has changed. `messages` is the conversation so far.
pub(super) fn between(told: &Told<'_>, wanted: &Wanted, messages: &[Arc<Message>]) -> Option<Box<Update>> {
    let mut builder = UpdateBuilder { told, wanted, update: Update::default(), paragraphs: Vec::new() };
    builder.add_sections();
    builder.add_tools(messages);
    builder.add_loadable_tools();
    builder.add_removed_tools();
    builder.add_mode();
    let UpdateBuilder { mut update, paragraphs, .. } = builder;
    if !paragraphs.is_empty() {
        update.note = format!("<system-update>\n{}\n</system-update>", paragraphs.join("\n\n"));
    }
    if update == Update::default() { None } else { Some(Box::new(update)) }
}

struct UpdateBuilder<'a> {
    told: &'a Told<'a>,
    wanted: &'a Wanted,
    update: Update,
    /// The parts of the note.
    paragraphs: Vec<String>,
}

impl UpdateBuilder<'_> {
    fn add_sections(&mut self) {
        for section in &self.wanted.sections {
            let earlier = self.told.sections.get(section.name.as_str()).copied().unwrap_or_default();
            // After a restart, servers come up one by one, and their instructions are only a part of what they were.
            let is_known_part = section.name == system_prompt::SERVERS && earlier.contains(&section.text);
            if earlier == section.text || is_known_part || FIXED_SECTIONS.contains(&&*section.name) {
                continue;
            }
            let lead = if earlier.is_empty() { "This is new in your instructions" } else { "This replaces" };
            let subject = if earlier.is_empty() { "" } else { &section.name };
            self.paragraphs.push(format!("{}:\n{}", [lead, subject].join(" ").trim_end(), section.text.trim()));
            self.update.sections.push(section.clone());
        }
        for (&name, text) in &self.told.sections {
            let is_wanted = self.wanted.sections.iter().any(|section| section.name == name);
            if !is_wanted && !text.is_empty() && name != system_prompt::SERVERS && !FIXED_SECTIONS.contains(&name) {
                self.paragraphs.push(format!("From here on, disregard {name}."));
                self.update.sections.push(Section::new(name, ""));
            }
        }
    }

    fn add_tools(&mut self, messages: &[Arc<Message>]) {
        for tool in &self.wanted.tools {
            let Some(earlier) = self.told.tools.get(tool.name.as_str()) else {
                self.load(tool, messages);
                continue;
            };
            // The description of the search lists the loadable tools, whose changes are told by name.
            let has_changed = *earlier != tool && tool.name != builtin::SEARCH;
            if has_changed {
                self.paragraphs.push(format!("This tool has changed:\n{}", deferral::definition_text(tool)));
            } else if self.told.removed_tools.contains(tool.name.as_str()) {
                self.paragraphs.push(format!("The tool {} is available again.", tool.name));
            } else {
                continue;
            }
            self.update.redefined_tools.push(tool.clone());
        }
    }

    fn load(&mut self, tool: &ToolDefinition, messages: &[Arc<Message>]) {
        let extensions = self.told.prefix.extensions;
        let search_call = search_that_found(&tool.name, messages);
        let mut text = String::new();
        match extensions.tool_loading {
            ToolLoading::Wrapper if search_call.is_some() => text = deferral::wrapped_tool_text(tool),
            ToolLoading::Wrapper => {
                self.paragraphs.push(format!("You have a new tool.\n{}", deferral::wrapped_tool_text(tool)));
            }
            // Without system messages, only the result of a search can hold a reference.
            ToolLoading::References if search_call.is_none() && !extensions.system_messages => {
                if !self.told.loadable.contains(tool.name.as_str()) {
                    self.update.loadable.push(tool.name.clone());
                }
                return;
            }
            ToolLoading::References => {}
            ToolLoading::AdditionalTools if self.update.loaded_tools.is_empty() => {
                self.paragraphs.push("You have more tools now. All the earlier ones remain.".to_owned());
            }
            ToolLoading::AdditionalTools => {}
        }
        self.update.loaded_tools.push(LoadedTool { tool: tool.clone(), search_call, text });
    }

    fn add_loadable_tools(&mut self) {
        for name in &self.wanted.loadable {
            if !self.told.loadable.contains(name.as_str()) && !self.told.has_defined(name) {
                self.update.loadable.push(name.clone());
            }
        }
        if !self.update.loadable.is_empty() {
            let names = self.update.loadable.join(" ");
            let names = text::clip_middle(&names, MAX_NAMES_BYTES);
            self.paragraphs.push(format!("{} can now also load: {names}", builtin::SEARCH));
        }
    }

    /// A server's tools are not mentioned, since they are also missing while it starts. A call to one then waits.
    fn add_removed_tools(&mut self) {
        for &name in self.told.tools.keys() {
            let is_wanted = self.wanted.tools.iter().any(|tool| tool.name == name)
                || self.wanted.loadable.iter().any(|loadable| loadable == name);
            let is_ours = builtin::find(name).is_some() && !name.contains("_mcp_");
            if is_ours && !is_wanted && !self.told.removed_tools.contains(name) {
                self.update.removed_tools.push(name.to_owned());
            }
        }
        if !self.update.removed_tools.is_empty() {
            self.paragraphs.push(format!("You no longer have these tools: {}.", self.update.removed_tools.join(", ")));
        }
    }

    fn add_mode(&mut self) {
        if self.wanted.is_planning != self.told.is_planning {
            self.update.is_planning = Some(self.wanted.is_planning);
            let begun = self.wanted.plan_instructions.as_deref().unwrap_or(plan::BEGUN);
            self.paragraphs.push(if self.wanted.is_planning { begun } else { plan::ENDED }.to_owned());
        }
    }
}

/// Returns the id of the search, among the calls of the latest step, that found a tool.
fn search_that_found(tool: &str, messages: &[Arc<Message>]) -> Option<String> {
    let since_step = messages.iter().rev().take_while(|message| !history::takes_models_turn(message));
    let mut results = since_step.flat_map(|message| message.tool_results());
    let search = results.find(|result| deferral::found_by(result).iter().any(|name| name == tool))?;
    Some(search.call_id.clone())
}
