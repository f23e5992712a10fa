//! Every flag and option of the builtins, with the key of `crush.json` that it sets.

use Form::*;

pub(super) const BUILTINS: [&str; 7] = ["provider", "model", "mcp", "lsp", "hook", "permissions", "option"];

/// How a value is written, and what is done with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    /// Text in which `$VAR` and `$(command)` are expanded when it is used.
    Template,
    /// One of a few words, in any case.
    Choice,
    Integer,
    Number,
    /// A number from 0 to 1.
    Fraction,
    /// Text such as `10s`, or nanoseconds.
    Duration,
    Boolean,
    /// A boolean that is true when its value is left out.
    Switch,
    /// A switch whose key says the opposite.
    Negated,
    /// One more item of a list.
    Item,
    /// One more template of a command's arguments.
    Argument,
    /// A name and a template.
    Pair,
    /// A JSON object, whose keys are set one by one.
    Members,
    Json,
}

/// The name as it is typed, the key with dots, and the form.
pub(super) type Flag = (&'static str, &'static str, Form);

pub(super) const PROVIDER: &[Flag] = &[
    ("--api-key", "api_key", Template),
    ("--aws-auth-refresh", "aws_auth_refresh", Text),
    ("--base-url", "base_url", Template),
    ("--disable", "disable", Boolean),
    ("--discover-models", "discover_models", Boolean),
    ("--extra-body", "extra_body", Members),
    ("--extra-header", "extra_headers", Pair),
    ("--flat-rate", "flat_rate", Boolean),
    ("--name", "name", Text),
    ("--provider-options", "provider_options", Members),
    ("--system-prompt-prefix", "system_prompt_prefix", Text),
    ("--type", "type", Choice),
];

pub(super) const MODEL: &[Flag] = &[
    ("--can-reason", "can_reason", Boolean),
    ("--context-window", "context_window", Integer),
    ("--default-max-tokens", "default_max_tokens", Integer),
    ("--frequency-penalty", "options.frequency_penalty", Number),
    ("--name", "name", Text),
    ("--presence-penalty", "options.presence_penalty", Number),
    // Despite its name, billing reads this key as the price of writing to the cache.
    ("--price-cache-create", "cost_per_1m_in_cached", Number),
    ("--price-cache-hit", "cost_per_1m_out_cached", Number),
    ("--price-input", "cost_per_1m_in", Number),
    ("--price-output", "cost_per_1m_out", Number),
    ("--provider-options", "options.provider_options", Members),
    ("--reasoning-effort", "default_reasoning_effort", Text),
    ("--reasoning-levels", "reasoning_levels", Item),
    ("--supports-images", "supports_attachments", Boolean),
    ("--temperature", "options.temperature", Number),
    ("--top-k", "options.top_k", Integer),
    ("--top-p", "options.top_p", Fraction),
];

pub(super) const SLOT: &[Flag] = &[
    ("--frequency-penalty", "frequency_penalty", Number),
    ("--max-tokens", "max_tokens", Integer),
    ("--presence-penalty", "presence_penalty", Number),
    ("--provider-options", "provider_options", Members),
    ("--reasoning-effort", "reasoning_effort", Text),
    ("--temperature", "temperature", Number),
    ("--think", "think", Switch),
    ("--top-k", "top_k", Integer),
    ("--top-p", "top_p", Fraction),
];

pub(super) const MCP: &[Flag] = &[
    ("--args", "args", Argument),
    ("--command", "command", Template),
    ("--disabled", "disabled", Boolean),
    ("--disabled-tools", "disabled_tools", Item),
    ("--enabled-tools", "enabled_tools", Item),
    ("--env", "env", Pair),
    ("--header", "headers", Pair),
    ("--oauth", "oauth", Boolean),
    ("--oauth-callback-port", "oauth_callback_port", Integer),
    ("--oauth-client-id", "oauth_client_id", Template),
    ("--oauth-client-metadata-url", "oauth_client_metadata_url", Text),
    ("--oauth-client-secret", "oauth_client_secret", Template),
    ("--timeout", "timeout", Integer),
    ("--type", "type", Choice),
    ("--url", "url", Template),
];

pub(super) const LSP: &[Flag] = &[
    ("--args", "args", Argument),
    ("--command", "command", Template),
    ("--disabled", "disabled", Boolean),
    ("--env", "env", Pair),
    ("--filetypes", "filetypes", Item),
    ("--init-options", "init_options", Json),
    ("--options", "options", Json),
    ("--root-markers", "root_markers", Item),
    ("--timeout", "timeout", Integer),
];

pub(super) const HOOK: &[Flag] = &[
    ("--command", "command", Text),
    ("--if", "if", Text),
    ("--matcher", "matcher", Text),
    ("--name", "name", Text),
    ("--on-failure", "on_failure", Choice),
    ("--timeout", "timeout", Integer),
];

pub(super) const HOOK_REMOVAL: &[Flag] = &[("--name", "name", Text)];

pub(super) const PERMISSIONS: &[Flag] = &[
    ("allow", "permissions.allowed_tools", Item),
    ("ask", "permissions.ask", Item),
    ("deny", "options.disabled_tools", Item),
];

pub(super) const OPTION: &[Flag] = &[
    ("append-system-prompt", "options.append_system_prompt", Text),
    ("attribution-generated-with", "options.attribution.generated_with", Switch),
    ("attribution-trailer-style", "options.attribution.trailer_style", Choice),
    ("auto-lsp", "options.auto_lsp", Switch),
    ("auto-summarize", "options.disable_auto_summarize", Negated),
    ("checkpoint-days", "options.checkpoint_days", Integer),
    ("checkpoint-megabytes", "options.checkpoint_megabytes", Integer),
    ("checkpoints", "options.checkpoints", Switch),
    ("context-path", "options.context_paths", Item),
    ("data-directory", "options.data_directory", Text),
    ("debug", "options.debug", Switch),
    ("debug-lsp", "options.debug_lsp", Switch),
    ("default-providers", "options.disable_default_providers", Negated),
    ("disable-skill", "options.disabled_skills", Item),
    ("env", "env", Pair),
    ("fallback-model", "options.fallback_models", Item),
    ("glob-timeout", "tools.glob.timeout", Duration),
    ("global-context-path", "options.global_context_paths", Item),
    ("grep-timeout", "tools.grep.timeout", Duration),
    ("idle-timeout", "options.idle_timeout", Integer),
    ("initialize-as", "options.initialize_as", Text),
    ("ls-max-depth", "tools.ls.max_depth", Integer),
    ("ls-max-items", "tools.ls.max_items", Integer),
    ("metrics", "options.disable_metrics", Negated),
    ("metrics-endpoint", "options.metrics_endpoint", Text),
    ("notifications", "options.notifications", Choice),
    ("progress", "options.progress", Switch),
    ("provider-auto-update", "options.disable_provider_auto_update", Negated),
    ("recall", "options.recall", Switch),
    ("recall-source", "options.recall_sources", Item),
    ("run-approval", "options.run_approval", Choice),
    ("sandbox", "options.sandbox", Choice),
    ("sandbox-network", "options.sandbox_network", Switch),
    ("sandbox-write", "options.sandbox_write_paths", Item),
    ("skill-path", "options.skills_paths", Item),
    ("storage", "options.storage", Text),
    ("project-name", "options.project_name", Text),
    ("system-prompt", "options.system_prompt", Text),
    ("verify-command", "options.verify_command", Text),
];

pub(super) const UI: &[Flag] = &[
    ("compact", "options.tui.compact_mode", Switch),
    ("completions-max-depth", "options.tui.completions.max_depth", Integer),
    ("completions-max-items", "options.tui.completions.max_items", Integer),
    ("diff", "options.tui.diff_mode", Choice),
    ("key", "options.tui.keys", Pair),
    ("scrollbar", "options.tui.scrollbar", Choice),
    ("theme", "options.tui.theme", Text),
    ("transparent", "options.tui.transparent", Switch),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;
    use crate::schema::{definition, json_schema};

    /// `*` stands for a name that the user chooses, or a place in a list of objects.
    fn leaves(schema: &Value, part: &Value, key: &str) -> Vec<String> {
        let part = definition(schema, part);
        let mut inner =
            [&part["additionalProperties"], &part["items"]].into_iter().map(|part| definition(schema, part));
        let is_record = |part: &Value| part["properties"].as_object().is_some_and(|keys| !keys.is_empty());
        let each =
            inner.find(|part| is_record(part) || part["items"].is_object()).filter(|_| !key.ends_with("*.hooks"));
        match (part["properties"].as_object().filter(|_| is_record(part)), each) {
            (Some(keys), _) => {
                keys.iter().flat_map(|(name, part)| leaves(schema, part, &format!("{key}.{name}"))).collect()
            }
            (_, Some(each)) => leaves(schema, each, &format!("{key}.*")),
            _ => vec![key[1..].to_owned()],
        }
    }

    #[test]
    fn every_setting_has_a_crushrc_form_and_every_form_a_setting() {
        let tables = [
            ("providers.*.", PROVIDER),
            ("providers.*.models.*.", MODEL),
            ("models.large.", SLOT),
            ("models.small.", SLOT),
            ("mcp.*.", MCP),
            ("lsp.*.", LSP),
            ("hooks.*.*.", HOOK),
            ("", PERMISSIONS),
            ("", OPTION),
            ("", UI),
        ];
        let positional = "providers.*.id providers.*.models.*.id \
            models.large.provider models.large.model models.small.provider models.small.model";
        let not_settings = "$schema providers.*.oauth mcp.*.oauth_token";
        let other_spellings = "hooks.*.*.args hooks.*.*.hooks hooks.*.*.type lsp.*.enabled options.attribution.co_authored_by \
            options.disable_notifications options.notification_style permissions.deny";
        let without_flag = [positional, not_settings, other_spellings].into_iter().flat_map(str::split_whitespace);
        let flagged =
            tables.iter().flat_map(|(start, flags)| flags.iter().map(move |flag| format!("{start}{}", flag.1)));
        let forms: BTreeSet<_> = flagged.chain(without_flag.map(str::to_owned)).collect();

        let schema = json_schema();
        let keys = leaves(&schema, &schema, "").into_iter().filter(|key| !key.starts_with("recent_models."));
        assert_eq!(keys.collect::<BTreeSet<_>>().symmetric_difference(&forms).collect::<Vec<_>>(), [""; 0]);
    }
}
