//! Hooks are the user's own commands and requests, run at set moments. This module decides which of them run, what they are told
//! ([`HookInput`]) and what their answers mean ([`HookOutput`]). Hooks written for Claude Code work too.

mod attachment;
mod claude_tools;
mod event;
mod input;
mod invocation;
mod kind;
mod matcher;
mod output;
pub mod script;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::event::HookEvent;
pub use self::input::{CallStage, HookCall, HookInput};
pub use self::invocation::{HookInvocation, HookOrigin, HookSettings, HookSubagent};
pub use self::kind::{HookEndpoint, HookKind, HttpHook, PromptHook};
pub use self::matcher::Matcher;
pub use self::output::{Exit, HookOutput, HookResults};
pub use self::transcript::Transcript;
pub use crate::permission::HookDecision;
use crate::permission::Rule;
use crate::text;

/// A hook that is known by its prompt is shown with this much of it.
const MAX_PROMPT_LABEL_BYTES: usize = 80;

/// One configured hook.
#[derive(Debug, Clone)]
pub struct Hook {
    pub event: HookEvent,
    /// A name to show in place of the command. It may be empty.
    pub name: String,
    /// What the user is shown while the hook is slow. It may be empty.
    pub status_message: String,
    pub kind: HookKind,
    /// The command, which is empty for a hook of another kind.
    pub command: String,
    /// If there are arguments, `command` names a program and is not shell text.
    pub args: Option<Vec<String>>,
    /// The hook's own variables, whose values are literal.
    pub env: BTreeMap<String, String>,
    /// Whether work goes on while the hook runs, so that it cannot refuse anything.
    pub is_async: bool,
    pub matcher: Matcher,
    /// The hook runs only for calls that fit this rule.
    pub condition: Option<Rule>,
    pub timeout: Option<Duration>,
    /// Whether a hook that fails or times out counts as a denial.
    pub blocks_on_failure: bool,
    /// The folder in which the hook runs, if not the workspace.
    pub dir: Option<PathBuf>,
    /// The folder of the hook's config file, if it does not run there. Its scripts are looked for there too.
    pub config_dir: Option<PathBuf>,
    /// Whether a project's config defines the hook, so that its scripts need trust.
    pub is_from_project: bool,
    /// Whether the hook is written in Claude Code's form, and so expects its names, its paths and its time limits.
    pub is_for_claude_code: bool,
}

impl Hook {
    /// Creates a hook that runs every time `event` happens.
    pub fn new(event: HookEvent, command: impl Into<String>) -> Self {
        Self {
            event,
            name: String::new(),
            status_message: String::new(),
            kind: HookKind::Command,
            command: command.into(),
            args: None,
            env: BTreeMap::new(),
            is_async: false,
            matcher: Matcher::default(),
            condition: None,
            timeout: None,
            blocks_on_failure: false,
            dir: None,
            config_dir: None,
            is_from_project: false,
            is_for_claude_code: false,
        }
    }

    pub fn working_dir<'a>(&'a self, workspace: &'a Path) -> &'a Path {
        self.dir.as_deref().unwrap_or(workspace)
    }

    /// Returns the line for the shell to run. With `args`, every word is quoted so that the shell passes it on
    /// unchanged.
    pub fn shell_text(&self, workspace: &Path) -> String {
        let Some(args) = &self.args else { return self.command.clone() };
        let project = self.working_dir(workspace).to_string_lossy();
        let value_of = |name: &str, has_braces: bool| match name {
            _ if !has_braces => None,
            _ if script::PROJECT_VARIABLES.contains(&name) => Some(project.to_string()),
            _ => self.env.get(name).cloned(),
        };
        let words = std::iter::once(&self.command).chain(args);
        words.map(|word| script::quote(&kind::replace_variables(word, value_of))).collect::<Vec<_>>().join(" ")
    }

    /// Whether the two hooks are duplicates, of which only the first runs.
    fn runs_the_same_as(&self, other: &Self) -> bool {
        self.command == other.command
            && self.args == other.args
            && self.kind == other.kind
            && self.env == other.env
            && self.is_async == other.is_async
            && self.dir == other.dir
            && self.blocks_on_failure == other.blocks_on_failure
    }

    /// Returns the name to show for the hook.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { self.action() } else { &self.name }
    }

    /// Returns the hook's command, the host that it posts to, or the start of its prompt.
    pub fn action(&self) -> &str {
        match &self.kind {
            HookKind::Command => &self.command,
            HookKind::Http(http) => http.host(),
            HookKind::Prompt(prompt) => text::head(&prompt.prompt, MAX_PROMPT_LABEL_BYTES),
        }
    }

    /// Returns how long the hook may run. The default is short at the end of a session, since the user is waiting to
    /// leave.
    pub fn time_limit(&self) -> Duration {
        let default_seconds = match self.event {
            HookEvent::SessionEnd => 3,
            HookEvent::UserPromptSubmit => 30,
            _ if matches!(self.kind, HookKind::Prompt(_)) => 30,
            // A guard that was written with ten minutes in mind would be passed over if it were stopped sooner.
            _ if self.is_for_claude_code => 600,
            _ => 30,
        };
        self.timeout.unwrap_or(Duration::from_secs(default_seconds))
    }
}
