//! The report of `crush_info`: how Crush is set up, for a model that is asked to explain or change that.

use std::sync::Arc;

use crate::environment::Environment;
use crate::extension::hook::Hook;
use crate::extension::skill::{self, Skill, Source};
use crate::json::word;
use crate::model::ModelRef;
use crate::model::provider::Provider;
use crate::permission::Rule;
use crate::secret;
use crate::session::message::Message;
use crate::settings::Settings;

/// A hook's timeout is reported only if it differs from this default.
const DEFAULT_HOOK_SECONDS: u64 = 30;

/// Everything that the report covers. It gives no address of a server or a provider, because those may hold keys.
pub struct Info<'a> {
    pub settings: &'a Settings,
    pub large: &'a ModelRef,
    pub small: &'a ModelRef,
    pub yolo: bool,
    /// What the user has allowed for this session.
    pub grants: &'a [Rule],
    pub tools: &'a [&'a str],
    /// One line for each MCP server.
    pub mcp: Vec<String>,
    /// One line for each language server.
    pub lsp: Vec<String>,
    pub warnings: &'a [String],
    /// The session's messages, which show what skills have been loaded.
    pub messages: &'a [Arc<Message>],
}

impl Info<'_> {
    /// The report, as sections of `name = value` lines under headings in brackets. Empty sections are left out.
    pub fn report(&self) -> String {
        let settings = self.settings;
        let env = settings.own_env();
        let sections = [
            ("config_files", settings.paths.config_files.iter().map(|path| path.display().to_string()).collect()),
            ("config", self.folders()),
            ("warnings", self.warnings.to_vec()),
            ("model", vec![format!("large = {}", self.large), format!("small = {}", self.small)]),
            ("providers", settings.models.providers.iter().map(provider_line).collect()),
            ("lsp", self.lsp.clone()),
            ("mcp", self.mcp.clone()),
            ("skills", self.skills()),
            ("hooks", settings.hooks.iter().map(|hook| hook_line(hook, &env)).collect()),
            ("permissions", self.permissions(&env)),
            ("tools", vec![self.tools.join(", ")]),
            ("options", self.options()),
            ("attribution", self.attribution()),
        ];
        let mut texts = Vec::new();
        for (name, lines) in sections {
            if !lines.is_empty() {
                texts.push(format!("[{name}]\n{}", lines.join("\n")));
            }
        }
        texts.join("\n\n")
    }

    fn folders(&self) -> Vec<String> {
        vec![
            format!("workspace = {}", self.settings.cwd.display()),
            format!("data_directory = {}", self.settings.data_dir.display()),
        ]
    }

    fn skills(&self) -> Vec<String> {
        let skills = &self.settings.skills;
        let loaded = skill::loaded(self.messages);
        let is_loaded = |skill: &Skill| loaded.iter().any(|loaded| loaded.name == skill.name);
        let loaded_count = skills.enabled().filter(|skill| is_loaded(skill)).count();
        let mut lines = vec![format!("loaded_this_session = {loaded_count}/{}", skills.enabled().count())];
        for skill in skills.all() {
            let source = if skill.origin.source == Source::Builtin { "builtin" } else { "user" };
            let state = if skill.disabled {
                "disabled"
            } else if is_loaded(skill) {
                "loaded"
            } else {
                "unloaded"
            };
            lines.push(format!("{} = {source}, {state}", skill.name));
        }
        lines
    }

    fn permissions(&self, env: &Environment) -> Vec<String> {
        let rules = &self.settings.rules;
        let lists: [(&str, &[Rule]); 4] =
            [("allow", &rules.allow), ("allow_this_session", self.grants), ("ask", &rules.ask), ("deny", &rules.deny)];
        let mut lines = vec![format!("yolo = {}", self.yolo)];
        for (name, list) in lists {
            for rule in list {
                lines.push(format!("{name} = {}", secret::scrub(&rule.to_string(), env)));
            }
        }
        lines
    }

    fn options(&self) -> Vec<String> {
        let settings = self.settings;
        vec![
            format!("auto_summarize = {}", settings.auto_summarize),
            format!("debug = {}", settings.debug),
            format!("idle_timeout = {}s", settings.idle_timeout.as_secs()),
            format!("initialize_as = {}", settings.initialize_as),
            format!("metrics = {}", settings.metrics_endpoint.is_some()),
            format!("storage = {}", settings.storage.name()),
        ]
    }

    fn attribution(&self) -> Vec<String> {
        let attribution = self.settings.attribution;
        vec![
            format!("trailer_style = {}", word(attribution.trailer_style)),
            format!("generated_with = {}", attribution.generated_with),
        ]
    }
}

fn provider_line(provider: &Provider) -> String {
    format!("{} = {}, {} model(s)", provider.id, word(provider.kind), provider.models.len())
}

fn hook_line(hook: &Hook, env: &Environment) -> String {
    let mut line = hook.event.to_string();
    let matcher = hook.matcher.as_str();
    if !matcher.is_empty() {
        line += &format!(" (matcher: {matcher})");
    }
    line += &format!(" = {}", secret::scrub(hook.action(), env));
    if let Some(timeout) = hook.timeout
        && (hook.is_for_claude_code || timeout.as_secs() != DEFAULT_HOOK_SECONDS)
    {
        line += &format!(" (timeout: {}s)", timeout.as_secs());
    }
    line
}
