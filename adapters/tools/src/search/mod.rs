//! What `ls`, `glob` and `grep` share: a walk that obeys deny rules, a time limit and a cancel.

mod glob;
mod grep;
mod ls;
mod scan;
mod words;

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_ports::tool::{ToolContext, ToolError};
use crush_walk::{Entry, Next, Walker};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub(crate) use self::glob::Glob;
pub(crate) use self::grep::Grep;
pub(crate) use self::ls::Ls;
pub(crate) use self::words::find_whole_word;
use crate::paths;

/// Kept free for the notes around the results.
const FRAME_BYTES: usize = 600;
/// Far above any real pattern, and far below the nesting that would exhaust the stack.
const MAX_GLOB_BYTES: usize = 2000;

struct Search<'a> {
    tool: &'static str,
    start: &'a ResolvedPath,
    context: &'a ToolContext,
    time_limit: Option<Duration>,
    started: Instant,
    /// Why the search ended early, as a note for the model.
    interruption: OnceLock<String>,
    unreadable_folders: OnceLock<usize>,
}

impl<'a> Search<'a> {
    fn new(
        tool: &'static str,
        start: &'a ResolvedPath,
        context: &'a ToolContext,
        time_limit: Option<Duration>,
    ) -> Self {
        let (interruption, unreadable_folders) = (OnceLock::new(), OnceLock::new());
        Self { tool, start, context, time_limit, started: Instant::now(), interruption, unreadable_folders }
    }

    fn should_stop(&self) -> bool {
        if self.context.cancel.is_cancelled() {
            self.interruption.get_or_init(|| "Canceled: the results are incomplete.".into());
        } else if let Some(limit) = self.time_limit.filter(|&limit| self.started.elapsed() >= limit) {
            self.interruption
                .get_or_init(|| format!("Timed out after {limit:?}: the results are incomplete. Narrow the path."));
        }
        self.interruption.get().is_some()
    }

    /// Visits what the tool may show, each with its path from the start.
    fn walk(&self, mut visit: impl FnMut(&Entry, &Path) -> Next) -> Result<(), ToolError> {
        let should_stop = || self.should_stop();
        let walker = walker(&self.context.settings, &should_stop);
        let unreadable = walker.walk(&self.start.real, &mut |entry| {
            if self.is_denied(&entry.relative) { Next::Prune } else { visit(entry, &entry.relative) }
        });
        let _ = self.unreadable_folders.set(unreadable.map_err(|error| self.unreadable(&error))?);
        Ok(())
    }

    /// A rule may know a path by the link through which it was reached.
    fn is_denied(&self, relative: &Path) -> bool {
        let (settings, ResolvedPath { named, real }) = (&self.context.settings, self.start);
        let hides = |start: &Path| settings.rules.hides(self.tool, &start.join(relative), &settings.cwd);
        !settings.rules.deny.is_empty() && (hides(real) || (named != real && hides(named)))
    }

    fn unreadable(&self, error: &std::io::Error) -> ToolError {
        paths::unreadable(self.tool, &self.start.real, error, &self.context.settings)
    }

    fn display(&self, path: &Path) -> String {
        paths::display(path, &self.context.settings)
    }

    /// How many bytes the results may take.
    fn room(&self) -> usize {
        self.context.max_output_bytes.saturating_sub(FRAME_BYTES)
    }

    fn is_interrupted(&self) -> bool {
        self.interruption.get().is_some()
    }

    /// `results`, then the tool's own notes and those on what the walk missed.
    fn report(&self, results: &str, mut notes: Vec<String>) -> String {
        let unreadable = self.unreadable_folders.get().filter(|&&count| count > 0);
        notes.extend(unreadable.map(|count| format!("Folders that could not be read: {count}.")));
        notes.extend(self.interruption.get().cloned());
        let results = results.trim_end_matches('\n');
        if notes.is_empty() { results.to_owned() } else { format!("{results}\n\n{}", notes.join("\n")) }
    }
}

/// Globs in which `*` stays within a folder. Brackets also match themselves, as web frameworks
/// name folders like `[id]`.
fn compile<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<GlobSet, ToolError> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.as_ref();
        if pattern.len() > MAX_GLOB_BYTES {
            return Err(format!("A glob may have {MAX_GLOB_BYTES} bytes. Use a shorter one.").into());
        }
        let build = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build();
        set.add(build(pattern).map_err(|error| format!("Invalid glob {pattern}: {}.", error.kind()))?);
        if let Some(Ok(literal)) = pattern.contains('[').then(|| build(&pattern.replace('[', "[[]"))) {
            set.add(literal);
        }
    }
    Ok(set.build().map_err(|error| format!("Invalid glob: {}.", error.kind()))?)
}

/// As in an ignore file, a filter without a slash is about names at any depth.
fn filter(pattern: &str) -> String {
    let pattern = pattern.trim().trim_end_matches('/');
    if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") }
}

pub(crate) fn walker<'a>(settings: &'a Settings, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Walker<'a> {
    let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    Walker { workspace: &settings.cwd, ignore_file: settings.global_ignore_file.as_deref(), env, should_stop }
}
