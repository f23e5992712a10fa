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

pub const FILE_NAME: &str = "SKILL.md";
/// What the location of a built-in skill starts with.
pub const BUILTIN_PREFIX: &str = "crush://skills/";
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const GUIDANCE: &str = "When a task fits a skill's description, view its location first and follow it. Paths in a \
    skill are relative to its folder.";

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    Builtin,
    User,
    Project,
}

impl Source {
    /// What the id of a skill or a command starts with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Builtin => "system",
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// What the model passes to `view`.
    pub location: String,
    pub source: Source,
    pub disabled: bool,
    pub user_invocable: bool,
    pub model_invocable: bool,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Builtin(&'static str),
    /// Both are resolved, so a `SKILL.md` that is a link lies outside its folder.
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
    /// The skill whose `SKILL.md` was found at `path`, or why it is invalid.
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

    /// What a user picks it by, such as `project:deploy`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.source.prefix(), self.name)
    }

    /// The metadata of a `view` result that shows this skill, which [`loaded`] reads back.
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
    /// Adds the built-in skills. Of those with one name, the strongest source wins, and then the last found.
    pub fn new(found: Vec<Skill>, disabled: &[String]) -> Self {
        let mut candidates: Vec<_> = builtin::all().chain(found).collect();
        candidates.sort_by_key(|skill| skill.source);
        let by_name: BTreeMap<_, _> = candidates.into_iter().map(|skill| (skill.name.to_lowercase(), skill)).collect();
        let mut skills: Vec<_> = by_name.into_values().collect();
        for skill in &mut skills {
            skill.disabled = disabled.iter().any(|name| name.eq_ignore_ascii_case(&skill.name));
        }
        // The project's come last, so that a provider's cache of the others serves every project.
        skills.sort_by_key(|skill| skill.source);
        Self(skills.into())
    }

    /// Disabled ones too, by source and then by name.
    pub fn all(&self) -> &[Skill] {
        &self.0
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Skill> {
        self.0.iter().filter(|skill| !skill.disabled)
    }

    pub fn user_invocable(&self) -> impl Iterator<Item = &Skill> {
        self.enabled().filter(|skill| skill.user_invocable)
    }

    /// The skill whose `SKILL.md` is at a resolved path.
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

    /// The part of the system prompt that lists skills, starting with a newline. Empty if there are none.
    pub(crate) fn catalogue(&self, max_bytes: usize) -> String {
        let mut entries = String::new();
        for skill in self.enabled().filter(|skill| skill.model_invocable) {
            let fields = [("name", &*skill.name), ("description", &skill.description), ("location", &skill.location)];
            let before = entries.len();
            entries.push_str("  <skill>\n");
            for (tag, value) in
                fields.into_iter().chain((skill.source == Source::Builtin).then_some(("type", "builtin")))
            {
                let _ = writeln!(entries, "    <{tag}>{}</{tag}>", text::attribute(value).replace('\'', "&apos;"));
            }
            entries.push_str("  </skill>\n");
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

/// A skill that the model has read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub name: String,
    pub description: String,
    pub at: Timestamp,
}

/// The skills read through `view`: each once, by time and then by name.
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
                let (name, description) = (viewed.resource_name, viewed.resource_description);
                loaded.push(Loaded { name, description, at: message.created_at });
            }
        }
    }
    loaded.sort_by(|a, b| (a.at, &a.name).cmp(&(b.at, &b.name)));
    loaded
}
