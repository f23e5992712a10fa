//! Every flag and option of the builtins, with the key of `crush.json` that it sets.

use Form::*;

pub(super) const BUILTINS: [&str; 9] =
    ["provider", "model", "mcp", "lsp", "hook", "permissions", "option", "tool", "router"];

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
    /// Text such as `10s`, or a number of nanoseconds.
    Duration,
    Boolean,
    /// A boolean that is true when its value is left out.
    Switch,
    /// A switch whose key in `crush.json` has the opposite meaning.
    Negated,
    /// One more item of a list.
    Item,
    /// One more of a command's arguments, which is a template.
    Argument,
    /// A name and a template, which set one member of an object.
    Pair,
    /// A name and plain text, which set one member of an object.
    TextPair,
    /// A name and a path that starts at the script's folder, which set one member of an object.
    PathPair,
    /// A JSON object, whose keys are set one by one.
    Members,
    /// Any JSON value, which replaces the earlier one.
    Json,
}

/// A flag such as `--api-key`, an option such as `debug`, or a subcommand of `permissions`.
#[derive(Clone, Copy)]
pub(super) struct Flag {
    /// The name as it is typed.
    pub name: &'static str,
    /// The keys of `crush.json` that it sets, joined with dots. A flag's keys start at the entry that is being added.
    pub key: &'static str,
    pub form: Form,
}

const fn flag(name: &'static str, key: &'static str, form: Form) -> Flag {
    Flag { name, key, form }
}

/// The flags of `provider add`.
pub(super) const PROVIDER: &[Flag] = &[
    flag("--api-key", "api_key", Template),
    flag("--aws-auth-refresh", "aws_auth_refresh", Text),
    flag("--base-url", "base_url", Template),
    flag("--cache-markers", "cache_markers", Boolean),
    flag("--disable", "disable", Boolean),
    flag("--discover-models", "discover_models", Boolean),
    flag("--extra-body", "extra_body", Members),
    flag("--extra-header", "extra_headers", Pair),
    flag("--flat-rate", "flat_rate", Boolean),
    flag("--name", "name", Text),
    flag("--provider-options", "provider_options", Members),
    flag("--system-prompt-prefix", "system_prompt_prefix", Text),
    flag("--type", "type", Choice),
];

/// The starts of Crush 1.0's flags of `provider add` for features that are not built, with the key that each group sets.
pub(super) const PROVIDER_GROUPS: [(&str, &str); 4] =
    [("--catalog-", "catalog"), ("--gateway-", "gateway"), ("--oauth-", "auth"), ("--usage-", "usage")];

/// The flags of `tool add`.
pub(super) const TOOL: &[Flag] = &[
    flag("--command", "command", Text),
    flag("--description", "description", Text),
    flag("--disabled", "disabled", Switch),
    flag("--env", "env", Pair),
    flag("--param", "params", TextPair),
    flag("--required", "required", Item),
    flag("--schema", "schema", Json),
    flag("--skip-permission", "skip_permission", Switch),
    flag("--summary", "summary", Text),
    flag("--timeout", "timeout", Integer),
    flag("--title", "title", Text),
];

/// The flags of `tool action`.
pub(super) const ACTION: &[Flag] = &[
    flag("--command", "command", Text),
    flag("--description", "description", Text),
    flag("--param", "params", TextPair),
    flag("--required", "required", Item),
    flag("--skip-permission", "skip_permission", Switch),
    flag("--summary", "summary", Text),
    flag("--title", "title", Text),
];

/// The flags of `model add`.
pub(super) const MODEL: &[Flag] = &[
    flag("--api", "api", Choice),
    flag("--can-reason", "can_reason", Boolean),
    flag("--context-window", "context_window", Integer),
    flag("--default-max-tokens", "default_max_tokens", Integer),
    flag("--frequency-penalty", "options.frequency_penalty", Number),
    flag("--max-attachments", "max_attachments", Integer),
    flag("--max-input-tokens", "max_input_tokens", Integer),
    flag("--name", "name", Text),
    flag("--presence-penalty", "options.presence_penalty", Number),
    // Despite its name, billing reads this key as the price of writing to the cache.
    flag("--price-cache-create", "cost_per_1m_in_cached", Number),
    flag("--price-cache-hit", "cost_per_1m_out_cached", Number),
    flag("--price-input", "cost_per_1m_in", Number),
    flag("--price-output", "cost_per_1m_out", Number),
    flag("--price-tiers", "price_tiers", Json),
    flag("--provider-options", "options.provider_options", Members),
    flag("--reasoning-effort", "default_reasoning_effort", Text),
    flag("--reasoning-level", "reasoning_levels", Item),
    flag("--reasoning-levels", "reasoning_levels", Item),
    flag("--supports-images", "supports_attachments", Boolean),
    flag("--temperature", "options.temperature", Number),
    flag("--thinking", "reasoning.thinking", Choice),
    flag("--top-k", "options.top_k", Integer),
    flag("--top-p", "options.top_p", Fraction),
];

/// The flags of `model large` and `model small`.
pub(super) const SLOT: &[Flag] = &[
    flag("--frequency-penalty", "frequency_penalty", Number),
    flag("--max-tokens", "max_tokens", Integer),
    flag("--presence-penalty", "presence_penalty", Number),
    flag("--provider-options", "provider_options", Members),
    flag("--reasoning-effort", "reasoning_effort", Text),
    flag("--temperature", "temperature", Number),
    flag("--think", "think", Switch),
    flag("--top-k", "top_k", Integer),
    flag("--top-p", "top_p", Fraction),
];

/// The flags of `mcp add`.
pub(super) const MCP: &[Flag] = &[
    flag("--args", "args", Argument),
    flag("--channel", "channel_enabled", Switch),
    flag("--channel-reply", "channel_reply", Json),
    flag("--command", "command", Template),
    flag("--cwd", "cwd", Template),
    flag("--disabled", "disabled", Boolean),
    flag("--disabled-tools", "disabled_tools", Item),
    flag("--enabled-tools", "enabled_tools", Item),
    flag("--env", "env", Pair),
    flag("--header", "headers", Pair),
    flag("--oauth", "oauth", Boolean),
    flag("--oauth-callback-port", "oauth_callback_port", Integer),
    flag("--oauth-client-id", "oauth_client_id", Template),
    flag("--oauth-client-metadata-url", "oauth_client_metadata_url", Text),
    flag("--oauth-client-secret", "oauth_client_secret", Template),
    flag("--sessionless", "sessionless", Switch),
    flag("--timeout", "timeout", Integer),
    flag("--type", "type", Choice),
    flag("--url", "url", Template),
];

/// The flags of `lsp add`.
pub(super) const LSP: &[Flag] = &[
    flag("--args", "args", Argument),
    flag("--command", "command", Template),
    flag("--disabled", "disabled", Boolean),
    flag("--env", "env", Pair),
    flag("--filetypes", "filetypes", Item),
    flag("--init-options", "init_options", Json),
    flag("--options", "options", Json),
    flag("--root-markers", "root_markers", Item),
    flag("--timeout", "timeout", Integer),
];

/// The flags of `hook add`.
pub(super) const HOOK: &[Flag] = &[
    flag("--allowed-env-vars", "allowed_env_vars", Item),
    flag("--async", "async", Switch),
    flag("--command", "command", Text),
    flag("--env", "env", TextPair),
    flag("--header", "headers", TextPair),
    flag("--if", "if", Text),
    flag("--matcher", "matcher", Text),
    flag("--model", "model", Text),
    flag("--name", "name", Text),
    flag("--on-failure", "on_failure", Choice),
    flag("--prompt", "prompt", Text),
    flag("--status-message", "status_message", Text),
    flag("--timeout", "timeout", Integer),
    flag("--type", "type", Choice),
    flag("--url", "url", Text),
];

/// The flags of `hook remove`.
pub(super) const HOOK_REMOVAL: &[Flag] = &[flag("--name", "name", Text)];

/// The subcommands of `permissions`.
pub(super) const PERMISSIONS: &[Flag] = &[
    flag("allow", "permissions.allowed_tools", Item),
    flag("ask", "permissions.ask", Item),
    flag("deny", "options.disabled_tools", Item),
];

/// The keys of `option`.
pub(super) const OPTION: &[Flag] = &[
    flag("append-system-prompt", "options.append_system_prompt", Text),
    flag("attribution-generated-with", "options.attribution.generated_with", Switch),
    flag("attribution-trailer-style", "options.attribution.trailer_style", Choice),
    flag("auto-lsp", "options.auto_lsp", Switch),
    flag("auto-summarize", "options.disable_auto_summarize", Negated),
    flag("cache-ttl", "options.cache_ttl", Choice),
    flag("checkpoint-days", "options.checkpoint_days", Integer),
    flag("checkpoint-megabytes", "options.checkpoint_megabytes", Integer),
    flag("checkpoints", "options.checkpoints", Switch),
    flag("context-exclude", "options.context_excludes", Item),
    flag("context-path", "options.context_paths", Item),
    flag("coreutils", "options.coreutils", Choice),
    flag("data-directory", "options.data_directory", Text),
    flag("debug", "options.debug", Switch),
    flag("debug-lsp", "options.debug_lsp", Switch),
    flag("default-providers", "options.disable_default_providers", Negated),
    flag("disable-skill", "options.disabled_skills", Item),
    flag("env", "env", Pair),
    flag("fallback-model", "options.fallback_models", Item),
    flag("glob-timeout", "tools.glob.timeout", Duration),
    flag("global-context-path", "options.global_context_paths", Item),
    flag("grep-timeout", "tools.grep.timeout", Duration),
    flag("idle-timeout", "options.idle_timeout", Integer),
    flag("import", "options.imports", Item),
    flag("initialize-as", "options.initialize_as", Text),
    flag("long-context", "options.long_context", Switch),
    flag("ls-max-depth", "tools.ls.max_depth", Integer),
    flag("ls-max-items", "tools.ls.max_items", Integer),
    flag("max-background-jobs", "options.max_background_jobs", Integer),
    flag("metrics", "options.disable_metrics", Negated),
    flag("metrics-endpoint", "options.metrics_endpoint", Text),
    flag("notifications", "options.notifications", Choice),
    flag("pinentry-cache-timeout", "options.pinentry_cache_timeout", Integer),
    flag("pinentry-integrated", "options.pinentry_integrated", Switch),
    flag("progress", "options.progress", Switch),
    flag("prompt", "options.prompts", PathPair),
    flag("provider-auto-update", "options.disable_provider_auto_update", Negated),
    flag("recall", "options.recall", Switch),
    flag("recall-source", "options.recall_sources", Item),
    flag("request-timeout", "options.request_timeout", Integer),
    flag("run-approval", "options.run_approval", Choice),
    flag("sandbox", "options.sandbox", Choice),
    flag("sandbox-network", "options.sandbox_network", Switch),
    flag("sandbox-write", "options.sandbox_write_paths", Item),
    flag("skill-path", "options.skills_paths", Item),
    flag("storage", "options.storage", Text),
    flag("project-name", "options.project_name", Text),
    flag("system-prompt", "options.system_prompt", Text),
    flag("verify-command", "options.verify_command", Text),
    flag("worktree-setup", "options.worktree_setup", Text),
];

/// The keys of `option ui`.
pub(super) const UI: &[Flag] = &[
    flag("compact", "options.tui.compact_mode", Switch),
    flag("completions-max-depth", "options.tui.completions.max_depth", Integer),
    flag("completions-max-items", "options.tui.completions.max_items", Integer),
    flag("diff", "options.tui.diff_mode", Choice),
    flag("exit-banner", "options.tui.exit_banner", Choice),
    flag("key", "options.tui.keys", Pair),
    flag("mouse", "options.tui.mouse", Switch),
    flag("nerd-fonts", "options.tui.nerd_fonts", Switch),
    flag("scrollbar", "options.tui.scrollbar", Choice),
    flag("theme", "options.tui.theme", Text),
    flag("transparent", "options.tui.transparent", Switch),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;
    use crate::schema::{definition, json_schema};

    /// The dotted keys of the settings in a `part` of the schema, which is at `key`. A `*` stands for a name that the
    /// user chooses, or for a place in a list of objects.
    fn setting_keys(schema: &Value, part: &Value, key: &str) -> Vec<String> {
        let part = definition(schema, part);
        if has_fields(part) {
            let fields = part["properties"].as_object().unwrap();
            return fields
                .iter()
                .flat_map(|(name, field)| setting_keys(schema, field, &format!("{key}.{name}")))
                .collect();
        }
        // Claude Code's nested hooks contain themselves, and price tiers are one value, so neither is entered.
        if !key.ends_with("*.hooks") && !key.ends_with(".price_tiers") {
            for entry in [&part["additionalProperties"], &part["items"]] {
                let entry = definition(schema, entry);
                if has_fields(entry) || entry["items"].is_object() {
                    return setting_keys(schema, entry, &format!("{key}.*"));
                }
            }
        }
        vec![key[1..].to_owned()]
    }

    fn has_fields(part: &Value) -> bool {
        part["properties"].as_object().is_some_and(|fields| !fields.is_empty())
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
            ("custom_tools.*.", TOOL),
            ("custom_tools.*.actions.*.", ACTION),
            ("", PERMISSIONS),
            ("", OPTION),
            ("", UI),
        ];
        let positional = "providers.*.id providers.*.models.*.id \
            models.large.provider models.large.model models.small.provider models.small.model";
        let not_settings = "$schema providers.*.oauth mcp.*.oauth_token";
        let other_spellings = "hooks.*.*.args hooks.*.*.hooks lsp.*.enabled options.attribution.co_authored_by \
            options.disable_notifications options.notification_style options.tui.active_theme permissions.deny";
        let mut forms = BTreeSet::new();
        for keys_without_flag in [positional, not_settings, other_spellings] {
            forms.extend(keys_without_flag.split_whitespace().map(str::to_owned));
        }
        for (prefix, flags) in tables {
            forms.extend(flags.iter().map(|flag| format!("{prefix}{}", flag.key)));
        }

        forms.retain(|key| {
            !crate::sources::crush_one::is_not_built(&key.split('.').map(str::to_owned).collect::<Vec<_>>())
        });
        forms.remove("providers.*.models.*.reasoning.thinking");

        let schema = json_schema();
        let mut settings = BTreeSet::from_iter(setting_keys(&schema, &schema, ""));
        settings.retain(|key| !key.starts_with("recent_models."));
        // Crush 1.0's keys for a model are other spellings of those that have flags.
        settings.retain(|key| !["*.pricing.", "*.reasoning.", "*.capabilities."].iter().any(|part| key.contains(part)));
        let mismatches: Vec<_> = settings.symmetric_difference(&forms).collect();
        assert_eq!(mismatches, [""; 0]);
    }
}
