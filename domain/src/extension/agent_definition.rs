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

/// Claude Code's tools, in lower case, for which a sub-agent has no counterpart here. Naming one causes no warning.
const IGNORED_TOOLS: [&str; 7] =
    ["agent", "askuserquestion", "exitplanmode", "notebookedit", "notebookread", "skill", "task"];

/// The keys at the top of an agent's file.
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

/// A sub-agent that the user has defined.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentDefinition {
    pub name: String,
    /// Tells the main agent when to use this one.
    pub description: String,
    pub instructions: String,
    /// The tools that the agent may use, or `None` for all that its parent has. A final `*` stands for any text.
    pub tools: Option<Vec<String>>,
    /// The tools that the agent may not use, even if `tools` names them.
    pub withheld: Vec<String>,
    /// The model as the file names it; see [`Self::model`].
    model: String,
}

impl AgentDefinition {
    /// Validates the parts of an agent's file. Problems that leave it usable are added to `warnings`. Those and the
    /// error are clauses that call the file "it", for the caller to put after its name.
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
        // Ignoring these keys would let the agent do more than its author allowed.
        if front.hooks.is_some() {
            return Err("it has hooks of its own, which Crush cannot run; move them to your config".into());
        }
        if front.permission_mode.is_some_and(|mode| mode.trim().eq_ignore_ascii_case("plan")) {
            return Err("it cannot have a mode of its own; list only tools that read in place of permissionMode".into());
        }
        let tools = front.tools.map(|names| translate_tools(names.entries(), warnings)).filter(|names| *names != ["*"]);
        // A pattern such as `Bash(rm *)` cannot be enforced here, so the whole tool is withheld.
        let disallowed = front.disallowed_tools.iter().flat_map(ToolNames::entries);
        let withheld = translate_tools(disallowed.map(without_pattern).filter(|name| !name.is_empty()), warnings);
        Ok(Self {
            name,
            description: text::one_line(&front.description, MAX_DESCRIPTION_CHARS),
            instructions: body.trim().to_owned(),
            tools,
            withheld,
            model: front.model.unwrap_or_default().trim().to_owned(),
        })
    }

    /// Returns the provider of the model that the agent names, or `None` if it uses its parent's provider.
    pub fn own_provider(&self, settings: &ModelSettings) -> Option<String> {
        let parent = ModelRef::new("", "");
        let model = self.model(settings, &parent, &parent).ok()?;
        if model == parent { None } else { Some(model.provider) }
    }

    /// Returns the model that the agent runs on, given its parent's `large` and `small` models. The names `sonnet` and
    /// `opus` are looked for at the parent's provider, so that the file works with any provider.
    pub fn model(&self, settings: &ModelSettings, large: &ModelRef, small: &ModelRef) -> Result<ModelRef, Failure> {
        match &*self.model.to_lowercase() {
            "" | "inherit" | "large" => Ok(large.clone()),
            "haiku" | "small" => Ok(small.clone()),
            family @ ("sonnet" | "opus") if !large.model.contains(family) => {
                let (provider, _) = settings.lookup(large)?;
                let models = provider.models.iter();
                let in_family = models.map(|model| &model.id).find(|id| id.contains(family));
                Ok(in_family.map_or_else(|| large.clone(), |id| ModelRef::new(&large.provider, id)))
            }
            "sonnet" | "opus" => Ok(large.clone()),
            _ => settings.find(Slot::Large, &self.model),
        }
    }
}

impl ToolNames {
    /// Returns the names one by one. The entries of a list may hold commas too.
    fn entries(&self) -> impl Iterator<Item = &str> {
        let lines = match self {
            Self::Line(line) => std::slice::from_ref(line),
            Self::List(names) => names,
        };
        lines.iter().flat_map(|line| line.split(',')).map(str::trim).filter(|name| !name.is_empty())
    }
}

/// Turns an entry such as `Bash(rm *)` into its tool's name.
fn without_pattern(entry: &str) -> &str {
    entry.split_once('(').map_or(entry, |(tool, _)| tool.trim())
}

/// Translates the entries of a tool list into our tools' names, and warns of those that name no tool.
fn translate_tools<'a>(entries: impl Iterator<Item = &'a str>, warnings: &mut Vec<String>) -> Vec<String> {
    let mut tools = Vec::new();
    for entry in entries {
        let name = entry.to_lowercase();
        if IGNORED_TOOLS.contains(&name.as_str()) {
            continue;
        }
        let granted: Vec<_> = builtin::TOOLS.iter().filter(|tool| tool.granted_by.contains(&name.as_str())).collect();
        if !granted.is_empty() {
            tools.extend(granted.iter().map(|tool| tool.name.to_owned()));
        } else if let Some(rest) = name.strip_prefix("mcp__") {
            let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
            tools.push(crate::tool::mcp::full_name(server, tool));
        } else if name == "*" || name.starts_with(builtin::MCP_PREFIX) || builtin::find(&name).is_some() {
            tools.push(name);
        } else {
            warnings.push(format!("it names {:?}, which is no tool and is left out", text::one_line(entry, 80)));
        }
    }
    tools
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(mut front: serde_json::Value) -> (AgentDefinition, Vec<String>) {
        front["name"] = "Reviewer".into();
        front["description"] = "Reviews".into();
        let mut warnings = Vec::new();
        let agent = AgentDefinition::new(serde_json::from_value(front).unwrap(), "Review.", &mut warnings).unwrap();
        (agent, warnings)
    }

    #[test]
    fn claude_codes_tool_names_become_ours() {
        let (agent, warnings) = read(json!({"tools": "Read, GREP,WebSearch, mcp__git, mcp__db__query, Bash(git *)"}));
        assert_eq!(agent.tools.unwrap(), ["view", "grep", "web_search", "mcp_git_*", "mcp_db_query"]);
        assert_eq!(warnings, ["it names \"Bash(git *)\", which is no tool and is left out"]);
        let (agent, _) = read(json!({"tools": ["*"], "disallowedTools": ["Write", "Bash(rm *)"]}));
        assert_eq!(agent.tools, None);
        assert_eq!(agent.withheld[..2], ["write", "bash"]);
    }
}
