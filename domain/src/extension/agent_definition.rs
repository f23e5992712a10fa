//! Sub-agents that users define in Markdown files, in Claude Code's format.

use super::front_matter::FrontMatter;
use super::model_choice::ModelChoice;
use super::origin::Origin;
use super::skill::Skill;
use crate::text;
use crate::tool::builtin;

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// Claude Code's tools, in lower case, for which a sub-agent has no counterpart here. Naming one causes no warning.
const IGNORED_TOOLS: [&str; 7] =
    ["agent", "askuserquestion", "exitplanmode", "notebookedit", "notebookread", "skill", "task"];

/// What a sub-agent does about a call that needs approval or changes something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permissions {
    AsParent,
    /// It works in plan mode, and so only reads.
    Plan,
    /// A call that would need approval is refused.
    NeverAsk,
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
    pub model: ModelChoice,
    /// How many replies it may give.
    pub max_turns: Option<usize>,
    /// The names of the skills whose text is to be added to its instructions.
    pub skills: Vec<String>,
    /// Whether it does without the context files.
    pub omits_context_files: bool,
    pub permissions: Permissions,
    /// Whether it always works in a worktree of its own.
    pub is_isolated: bool,
    /// Whether it always works in the background.
    pub is_background: bool,
}

impl AgentDefinition {
    /// Validates the parts of an agent's file. Problems that leave it usable are added to `warnings`. Those and the
    /// error are clauses that call the file "it", for the caller to put after its name.
    pub fn new(
        front: &mut FrontMatter,
        body: &str,
        origin: &Origin,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let name = front.take_text("name")?.unwrap_or_default().to_lowercase();
        let is_plain = |c: char| c.is_alphanumeric() || "-_.: ".contains(c);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_plain) {
            return Err(format!("it needs a name of up to {MAX_NAME_CHARS} letters, digits and hyphens"));
        }
        let description = front.take_text("description")?;
        let description = description.ok_or("it needs a description, which tells the model when to use it")?;
        if body.trim().is_empty() {
            return Err("it needs instructions below its front matter".into());
        }
        if origin.plugin.is_some() {
            for key in ["permissionMode", "mcpServers", "hooks"] {
                front.ignore(key, "a plugin's agent cannot have it, as in Claude Code");
            }
        }
        front.ignore("mcpServers", "an agent has its parent's servers; move them to your config");
        check_guards(front)?;

        let tools = front.take_words("tools")?.map(|names| translate_tools(names.iter().map(String::as_str), warnings));
        let disallowed = front.take_words("disallowedTools")?.unwrap_or_default();
        Ok(Self {
            name: origin.full_name(&name).to_lowercase(),
            description: text::one_line(&description, MAX_DESCRIPTION_CHARS),
            instructions: origin.substitute(body.trim()),
            tools: tools.filter(|names| *names != ["*"]),
            withheld: withheld_tools(&disallowed, warnings),
            model: ModelChoice::read(front)?,
            max_turns: take_max_turns(front)?,
            skills: front.take_words("skills")?.unwrap_or_default(),
            omits_context_files: front.take_flag("omitClaudeMd")? == Some(true),
            permissions: take_permissions(front)?,
            is_isolated: take_isolation(front)?,
            is_background: front.take_flag("background")? == Some(true),
        })
    }

    /// Adds a skill, whose text is `body`, to the instructions. The tools that the skill disallows are withheld.
    pub fn preload(&mut self, skill: &Skill, body: &str) {
        let body = skill.origin.substitute(body.trim());
        self.instructions += &format!("\n\nFollow the skill {}, from {}:\n\n{body}", skill.name, skill.location);
        if let Some(keys) = &skill.claude_keys {
            self.withheld.extend(withheld_tools(&keys.disallowed_tools, &mut Vec::new()));
        }
    }
}

/// Fails for a key that Crush cannot honour, if ignoring it would let the agent do more than its author allowed.
fn check_guards(front: &mut FrontMatter) -> Result<(), String> {
    if front.take("hooks")?.is_some() {
        return Err("it has hooks of its own, which Crush cannot run; move them to your config".into());
    }
    Ok(())
}

fn take_isolation(front: &mut FrontMatter) -> Result<bool, String> {
    match front.take_text("isolation")? {
        None => Ok(false),
        Some(kind) if kind.eq_ignore_ascii_case("worktree") => Ok(true),
        Some(_) => Err("its isolation is unknown; write worktree, or remove the key".into()),
    }
}

fn take_max_turns(front: &mut FrontMatter) -> Result<Option<usize>, String> {
    let Some(text) = front.take_text("maxTurns")? else { return Ok(None) };
    match text.parse() {
        Ok(turns) if turns > 0 => Ok(Some(turns)),
        _ => Err("its maxTurns must be a whole number above 0".into()),
    }
}

fn take_permissions(front: &mut FrontMatter) -> Result<Permissions, String> {
    match front.take_text("permissionMode")?.unwrap_or_default().to_lowercase().as_str() {
        "" | "default" | "manual" => Ok(Permissions::AsParent),
        "plan" => Ok(Permissions::Plan),
        "dontask" => Ok(Permissions::NeverAsk),
        "acceptedits" | "auto" | "bypasspermissions" => {
            front.note_unused("permissionMode", "an agent never has more rights than its parent");
            Ok(Permissions::AsParent)
        }
        _ => Err("its permissionMode is unknown; write default, plan or dontAsk".into()),
    }
}

/// A pattern such as `Bash(rm *)` cannot be enforced here, so the whole tool is withheld.
fn withheld_tools(disallowed: &[String], warnings: &mut Vec<String>) -> Vec<String> {
    translate_tools(disallowed.iter().map(|entry| without_pattern(entry)).filter(|name| !name.is_empty()), warnings)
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
        let origin = Origin::crush(crate::extension::skill::Source::User);
        let agent = AgentDefinition::new(&mut FrontMatter::of(front), "Review.", &origin, &mut warnings).unwrap();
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
