//! Prompt files, each of which replaces one of Crush's own prompts as a whole. They come from Crush 1.0.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::template;

/// The name of the section that a rendered file makes. It is never updated, since it may hold the date or the git status.
pub const SECTION: &str = "the prompt file";

/// A prompt that a file can replace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptName {
    /// The main agent's system prompt.
    Coder,
    /// The system prompt of the sub-agent that searches and reads.
    Task,
    Plan,
    Summary,
    Title,
    Initialize,
}

/// The text of each prompt file.
pub type PromptFiles = BTreeMap<PromptName, String>;

/// What a prompt file's template can refer to.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct PromptData {
    #[serde(rename = "AvailSkillXML")]
    pub skills: String,
    pub working_dir: String,
    pub is_git_repo: bool,
    pub git_status: String,
    pub date: String,
    pub model: String,
    pub context_files: Vec<FileData>,
    pub global_context_files: Vec<FileData>,
    /// The names of the language servers, and the file that initialising writes.
    #[serde(skip)]
    pub language_servers: Vec<String>,
    #[serde(skip)]
    pub initialize_as: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct FileData {
    pub path: String,
    pub content: String,
}

impl PromptName {
    pub fn parse(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.trim().to_lowercase().into())
            .map_err(|_| "the prompts are coder, task, plan, summary, title and initialize".to_owned())
    }

    /// Splits the value of `--prompt NAME=PATH`. It is `None` if the value does not start with a prompt's name.
    pub fn split_flag(value: &str) -> Option<(Self, &Path)> {
        let (name, path) = value.split_once('=')?;
        Some((Self::parse(name).ok()?, Path::new(path)))
    }

    /// Fails if `text` cannot serve as this prompt.
    pub fn check(self, text: &str) -> Result<(), String> {
        if text.trim().is_empty() {
            return Err("it is empty".into());
        }
        if !matches!(self, Self::Summary | Self::Title) {
            PromptData::default().try_render(text)?;
        }
        Ok(())
    }
}

impl PromptData {
    /// Fills in a template that has been checked. A branch that fails only for this data leaves the text as it is.
    pub fn render(&self, text: &str) -> String {
        self.try_render(text).unwrap_or_else(|_| text.to_owned())
    }

    fn try_render(&self, text: &str) -> Result<String, String> {
        let mut data = json!(self);
        let servers: BTreeMap<_, _> = self.language_servers.iter().map(|name| (name, json!({}))).collect();
        data["Config"] = json!({"LSP": servers, "Options": {"InitializeAs": self.initialize_as}});
        data["Platform"] = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS }.into();
        template::render(text, &data)
    }
}
