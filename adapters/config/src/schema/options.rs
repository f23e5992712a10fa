//! The `options` key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use crush_domain::context::attribution::{Attribution, TrailerStyle};
use crush_domain::model::cache;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tui::{Notifications, Tui};
use super::values::{ConfiguredImport, ConfiguredRestriction, RecallSource, WebAddress};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    pub attribution: AttributionConfig,
    /// More context files or folders.
    pub context_paths: Vec<String>,
    /// Replaces the two usual global context files.
    pub global_context_paths: Vec<String>,
    /// Globs for the absolute paths of context files that are left out.
    pub context_excludes: Vec<String>,
    /// Other agents whose set-up in your home folder is used too: `claude-code` and `codex`.
    #[schemars(with = "Vec<String>")]
    pub imports: Vec<ConfiguredImport>,
    /// More folders of skills.
    pub skills_paths: Vec<String>,
    pub disabled_skills: Vec<String>,
    /// Deny rules. A bare name hides the tool.
    #[schemars(with = "Vec<String>")]
    disabled_tools: Vec<ConfiguredRestriction>,
    /// Where the project's sessions and logs are kept.
    pub data_directory: String,
    /// Log in detail.
    pub debug: bool,
    /// Never summarise a full context window.
    pub disable_auto_summarize: bool,
    /// Ignore the built-in catalog.
    pub disable_default_providers: bool,
    pub disable_metrics: bool,
    /// How long providers keep a prompt in their cache. `auto` pays for `long` only where that is cheaper.
    pub cache_ttl: CacheTtl,
    /// Seconds that a provider may stay silent.
    pub idle_timeout: u32,
    /// Seconds that a provider may stay silent once it has begun to answer. With 0, there is no limit at all.
    pub request_timeout: Option<u32>,
    /// How many background jobs may run at once: 50.
    pub max_background_jobs: i32,
    /// For the name of one of Crush's prompts, the file that replaces it.
    pub prompts: BTreeMap<String, String>,
    /// The context file that initialising a project writes.
    pub initialize_as: String,
    /// Let a conversation use a model's whole window, even where long prompts cost more.
    pub long_context: bool,
    /// Where usage metrics go, as OTLP over HTTP. Without it, none are sent.
    #[schemars(with = "String")]
    pub metrics_endpoint: WebAddress,
    /// Whether `crush run` approves every call that is not denied.
    pub run_approval: RunApproval,
    /// `workspace` runs shell commands without a prompt, confined by the kernel.
    pub sandbox: SandboxMode,
    /// More places that confined commands may write.
    pub sandbox_write_paths: Vec<String>,
    /// Let confined commands reach the network and this machine's sockets.
    pub sandbox_network: bool,
    /// The project's own check, run before a turn that changed files ends.
    pub verify_command: String,
    /// Runs in each new worktree, to make it ready to work in.
    pub worktree_setup: String,
    /// Stands in for the agent's rules of conduct.
    pub system_prompt: String,
    /// Added to the end of the system prompt.
    pub append_system_prompt: String,
    /// Where sessions live: `sqlite`, `memory` or a `postgres://` URL.
    pub storage: String,
    /// What a PostgreSQL database knows this project by, in place of its git remote or first commit.
    pub project_name: String,
    /// Keep what is needed to undo changes to files. On unless it is turned off.
    pub checkpoints: Option<bool>,
    /// How long checkpoints are kept.
    pub checkpoint_days: Option<NonZeroU32>,
    /// The most that one project's checkpoints may take.
    pub checkpoint_megabytes: Option<NonZeroU32>,
    /// Index sessions for search. On unless it is turned off.
    pub recall: Option<bool>,
    /// Other agents whose transcripts are searched too: `claude-code` and `codex`.
    #[schemars(with = "Vec<String>")]
    pub recall_sources: Vec<RecallSource>,
    /// Start well-known language servers that are installed. On unless it is turned off.
    pub auto_lsp: Option<bool>,
    /// Log what language servers send and are sent.
    pub debug_lsp: bool,
    /// Never fetch the catalog.
    pub disable_provider_auto_update: bool,
    /// Each `provider/model`, in order. The next takes over when a provider fails or its quota is spent.
    pub fallback_models: Vec<String>,
    /// How you are told, when the window is not in focus, that the agent needs you.
    pub notifications: Option<Notifications>,
    /// An older name for `notifications`.
    pub notification_style: Option<Notifications>,
    /// An older form of `notifications: disabled`.
    pub disable_notifications: bool,
    /// Show the terminal's own progress bar while a turn runs. On unless it is turned off.
    pub progress: Option<bool>,
    pub tui: Tui,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CacheTtl {
    #[default]
    Auto,
    Short,
    Long,
}

impl From<CacheTtl> for cache::CacheTtl {
    fn from(configured: CacheTtl) -> Self {
        match configured {
            CacheTtl::Auto => Self::Auto,
            CacheTtl::Short => Self::Short,
            CacheTtl::Long => Self::Long,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunApproval {
    #[default]
    Ask,
    All,
}

#[derive(Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SandboxMode {
    #[default]
    Off,
    Workspace,
}

/// How commits and pull requests say that an agent helped.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct AttributionConfig {
    #[schemars(with = "String", extend("enum" = [TrailerStyle::AssistedBy, TrailerStyle::CoAuthoredBy, TrailerStyle::None]))]
    trailer_style: Option<TrailerStyle>,
    /// Add the line "Generated with Crush". On unless it is turned off.
    generated_with: Option<bool>,
    /// An older form of `trailer_style`.
    co_authored_by: Option<bool>,
}

impl AttributionConfig {
    /// Converts to the domain's type. `trailer_style` outranks its older form.
    pub(crate) fn to_attribution(&self) -> Attribution {
        let default = Attribution::default();
        let fallback_style = match self.co_authored_by {
            Some(true) => TrailerStyle::CoAuthoredBy,
            Some(false) => TrailerStyle::None,
            None => default.trailer_style,
        };
        Attribution {
            trailer_style: self.trailer_style.unwrap_or(fallback_style),
            generated_with: self.generated_with.unwrap_or(default.generated_with),
        }
    }
}
