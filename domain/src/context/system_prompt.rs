//! The system prompt, which tells the model how to behave and where it is working.
//!
//! Providers cache a request's start, so the less often a part changes, the earlier it comes. The prompt is made of named
//! sections, so that a change to one can be told later without repeating the others.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::extension::skill::Skills;
use crate::model::window::Window;
use crate::prompt_files::{PromptFiles, PromptName};
use crate::session::sent::Section;
use crate::text;

const BASE_INSTRUCTIONS: &str = include_str!("system_prompt.md");
/// The name of the section that holds what MCP servers ask to have added.
pub const SERVERS: &str = "the MCP servers' instructions";

/// A borrowed view of the settings that the system prompt describes.
#[derive(Debug, Clone, Copy)]
pub struct PromptSettings<'a> {
    pub cwd: &'a Path,
    pub git_root: Option<&'a Path>,
    pub skills: &'a Skills,
}

/// A file of instructions, such as `AGENTS.md`, that the user or the project keeps for agents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}

/// The user's changes to how the agent is told to behave.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptOverrides {
    /// Text that replaces the built-in instructions.
    pub replacement: Option<String>,
    /// Paragraphs that are added at the end of the prompt.
    pub additions: Vec<String>,
    /// The texts that replace whole prompts. `replacement` outranks the one for the main agent.
    pub files: PromptFiles,
}

impl PromptOverrides {
    /// The section that the main agent's prompt starts with.
    pub fn base(&self) -> Section {
        general_instructions(self.replacement.as_deref().unwrap_or(BASE_INSTRUCTIONS).trim_end())
    }

    /// The text of the file that replaces this prompt, if there is one.
    pub fn file(&self, name: PromptName) -> Option<&str> {
        if name == PromptName::Coder && self.replacement.is_some() {
            return None;
        }
        self.files.get(&name).map(String::as_str)
    }

    /// The section that follows all other instructions.
    pub fn added(&self) -> Section {
        let additions: String = self.additions.iter().map(|addition| format!("\n\n{}", addition.trim())).collect();
        Section::new("the user's additions to your instructions", additions)
    }
}

/// The section that says what Crush does around the model, and whether anybody is there.
pub fn circumstances(compacts_context: bool, ends_with_turn: bool) -> Section {
    let mut text = String::new();
    if compacts_context {
        text += "\nYour context is compacted for you when it fills, so never cut work short to save it.\n";
    }
    if ends_with_turn {
        text += "Nobody can answer you in this run: decide for yourself, and say what you assumed. Jobs stop when you \
            finish, so wait for those that you need.\n";
    }
    Section::new("how this session runs", text)
}

/// The section that every system prompt starts with.
pub fn general_instructions(text: &str) -> Section {
    Section::new("your general instructions", format!("{text}\n"))
}

/// The sections that describe the project: its skills and its context files. In a small window the list of skills is
/// shortened, and long context files lose their middle.
pub fn project(settings: PromptSettings<'_>, context: &[ContextFile], window: Window) -> Vec<Section> {
    let room = window.instruction_bytes();
    let mut sections = vec![Section::new("the list of skills", settings.skills.catalogue(room / 2))];
    if !context.is_empty() {
        let heading = "\n# Instructions from the user and the project\nLater files take precedence.\n";
        sections.push(Section::new("the instructions from the user and the project", heading));
    }
    let max_bytes = per_file_limit(context, room);
    for file in context {
        let name = format!("the instructions in {}", file.path.display());
        sections.push(Section::new(name, quote(std::slice::from_ref(file), max_bytes)));
    }
    sections
}

/// The sections that name the workspace, the operating system and the date.
pub fn environment(settings: PromptSettings<'_>, today: &str) -> [Section; 2] {
    let git = match settings.git_root {
        Some(root) if root == settings.cwd => "a git repository".to_owned(),
        Some(root) => format!("inside the git repository {}", root.display()),
        None => "not a git repository".to_owned(),
    };
    let cwd = settings.cwd.display();
    let os = std::env::consts::OS;
    [
        Section::new("the environment", format!("\n# Environment\nWorkspace: {cwd} ({git})\nSystem: {os}")),
        Section::new("the date", format!("\nDate: {today}")),
    ]
}

/// The text that is added to a tool's result when the agent first works in a folder that has instructions.
pub fn folder_instructions(context: &[ContextFile]) -> String {
    format!("\n\nThe project has instructions for work in this folder:\n{}", quote(context, usize::MAX))
}

/// The text that is added to a tool's result when the agent first works on a file that some rules are for.
pub fn file_rules(rules: &[ContextFile]) -> String {
    format!("\n\nThese instructions are for work on files like this one:\n{}", quote(rules, usize::MAX))
}

/// The most bytes that one file may keep, so that all fit in `room` and short ones stay whole.
fn per_file_limit(context: &[ContextFile], mut room: usize) -> usize {
    let mut sizes: Vec<_> = context.iter().map(|file| file.content.len()).collect();
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let equal_share = room / (sizes.len() - index);
        if size > equal_share {
            return equal_share;
        }
        room -= size;
    }
    usize::MAX
}

/// Wraps each file in a `<file>` tag, and cuts the middle out of any that is over `max_bytes`.
fn quote(context: &[ContextFile], max_bytes: usize) -> String {
    let mut quoted = String::new();
    for file in context {
        let path = text::attribute(&file.path.to_string_lossy());
        let content = text::clip_middle(file.content.trim(), max_bytes);
        let _ = writeln!(quoted, "<file path=\"{path}\">\n{content}\n</file>");
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn a_context_file_is_quoted_with_its_path() {
        let context = [ContextFile { path: "/app/A\"B.md".into(), content: "Use tabs.\n".into() }];
        let sections = project(Settings::new("/app").for_prompt(), &context, Window(0));
        assert_eq!(sections.last().unwrap().text, "<file path=\"/app/A&quot;B.md\">\nUse tabs.\n</file>\n");
    }
}
