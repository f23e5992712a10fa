//! The report of `crush_info`: how Crush is set up, for a model that is asked to explain or change that.

use std::sync::Arc;

use crate::extension::hook::Hook;
use crate::extension::skill::{self, Skill, Source};
use crate::json::word;
use crate::model::ModelRef;
use crate::permission::Rule;
use crate::secret;
use crate::session::message::Message;
use crate::settings::Settings;

/// Of servers and providers it gives no address, since those may hold keys.
pub struct Info<'a> {
    pub settings: &'a Settings,
    pub large: &'a ModelRef,
    pub small: &'a ModelRef,
    pub yolo: bool,
    pub grants: &'a [Rule],
    pub tools: &'a [&'a str],
    /// A line for each server.
    pub mcp: Vec<String>,
    pub lsp: Vec<String>,
    pub warnings: &'a [String],
    pub messages: &'a [Arc<Message>],
}

impl Info<'_> {
    /// Bracketed sections of `name = value` lines. Empty ones are left out.
    pub fn report(&self) -> String {
        let Settings { paths, models, hooks, rules, attribution, .. } = self.settings;
        let env = &self.settings.own_env();
        let listed = |name: &str, rules: &[Rule]| {
            rules.iter().map(|rule| format!("{name} = {}", secret::scrub(&rule.to_string(), env))).collect()
        };
        let sections: [(&str, Vec<String>); 13] = [
            ("config_files", paths.config_files.iter().map(|path| path.display().to_string()).collect()),
            (
                "config",
                vec![
                    format!("workspace = {}", self.settings.cwd.display()),
                    format!("data_directory = {}", self.settings.data_dir.display()),
                ],
            ),
            ("warnings", self.warnings.to_vec()),
            ("model", vec![format!("large = {}", self.large), format!("small = {}", self.small)]),
            (
                "providers",
                models
                    .providers
                    .iter()
                    .map(|p| format!("{} = {}, {} model(s)", p.id, word(p.kind), p.models.len()))
                    .collect(),
            ),
            ("lsp", self.lsp.clone()),
            ("mcp", self.mcp.clone()),
            ("skills", self.skills()),
            ("hooks", hooks.iter().map(|hook| self.hook(hook)).collect()),
            (
                "permissions",
                [
                    vec![format!("yolo = {}", self.yolo)],
                    listed("allow", &rules.allow),
                    listed("allow_this_session", self.grants),
                    listed("ask", &rules.ask),
                    listed("deny", &rules.deny),
                ]
                .concat(),
            ),
            ("tools", vec![self.tools.join(", ")]),
            ("options", self.options()),
            (
                "attribution",
                vec![
                    format!("trailer_style = {}", word(attribution.trailer_style)),
                    format!("generated_with = {}", attribution.generated_with),
                ],
            ),
        ];
        let filled = sections.iter().filter(|(_, lines)| !lines.is_empty());
        filled.map(|(name, lines)| format!("[{name}]\n{}", lines.join("\n"))).collect::<Vec<_>>().join("\n\n")
    }

    fn skills(&self) -> Vec<String> {
        let (skills, loaded) = (&self.settings.skills, skill::loaded(self.messages));
        let is_loaded = |skill: &&Skill| loaded.iter().any(|loaded| loaded.name == skill.name);
        let describe = |skill: &Skill| {
            let state = if skill.disabled {
                "disabled"
            } else if is_loaded(&skill) {
                "loaded"
            } else {
                "unloaded"
            };
            format!("{} = {}, {state}", skill.name, if skill.source == Source::Builtin { "builtin" } else { "user" })
        };
        let count = format!(
            "loaded_this_session = {}/{}",
            skills.enabled().filter(is_loaded).count(),
            skills.enabled().count()
        );
        std::iter::once(count).chain(skills.all().iter().map(describe)).collect()
    }

    fn hook(&self, hook: &Hook) -> String {
        let matcher = Some(hook.matcher.as_str())
            .filter(|matcher| !matcher.is_empty())
            .map(|matcher| format!(" (matcher: {matcher})"));
        let timeout = hook
            .timeout
            .map(|limit| limit.as_secs())
            .filter(|&seconds| seconds != 30)
            .map(|seconds| format!(" (timeout: {seconds}s)"));
        let command = secret::scrub(&hook.command, &self.settings.own_env());
        format!("{}{} = {command}{}", hook.event, matcher.unwrap_or_default(), timeout.unwrap_or_default())
    }

    fn options(&self) -> Vec<String> {
        let Settings { auto_summarize, debug, idle_timeout, initialize_as, metrics_endpoint, storage, .. } =
            self.settings;
        vec![
            format!("auto_summarize = {auto_summarize}"),
            format!("debug = {debug}"),
            format!("idle_timeout = {}s", idle_timeout.as_secs()),
            format!("initialize_as = {initialize_as}"),
            format!("metrics = {}", metrics_endpoint.is_some()),
            format!("storage = {}", storage.name()),
        ]
    }
}
