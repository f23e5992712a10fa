//! Commands and skills that follow Claude Code's conventions. Both have the same [`Keys`] and the same kind of body,
//! a [`Template`].

mod quoting;
mod template;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::template::{Piece, Template, Values};
use super::front_matter::FrontMatter;
use super::model_choice::ModelChoice;
use super::origin::Origin;
use super::subagent;
use crate::permission::{Rule, ShellLine, claude_allow};
use crate::session::message::{Attachment, AttachmentContent};
use crate::text;

const MAX_DESCRIPTION_CHARS: usize = 1536;
const MAX_HINT_CHARS: usize = 100;
/// These programs exit with status 1 when they find nothing, or find a difference.
const SEARCHES: [&str; 8] = ["grep", "egrep", "fgrep", "rg", "find", "diff", "test", "["];

/// A command or a skill, as it is read when the user invokes it.
#[derive(Debug, Clone)]
pub struct ClaudeCommand {
    pub keys: Keys,
    pub template: Template,
    /// Whether it may run its shell lines, allow tools and choose a provider. A project's file needs trust for those.
    pub is_trusted: bool,
}

/// The front matter of a command or a skill.
#[derive(Debug, Clone, Default)]
pub struct Keys {
    /// It is empty if the file gives none.
    pub description: String,
    pub argument_hint: String,
    pub is_user_invocable: bool,
    pub is_model_invocable: bool,
    /// The names of the arguments, by position.
    pub argument_names: Vec<String>,
    /// What may be done without asking, until the next prompt.
    pub allowed: Vec<Rule>,
    /// What may not be done, until the next prompt.
    pub denied: Vec<Rule>,
    /// The entries of `disallowed-tools`, as they are written.
    pub disallowed_tools: Vec<String>,
    pub model: ModelChoice,
    /// The sub-agent that gets the body as its task, if the file has `context: fork`.
    pub agent: Option<String>,
}

impl Keys {
    /// Takes the keys that commands and skills share. It fails if a restriction among them cannot be honoured.
    pub fn read(front: &mut FrontMatter, origin: &Origin) -> Result<Self, String> {
        check_hooks(front)?;
        let purpose = [front.take_text("description")?, front.take_text("when_to_use")?];
        let disallowed_tools = take_rules(front, "disallowed-tools", origin)?;
        Ok(Self {
            description: text::one_line(&purpose.map(Option::unwrap_or_default).join(" "), MAX_DESCRIPTION_CHARS),
            argument_hint: text::one_line(&front.take_text("argument-hint")?.unwrap_or_default(), MAX_HINT_CHARS),
            is_user_invocable: front.take_flag("user-invocable")? != Some(false),
            is_model_invocable: front.take_flag("disable-model-invocation")? != Some(true),
            argument_names: front.take_words("arguments")?.unwrap_or_default(),
            allowed: take_allowed(front, origin)?,
            denied: parse_denied(&disallowed_tools, front)?,
            disallowed_tools,
            model: ModelChoice::read(front)?,
            agent: take_agent(front)?,
        })
    }

    /// Takes the first line of the body for the description, if the file gives none.
    pub fn describe_by(&mut self, body: &str) {
        if self.description.is_empty() {
            let first_line = body.trim_start().lines().next().unwrap_or_default();
            self.description = text::one_line(first_line.trim_start_matches('#'), MAX_HINT_CHARS);
        }
    }

    /// The description for a user, with the hint at the arguments before it.
    pub fn description_with_hint(&self) -> String {
        format!("{} {}", self.argument_hint, self.description).trim().to_owned()
    }
}

impl ClaudeCommand {
    /// Names what the file does that needs trust if it is a project's.
    pub fn risks(&self) -> Vec<String> {
        let mut risks = Vec::new();
        if !self.keys.allowed.is_empty() {
            risks.push("allowed-tools".to_owned());
        }
        if self.keys.model.name.contains('/') {
            risks.push("a model's provider".to_owned());
        }
        if self.template.shell_lines().next().is_some() {
            risks.push("shell lines to run".to_owned());
        }
        risks
    }
}

/// Wraps the finished body of the command `name` for the model.
pub fn instructions(name: &str, body: &str) -> Attachment {
    let text = format!("The instructions of /{name}, which the user has invoked:\n\n{body}");
    let content = AttachmentContent::Text { mime_type: "text/markdown".into(), text };
    Attachment { path: Attachment::COMMAND.into(), content }
}

/// Whether a shell line that has exited with `status` has done its job.
pub fn has_succeeded(line: &ShellLine, status: i64) -> bool {
    let words = line.commands.last().map(|command| command.words.as_slice()).unwrap_or_default();
    let is_search = match words {
        [git, subcommand, ..] if git.literal() == Some("git") => matches!(subcommand.literal(), Some("grep" | "diff")),
        [program, ..] => program.literal().is_some_and(|program| SEARCHES.contains(&program)),
        [] => false,
    };
    status == 0 || (status == 1 && is_search)
}

/// A file's own hooks are not run. One that could stop a call is a guard, so the file is not used without it.
fn check_hooks(front: &mut FrontMatter) -> Result<(), String> {
    let Some(hooks) = front.take("hooks")?.as_ref().map(Value::to_string) else { return Ok(()) };
    let hooks = hooks.to_lowercase();
    if hooks.contains("pretooluse") || hooks.contains("permissionrequest") {
        return Err("it has hooks that guard tool calls, which Crush cannot run; move them to your config".into());
    }
    front.note_unused("hooks", "Crush runs only the hooks of a config or a plugin; move them there");
    Ok(())
}

/// Takes a list of Claude Code's rules, and replaces the placeholders in them.
fn take_rules(front: &mut FrontMatter, key: &str, origin: &Origin) -> Result<Vec<String>, String> {
    let mut rules = Vec::new();
    for written in front.take_words(key)?.unwrap_or_default() {
        let mut rule = origin.substitute(&written);
        // A placeholder stands for an absolute path, which a rule on paths writes with two slashes.
        if written.contains("(${") && !written.to_lowercase().starts_with("bash") {
            rule = rule.replacen("(/", "(//", 1);
        }
        rules.push(rule);
    }
    Ok(rules)
}

fn take_allowed(front: &mut FrontMatter, origin: &Origin) -> Result<Vec<Rule>, String> {
    let mut allowed = Vec::new();
    for entry in take_rules(front, "allowed-tools", origin)? {
        match claude_allow::translate(&entry, None) {
            Ok(rules) => allowed.extend(rules.iter().filter_map(|rule| Rule::parse(rule).ok())),
            Err(reason) => front.note_unused(&format!("{entry} in allowed-tools"), &reason),
        }
    }
    Ok(allowed)
}

fn parse_denied(entries: &[String], front: &mut FrontMatter) -> Result<Vec<Rule>, String> {
    for entry in entries.iter().filter(|entry| claude_allow::names_missing_tool(entry)) {
        front.note_unused(&format!("{entry} in disallowed-tools"), "Crush has no such tool");
    }
    Rule::parse_claude_list(entries).map_err(|failure| format!("its disallowed-tools has an {}", failure.message))
}

fn take_agent(front: &mut FrontMatter) -> Result<Option<String>, String> {
    let context = front.take_text("context")?.unwrap_or_default().to_lowercase();
    if context == "fork" {
        return Ok(Some(front.take_text("agent")?.map_or(subagent::GENERAL.to_owned(), |name| name.to_lowercase())));
    }
    if !["", "inline"].contains(&context.as_str()) {
        front.note_unused("context", "it must be fork or inline");
    }
    front.ignore("agent", "it needs context: fork");
    Ok(None)
}
