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

use super::claude_command::{Keys, Template};
use super::front_matter::FrontMatter;
use super::invocable::Invocable;
use super::origin::Origin;
use super::path_globs::PathGlobs;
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
#[derive(Debug, Clone)]
pub struct Skill {
    /// The name, which for a plugin's skill starts with the plugin's.
    pub name: String,
    /// Further names by which a user can invoke it, if nothing else has them.
    pub aliases: Vec<String>,
    pub description: String,
    /// The path that the model passes to `view` to read the skill.
    pub location: String,
    pub origin: Origin,
    pub disabled: bool,
    /// Whether the user can pick the skill like a command.
    pub user_invocable: bool,
    /// Whether the skill is listed for the model.
    pub model_invocable: bool,
    /// If there are any, the model is told of the skill only once it works on a file that matches.
    pub paths: Option<PathGlobs>,
    /// The further keys of a skill that follows Claude Code's conventions.
    pub claude_keys: Option<Keys>,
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

/// A `SKILL.md` that has been found.
pub struct SkillFile<'a> {
    /// The path by which it was reached.
    pub path: &'a Path,
    /// The name that it has if its front matter gives none, which is that of its folder.
    pub default_name: &'a str,
    /// The start of its text after the front matter.
    pub body: &'a str,
    /// The folder at which its `paths` start.
    pub base: &'a Path,
    pub origin: Origin,
    pub content: Content,
}

impl Skill {
    /// Validates a skill. The error says why it is invalid.
    pub fn new(front: &mut FrontMatter, file: SkillFile<'_>) -> Result<Self, String> {
        let name = take_name(front, &file)?;
        let mut aliases = Vec::new();
        if !name.eq_ignore_ascii_case(file.default_name) {
            front.note_unused("its folder's name", &format!("the skill is called {name}, as its front matter says"));
            aliases.push(file.origin.full_name(file.default_name));
        }
        if file.origin.plugin.is_some() {
            aliases.push(name.clone());
        }
        let mut skill = Self {
            name: file.origin.full_name(&name),
            aliases,
            description: String::new(),
            location: file.path.to_string_lossy().into_owned(),
            origin: file.origin,
            disabled: false,
            user_invocable: false,
            model_invocable: true,
            paths: None,
            claude_keys: None,
            content: file.content,
        };
        if skill.origin.follows_claude_code() {
            skill.take_claude_keys(front, file.body, file.base)?;
        } else {
            skill.take_own_keys(front)?;
        }
        if skill.description.is_empty() {
            skill.description = name;
        }
        Ok(skill)
    }

    fn take_own_keys(&mut self, front: &mut FrontMatter) -> Result<(), String> {
        self.description = text::one_line(&front.take_text("description")?.unwrap_or_default(), MAX_DESCRIPTION_CHARS);
        self.user_invocable = front.take_flag("user-invocable")? == Some(true);
        self.model_invocable = front.take_flag("disable-model-invocation")? != Some(true);
        if self.description.is_empty() && !self.user_invocable {
            return Err("its front matter needs a description".into());
        }
        for key in ["allowed-tools", "disallowed-tools", "arguments", "model", "effort", "context", "agent", "paths"] {
            front.ignore(key, "it counts only in a skill under .claude or in a plugin");
        }
        Ok(())
    }

    fn take_claude_keys(&mut self, front: &mut FrontMatter, body: &str, base: &Path) -> Result<(), String> {
        let mut keys = Keys::read(front, &self.origin)?;
        keys.describe_by(body);
        self.description.clone_from(&keys.description);
        self.user_invocable = keys.is_user_invocable;
        self.model_invocable = keys.is_model_invocable;
        self.claude_keys = Some(keys);
        let patterns = front.take_globs("paths")?;
        if !patterns.is_empty() {
            match PathGlobs::below(base, &patterns) {
                Ok(globs) => self.paths = Some(globs),
                Err(reason) => front.note_unused("paths", &reason),
            }
        }
        Ok(())
    }

    /// Returns the skill as something that a user starts by name. It is `None` for a built-in skill.
    pub fn as_invocable(&self) -> Option<Invocable> {
        let Content::Disk { file, .. } = &self.content else { return None };
        Some(Invocable {
            name: self.name.clone(),
            aliases: self.aliases.clone(),
            description: self.claude_keys.as_ref().map_or(self.description.clone(), Keys::description_with_hint),
            origin: self.origin.clone(),
            is_skill: true,
            path: self.location.clone().into(),
            file: file.clone(),
        })
    }

    /// What a model that has read the skill's `text` must know besides, since it sees the file as it is written.
    pub fn reading_notes(&self, text: &str) -> String {
        let Some(keys) = &self.claude_keys else { return String::new() };
        let mut notes = String::new();
        for (name, value) in &self.origin.variables {
            if text.contains(&format!("${{{name}}}")) {
                let _ = write!(notes, "\nWhere this skill has ${{{name}}}, write {value}");
            }
        }
        // `view` puts a `|` before each line.
        if Template::parse(&text.replace('|', " ")).shell_lines().next().is_some() {
            notes += "\nThe commands that this skill marks with ! have not been run. Run those whose output you need.";
        }
        if let Some(agent) = &keys.agent {
            let _ = write!(notes, "\nThis skill is a task for a sub-agent. Hand it to one of the type {agent}.");
        }
        notes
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

fn take_name(front: &mut FrontMatter, file: &SkillFile<'_>) -> Result<String, String> {
    let given = front.take_text("name")?;
    if file.origin.follows_claude_code() {
        // Claude Code takes any name, but only one word can be typed after a slash.
        let name = text::one_line(given.as_deref().unwrap_or(file.default_name), MAX_NAME_BYTES);
        return Ok(name.replace([' ', '/'], "-"));
    }
    let name = given.as_deref().unwrap_or(file.default_name).trim();
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if name.len() > MAX_NAME_BYTES || !name.split('-').all(is_word) {
        let name = text::one_line(name, MAX_NAME_BYTES);
        return Err(format!("its name \"{name}\" must be up to {MAX_NAME_BYTES} letters, digits and single hyphens"));
    }
    Ok(name.to_owned())
}

/// Every skill that a workspace has.
#[derive(Debug, Clone, Default)]
pub struct Skills {
    all: Arc<[Skill]>,
    /// The real paths of the plugins' folders, which may be read as a skill's folder may.
    plugin_roots: Arc<[PathBuf]>,
}

impl ReadablePaths for Skills {
    fn holds(&self, path: &Path) -> bool {
        Skills::holds(self, path)
    }
}

impl Skills {
    /// Combines `found` with the built-in skills. Among skills with one name, the strongest source wins, and then the
    /// last found. Between two of Claude Code's, though, the user's wins over the project's.
    pub fn new(found: Vec<Skill>, disabled: &[String]) -> Self {
        let mut candidates: Vec<_> = builtin::all().chain(found).collect();
        candidates.sort_by_key(|skill| skill.origin.source);
        let mut by_name: BTreeMap<String, Skill> = BTreeMap::new();
        for skill in candidates {
            let name = skill.name.to_lowercase();
            let yields_to = |earlier: &Skill| {
                earlier.origin.follows_claude_code()
                    && skill.origin.follows_claude_code()
                    && earlier.origin.source < skill.origin.source
            };
            if !by_name.get(&name).is_some_and(yields_to) {
                by_name.insert(name, skill);
            }
        }
        let mut skills: Vec<_> = by_name.into_values().collect();
        for skill in &mut skills {
            skill.disabled = disabled.iter().any(|name| name.eq_ignore_ascii_case(&skill.name));
        }
        // The project's skills come last, so that a provider's cache of the prompt up to there serves every project.
        skills.sort_by_key(|skill| skill.origin.source);
        Self { all: skills.into(), plugin_roots: Arc::default() }
    }

    #[must_use]
    pub fn with_plugin_roots(self, roots: Vec<PathBuf>) -> Self {
        Self { plugin_roots: roots.into(), ..self }
    }

    /// Returns the same skills, with those that have one of the names disabled too.
    #[must_use]
    pub fn without(&self, names: &[String]) -> Self {
        let mut skills = self.all.to_vec();
        for skill in &mut skills {
            skill.disabled |= names.iter().any(|name| name.eq_ignore_ascii_case(&skill.name));
        }
        Self { all: skills.into(), plugin_roots: self.plugin_roots.clone() }
    }

    /// Returns all skills, including disabled ones, by source and then by name.
    pub fn all(&self) -> &[Skill] {
        &self.all
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Skill> {
        self.all.iter().filter(|skill| !skill.disabled)
    }

    pub fn user_invocable(&self) -> impl Iterator<Item = &Skill> {
        self.enabled().filter(|skill| skill.user_invocable)
    }

    /// Returns the skill whose `SKILL.md` is at a resolved path.
    pub fn at(&self, path: &Path) -> Option<&Skill> {
        self.enabled().find(|skill| matches!(&skill.content, Content::Disk { file, .. } if file == path))
    }

    /// Returns the skills that wait for work on a file such as this one.
    pub fn for_file(&self, path: &Path) -> impl Iterator<Item = &Skill> {
        let listable = self.enabled().filter(|skill| skill.model_invocable);
        listable.filter(move |skill| skill.paths.as_ref().is_some_and(|paths| paths.matches(path)))
    }

    /// Whether a resolved path lies in the folder of a skill or a plugin, where reading needs no prompt.
    pub fn holds(&self, path: &Path) -> bool {
        let is_in_skill = self.enabled().any(|skill| match &skill.content {
            Content::Disk { folder, file } => path.starts_with(folder) || path == file,
            Content::Builtin(_) => false,
        });
        is_in_skill || self.plugin_roots.iter().any(|root| path.starts_with(root))
    }

    /// Returns the part of the system prompt that lists skills, starting with a newline, or nothing if there are none.
    /// A skill that would take the list over `max_bytes` is left out.
    pub(crate) fn catalogue(&self, max_bytes: usize) -> String {
        let mut entries = String::new();
        for skill in self.enabled().filter(|skill| skill.model_invocable && skill.paths.is_none()) {
            let before = entries.len();
            write_entry(&mut entries, skill);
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

/// The text that is added to a tool's result when the agent first works on a file that `skills` are for.
pub fn offer(skills: &[&Skill]) -> String {
    let mut entries = String::new();
    for skill in skills {
        write_entry(&mut entries, skill);
    }
    format!("\n\nThese skills are for files like this one:\n{entries}{GUIDANCE}")
}

fn write_entry(out: &mut String, skill: &Skill) {
    out.push_str("<skill>");
    write_element(out, "name", &skill.name);
    write_element(out, "description", &skill.description);
    write_element(out, "location", &skill.location);
    out.push_str("</skill>\n");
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
