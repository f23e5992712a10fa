//! The system prompt, which tells the model how to behave and where it is working.
//!
//! Providers cache a request's start, so the parts that never change come first and nothing that
//! changes during work, such as git status, is included.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::extension::skill::Skills;
use crate::model::window::Window;
use crate::text;

const BASE_INSTRUCTIONS: &str = include_str!("system_prompt.md");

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
}

impl PromptOverrides {
    /// The whole system prompt: the base instructions, then what [`compose`] made, then the additions.
    pub fn frame(&self, composed: &str) -> String {
        let base = self.replacement.as_deref().unwrap_or(BASE_INSTRUCTIONS).trim_end();
        let mut prompt = format!("{base}\n{composed}");
        for addition in &self.additions {
            prompt += "\n\n";
            prompt += addition.trim();
        }
        prompt
    }
}

/// The part of the prompt that describes the workspace: its skills, its context files and its environment. In a small
/// window the list of skills is shortened, and long context files lose their middle.
pub fn compose(settings: PromptSettings<'_>, context: &[ContextFile], today: &str, window: Window) -> String {
    let room = window.instruction_bytes();
    let mut prompt = settings.skills.catalogue(room / 2);
    if !context.is_empty() {
        let heading = "# Instructions from the user and the project\nLater files take precedence.";
        let _ = write!(prompt, "\n{heading}\n{}", quote(context, per_file_limit(context, room)));
    }
    prompt + &environment(settings, today)
}

/// The section that names the workspace, the operating system and the date.
pub fn environment(settings: PromptSettings<'_>, today: &str) -> String {
    let git = match settings.git_root {
        Some(root) if root == settings.cwd => "a git repository".to_owned(),
        Some(root) => format!("inside the git repository {}", root.display()),
        None => "not a git repository".to_owned(),
    };
    let cwd = settings.cwd.display();
    let os = std::env::consts::OS;
    format!("\n# Environment\nWorkspace: {cwd} ({git})\nSystem: {os}\nDate: {today}")
}

/// The text that is added to a tool's result when the agent first works in a folder that has instructions.
pub fn folder_instructions(context: &[ContextFile]) -> String {
    format!("\n\nThe project has instructions for work in this folder:\n{}", quote(context, usize::MAX))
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
    fn stable_parts_come_first() {
        let context = [ContextFile { path: "/app/A\"B.md".into(), content: "Use tabs.\n".into() }];
        let prompt = PromptOverrides::default().frame(&compose(
            Settings::new("/app").for_prompt(),
            &context,
            "2030-01-02",
            Window(0),
        ));
        let rest = prompt.strip_prefix(BASE_INSTRUCTIONS).unwrap();
        let (instructions, environment) = rest.split_once("# Environment\n").unwrap();
        assert!(instructions.contains("<file path=\"/app/A&quot;B.md\">\nUse tabs.\n</file>"));
        assert!(
            environment.starts_with("Workspace: /app (not a git repository)") && environment.ends_with("2030-01-02")
        );
    }
}
