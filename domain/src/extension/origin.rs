//! Where a skill, a command or a sub-agent comes from, which decides how its file is read.

use super::skill::Source;

/// Whose conventions a file follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Crush,
    /// The file is under `.claude/` or in a plugin.
    ClaudeCode,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub source: Source,
    pub convention: Convention,
    /// The name of the plugin that brings the file.
    pub plugin: Option<String>,
    /// The placeholders that the file may hold, such as `CLAUDE_PLUGIN_ROOT`, with their values.
    pub variables: Vec<(String, String)>,
}

impl Origin {
    /// The origin of a file that follows Crush's own conventions.
    pub fn crush(source: Source) -> Self {
        Self { source, convention: Convention::Crush, plugin: None, variables: Vec::new() }
    }

    pub fn follows_claude_code(&self) -> bool {
        self.convention == Convention::ClaudeCode
    }

    /// Puts the plugin's name, if there is one, before `name`.
    pub fn full_name(&self, name: &str) -> String {
        match &self.plugin {
            Some(plugin) => format!("{plugin}:{name}"),
            None => name.to_owned(),
        }
    }

    /// Replaces each `${NAME}` that is among the variables. A value is never searched for placeholders.
    pub fn substitute(&self, text: &str) -> String {
        let mut replaced = String::new();
        let mut copied = 0;
        for (dollar, _) in text.match_indices("${") {
            if dollar >= copied
                && let Some((length, value)) = variable_at(&text[dollar..], &self.variables)
            {
                replaced.extend([&text[copied..dollar], value]);
                copied = dollar + length;
            }
        }
        replaced + &text[copied..]
    }
}

/// If `text` starts with the placeholder of one of `variables`, returns the placeholder's length and its value.
pub(super) fn variable_at<'a>(text: &str, variables: &'a [(String, String)]) -> Option<(usize, &'a str)> {
    let rest = text.strip_prefix("${")?;
    let is_named = |name: &str| rest.strip_prefix(name).is_some_and(|after| after.starts_with('}'));
    let (name, value) = variables.iter().find(|(name, _)| is_named(name))?;
    Some((name.len() + "${}".len(), value))
}
