//! The settings that follow from `options` and `tools` alone, without reading a file or expanding a value.

use std::time::Duration;

use crush_domain::project::checkpoint::Retention;
use crush_domain::recall;
use crush_domain::settings::{SearchLimits, Settings};

use crate::dirs::Dirs;
use crate::schema::{Options, RunApproval, Timeout, Tools};

/// Outside a git repository the workspace may be a whole home folder, so listings are kept small by default.
const MAX_DEPTH_OUTSIDE_GIT: usize = 2;
const MAX_ITEMS_OUTSIDE_GIT: usize = 100;

/// No request lasts this long, and a timer can still hold it.
const NO_TIMEOUT: Duration = Duration::from_hours(24 * 365);

/// Copies the options into `settings`, which must hold the defaults. A new plain option needs one line here.
pub(super) fn apply(options: &Options, settings: &mut Settings) {
    settings.attribution = options.attribution.to_attribution();
    settings.auto_summarize = !options.disable_auto_summarize;
    settings.cache_ttl = options.cache_ttl.into();
    settings.debug = options.debug;
    settings.imports = options.imports.iter().map(|import| import.0).collect();
    settings.models.allows_long_context = options.long_context;
    settings.models.fallback_models = options.fallback_models.clone();
    settings.project_name = non_blank(&options.project_name);
    settings.prompt_overrides.replacement = non_blank(&options.system_prompt);
    settings.prompt_overrides.additions = non_blank(&options.append_system_prompt).into_iter().collect();
    settings.run_approves_all = options.run_approval == RunApproval::All;
    settings.worktree_setup = non_blank(&options.worktree_setup);
    settings.verify_command = non_blank(&options.verify_command);
    settings.checkpoints = checkpoint_retention(options);
    settings.recall = recall_sources(options, &settings.recall);
    if options.idle_timeout > 0 {
        settings.idle_timeout = Duration::from_secs(options.idle_timeout.into());
    }
    match options.request_timeout {
        Some(0) => settings.idle_timeout = NO_TIMEOUT,
        Some(seconds) => {
            let timeout = Duration::from_secs(seconds.into());
            settings.idle_timeout = settings.idle_timeout.max(timeout);
            settings.midstream_timeout = Some(timeout);
        }
        None => {}
    }
    if let Ok(jobs @ 1..) = usize::try_from(options.max_background_jobs) {
        settings.max_background_jobs = jobs;
    }
    if !options.initialize_as.is_empty() {
        settings.initialize_as = options.initialize_as.clone();
    }
    if !options.disable_metrics {
        settings.metrics_endpoint = options.metrics_endpoint.0.clone();
    }
}

fn non_blank(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

fn checkpoint_retention(options: &Options) -> Option<Retention> {
    if options.checkpoints == Some(false) {
        return None;
    }
    let default = Retention::default();
    Some(Retention {
        days: options.checkpoint_days.map_or(default.days, u32::from),
        megabytes: options.checkpoint_megabytes.map_or(default.megabytes, u32::from),
    })
}

fn recall_sources(options: &Options, defaults: &[recall::Source]) -> Vec<recall::Source> {
    if options.recall == Some(false) {
        return Vec::new();
    }
    let is_added = |source: &recall::Source| options.recall_sources.iter().any(|added| added.0 == *source);
    recall::Source::ALL.into_iter().filter(|source| defaults.contains(source) || is_added(source)).collect()
}

/// The limits of the search tools and of `@` completion. A depth of zero means unlimited. Any other limit of zero
/// leaves the default.
pub(super) fn search_limits(tools: &Tools, options: &Options, dirs: &Dirs) -> SearchLimits {
    let mut defaults = SearchLimits::default();
    if dirs.git_root.is_none() {
        defaults.ls_max_depth = Some(MAX_DEPTH_OUTSIDE_GIT);
        defaults.ls_max_items = MAX_ITEMS_OUTSIDE_GIT;
        defaults.completion_max_depth = Some(MAX_DEPTH_OUTSIDE_GIT);
        defaults.completion_max_items = MAX_ITEMS_OUTSIDE_GIT;
    }
    let completions = &options.tui.completions;
    SearchLimits {
        ls_max_depth: non_zero(tools.ls.max_depth.or(defaults.ls_max_depth)),
        ls_max_items: non_zero(tools.ls.max_items).unwrap_or(defaults.ls_max_items),
        completion_max_depth: non_zero(completions.max_depth.or(defaults.completion_max_depth)),
        completion_max_items: non_zero(completions.max_items).unwrap_or(defaults.completion_max_items),
        glob_timeout: timeout_or(tools.glob.timeout, defaults.glob_timeout),
        grep_timeout: timeout_or(tools.grep.timeout, defaults.grep_timeout),
    }
}

fn non_zero(limit: Option<usize>) -> Option<usize> {
    limit.filter(|&limit| limit > 0)
}

fn timeout_or(configured: Option<Timeout>, default: Duration) -> Duration {
    match configured {
        Some(Timeout(timeout)) if !timeout.is_zero() => timeout,
        _ => default,
    }
}
