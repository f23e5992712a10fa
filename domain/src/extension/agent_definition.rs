//! Sub-agents that users define in Markdown files, in Claude Code's format.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::failure::Failure;
use crate::model::selection::ModelSettings;
use crate::model::{ModelRef, Slot};
use crate::text;
use crate::tool::builtin;

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// Claude Code's tools, in lower case, that have no counterpart which a sub-agent may have. Naming one is no mistake.
const IGNORED_TOOLS: [&str; 8] =
    ["agent", "askuserquestion", "exitplanmode", "notebookedit", "notebookread", "skill", "task", "websearch"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FrontMatter {
    name: String,
    description: String,
    tools: Option<ToolNames>,
    disallowed_tools: Option<ToolNames>,
    model: Option<String>,
    hooks: Option<IgnoredAny>,
    permission_mode: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "tool names, in a list or with commas between them")]
enum ToolNames {
    Line(String),
    List(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentDefinition {
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// `None` for all that the parent has. A final `*` stands for any text.
    pub tools: Option<Vec<String>>,
    pub withheld: Vec<String>,
    model: String,
}

impl AgentDefinition {
    /// The error, and each of the `warnings` that leave it usable, is a clause about "it".
    pub fn new(front: FrontMatter, body: &str, warnings: &mut Vec<String>) -> Result<Self, String> {
        let name = front.name.trim().to_lowercase();
        let is_plain = |c: char| c.is_alphanumeric() || "-_.: ".contains(c);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_plain) {
            return Err(format!("it needs a name of up to {MAX_NAME_CHARS} letters, digits and hyphens"));
        }
        if front.description.trim().is_empty() {
            return Err("it needs a description, which tells the model when to use it".into());
        }
        if body.trim().is_empty() {
            return Err("it needs instructions below its front matter".into());
        }
        // Without these guards the agent could do more than its author allowed.
        if front.hooks.is_some() {
            return Err("it has hooks of its own, which Crush cannot run; move them to your config".into());
        }
        if front.permission_mode.is_some_and(|mode| mode.trim().eq_ignore_ascii_case("plan")) {
            return Err("it cannot have a mode of its own; list only tools that read in place of permissionMode".into());
        }
        let tools = front.tools.map(|names| names.ours(warnings)).filter(|names| *names != ["*"]);
        // Of a tool that is withheld in part, all is.
        let whole =
            |names: ToolNames| ToolNames::List(names.entries().map(|it| it.split('(').take(1).collect()).collect());
        Ok(Self {
            name,
            description: text::one_line(&front.description, MAX_DESCRIPTION_CHARS),
            instructions: body.trim().to_owned(),
            tools,
            withheld: front.disallowed_tools.map(|names| whole(names).ours(warnings)).unwrap_or_default(),
            model: front.model.unwrap_or_default().trim().to_owned(),
        })
    }

    /// The provider of the model that it names, unless it works with its parent's provider.
    pub fn own_provider(&self, settings: &ModelSettings) -> Option<String> {
        let parent = ModelRef::new("", "");
        let model = self.model(settings, &parent, &parent).ok()?;
        (model != parent).then_some(model.provider)
    }

    /// Claude's families are looked for at the parent's provider, so that the file works with any.
    pub fn model(&self, settings: &ModelSettings, large: &ModelRef, small: &ModelRef) -> Result<ModelRef, Failure> {
        match &*self.model.to_lowercase() {
            "" | "inherit" | "large" => Ok(large.clone()),
            "haiku" | "small" => Ok(small.clone()),
            family @ ("sonnet" | "opus") if !large.model.contains(family) => {
                let models = settings.lookup(large)?.0.models.iter();
                let in_family = models.map(|model| &model.id).find(|id| id.contains(family));
                Ok(in_family.map_or_else(|| large.clone(), |id| ModelRef::new(&large.provider, id)))
            }
            "sonnet" | "opus" => Ok(large.clone()),
            _ => settings.find(Slot::Large, &self.model),
        }
    }
}

impl ToolNames {
    fn entries(&self) -> impl Iterator<Item = &str> {
        let lines = match self {
            Self::Line(line) => std::slice::from_ref(line),
            Self::List(names) => names,
        };
        lines.iter().flat_map(|line| line.split(',')).map(str::trim).filter(|name| !name.is_empty())
    }

    fn ours(&self, warnings: &mut Vec<String>) -> Vec<String> {
        let mut ours = Vec::new();
        for typed in self.entries() {
            let name = typed.to_lowercase();
            if IGNORED_TOOLS.contains(&name.as_str()) {
                continue;
            }
            let granted: Vec<_> =
                builtin::TOOLS.iter().filter(|tool| tool.granted_by.contains(&name.as_str())).collect();
            if !granted.is_empty() {
                ours.extend(granted.iter().map(|tool| tool.name.to_owned()));
            } else if let Some(rest) = name.strip_prefix("mcp__") {
                let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
                ours.push(crate::tool::mcp::full_name(server, tool));
            } else if name == "*" || name.starts_with(builtin::MCP_PREFIX) || builtin::find(&name).is_some() {
                ours.push(name);
            } else {
                warnings.push(format!("it names {:?}, which is no tool and is left out", text::one_line(typed, 80)));
            }
        }
        ours
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(mut front: serde_json::Value) -> (AgentDefinition, Vec<String>) {
        (front["name"], front["description"]) = ("Reviewer".into(), "Reviews".into());
        let mut warnings = Vec::new();
        (AgentDefinition::new(serde_json::from_value(front).unwrap(), "Review.", &mut warnings).unwrap(), warnings)
    }

    #[test]
    fn claude_codes_tool_names_become_ours() {
        let (agent, warnings) = read(json!({"tools": "Read, GREP,WebSearch, mcp__git, mcp__db__query, Bash(git *)"}));
        assert_eq!(agent.tools.unwrap(), ["view", "grep", "mcp_git_*", "mcp_db_query"]);
        assert_eq!(warnings, ["it names \"Bash(git *)\", which is no tool and is left out"]);
        let (agent, _) = read(json!({"tools": ["*"], "disallowedTools": ["Write", "Bash(rm *)"]}));
        assert_eq!((agent.tools, &agent.withheld[..2]), (None, &["write".to_owned(), "bash".to_owned()][..]));
    }
}
