//! Skills: folders of instructions that the model reads when a task calls for them.

mod builtin;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::permission::ReadablePaths;
use crate::session::Timestamp;
use crate::session::message::Message;
use crate::text;

/// The file in a skill's folder that holds its front matter and instructions.
pub const FILE_NAME: &str = "SKILL.md";
/// What the location of a built-in skill starts with.
pub const BUILTIN_PREFIX: &str = "crush://skills/";
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const GUIDANCE: &str = "When a task fits a skill's description, view its location first and follow it. Paths in a \
    skill are relative to its folder.";

/// Where a skill or a command comes from. A later variant overrides an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    Builtin,
    User,
    Project,
}

impl Source {
    /// Returns the start of the ids of this source's skills and commands.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Builtin => "system",
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

/// One skill. The system prompt has its name and description, and the model reads the rest when it needs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The path that the model passes to `view` to read the skill.
    pub location: String,
    pub source: Source,
    pub disabled: bool,
    /// Whether the user can pick the skill like a command.
    pub user_invocable: bool,
    /// Whether the skill is listed for the model.
    pub model_invocable: bool,
    pub content: Content,
}

/// Where a skill's instructions are kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Builtin(&'static str),
    /// Both paths have their links resolved, so a `SKILL.md` that is a link lies outside `folder`.
    Disk {
        folder: PathBuf,
        file: PathBuf,
    },
}

/// The keys of a skill's front matter that have an effect.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub user_invocable: Option<bool>,
    pub disable_model_invocation: Option<bool>,
}

impl Skill {
    /// Validates the skill whose `SKILL.md` was found at `path`. The error says why it is invalid.
    pub fn new(front: FrontMatter, path: &Path, source: Source, content: Content) -> Result<Self, String> {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name = front.name.as_deref().unwrap_or(&folder).trim();
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if name.len() > MAX_NAME_BYTES || !name.split('-').all(is_word) {
            let name = text::one_line(name, MAX_NAME_BYTES);
            return Err(format!(
                "its name \"{name}\" must be up to {MAX_NAME_BYTES} letters, digits and single hyphens"
            ));
        }
        if !name.eq_ignore_ascii_case(&folder) {
            return Err(format!("its name \"{name}\" must be that of its folder"));
        }
        let description = text::one_line(&front.description.unwrap_or_default(), MAX_DESCRIPTION_CHARS);
        let user_invocable = front.user_invocable == Some(true);
        if description.is_empty() && !user_invocable {
            return Err("its front matter needs a description".into());
        }
        Ok(Self {
            name: name.to_owned(),
            description: if description.is_empty() { name.to_owned() } else { description },
            location: path.to_string_lossy().into_owned(),
            source,
            disabled: false,
            user_invocable,
            model_invocable: front.disable_model_invocation != Some(true),
            content,
        })
    }

    /// Returns the id by which a user picks the skill, such as `project:deploy`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.source.prefix(), self.name)
    }

    /// Returns the metadata for a `view` result that shows this skill, which [`loaded`] reads back.
    pub fn viewed(&self, content: &str) -> Value {
        json!({
            "file_path": self.location,
            "content": content,
            "resource_type": "skill",
            "resource_name": self.name,
            "resource_description": self.description,
        })
    }
}

/// Every skill that a workspace has.
#[derive(Debug, Clone, Default)]
pub struct Skills(Arc<[Skill]>);

impl ReadablePaths for Skills {
    fn holds(&self, path: &Path) -> bool {
        Skills::holds(self, path)
    }
}

impl Skills {
    /// Combines `found` with the built-in skills. Among skills with one name, the strongest source wins, and then the
    /// last found.
    pub fn new(found: Vec<Skill>, disabled: &[String]) -> Self {
        let mut candidates: Vec<_> = builtin::all().chain(found).collect();
        candidates.sort_by_key(|skill| skill.source);
        let by_name: BTreeMap<_, _> = candidates.into_iter().map(|skill| (skill.name.to_lowercase(), skill)).collect();
        let mut skills: Vec<_> = by_name.into_values().collect();
        for skill in &mut skills {
            skill.disabled = disabled.iter().any(|name| name.eq_ignore_ascii_case(&skill.name));
        }
        // The project's skills come last, so that a provider's cache of the prompt up to there serves every project.
        skills.sort_by_key(|skill| skill.source);
        Self(skills.into())
    }

    /// Returns all skills, including disabled ones, by source and then by name.
    pub fn all(&self) -> &[Skill] {
        &self.0
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Skill> {
        self.0.iter().filter(|skill| !skill.disabled)
    }

    pub fn user_invocable(&self) -> impl Iterator<Item = &Skill> {
        self.enabled().filter(|skill| skill.user_invocable)
    }

    /// Returns the skill whose `SKILL.md` is at a resolved path.
    pub fn at(&self, path: &Path) -> Option<&Skill> {
        self.enabled().find(|skill| matches!(&skill.content, Content::Disk { file, .. } if file == path))
    }

    /// Whether a resolved path lies in a skill folder, where reading needs no prompt.
    pub fn holds(&self, path: &Path) -> bool {
        self.enabled().any(|skill| match &skill.content {
            Content::Disk { folder, file } => path.starts_with(folder) || path == file,
            Content::Builtin(_) => false,
        })
    }

    /// Returns the part of the system prompt that lists skills, starting with a newline, or nothing if there are none.
    /// A skill that would take the list over `max_bytes` is left out.
    pub(crate) fn catalogue(&self, max_bytes: usize) -> String {
        let mut entries = String::new();
        for skill in self.enabled().filter(|skill| skill.model_invocable) {
            let before = entries.len();
            entries.push_str("<skill>");
            write_element(&mut entries, "name", &skill.name);
            write_element(&mut entries, "description", &skill.description);
            write_element(&mut entries, "location", &skill.location);
            entries.push_str("</skill>\n");
            if entries.len() > max_bytes {
                entries.truncate(before);
            }
        }
        if entries.is_empty() {
            return entries;
        }
        format!("\n# Skills\n<available_skills>\n{entries}</available_skills>\n{GUIDANCE}\n")
    }
}

fn write_element(out: &mut String, tag: &str, value: &str) {
    let _ = write!(out, "<{tag}>{}</{tag}>", text::attribute(value).replace('\'', "&apos;"));
}

/// A skill that the model has read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub name: String,
    pub description: String,
    pub at: Timestamp,
}

/// Returns the skills that the model has read through `view`, each once, by time and then by name.
pub fn loaded(messages: &[Arc<Message>]) -> Vec<Loaded> {
    #[derive(Deserialize)]
    struct Viewed {
        resource_type: String,
        resource_name: String,
        #[serde(default)]
        resource_description: String,
    }
    let mut loaded: Vec<Loaded> = Vec::new();
    for message in messages {
        for result in message.tool_results().filter(|result| result.name == "view" && !result.is_error) {
            if let Ok(viewed) = serde_json::from_str::<Viewed>(&result.metadata)
                && viewed.resource_type == "skill"
                && loaded.iter().all(|earlier| earlier.name != viewed.resource_name)
            {
                loaded.push(Loaded {
                    name: viewed.resource_name,
                    description: viewed.resource_description,
                    at: message.created_at,
                });
            }
        }
    }
    loaded.sort_by(|a, b| (a.at, &a.name).cmp(&(b.at, &b.name)));
    loaded
}
