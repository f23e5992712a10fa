//! A walk through folders that obeys deny rules, a timeout and a cancel, and that reports what it missed.

use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_ports::tool::{ToolContext, ToolError};
use crush_walk::{Entry, Next, Walker};

use crate::paths;

/// This much of the output limit is kept free for the notes after the results.
const FRAME_BYTES: usize = 600;
const MAX_NAMED_FOLDERS: usize = 3;
/// A longer name is only counted, so that the note fits in the frame.
const MAX_NAMED_FOLDER_BYTES: usize = 60;

/// One call's search from one starting path. Several threads may share it.
pub(super) struct Search<'a> {
    /// The name of the tool, which deny rules are matched against.
    tool: &'static str,
    start: &'a ResolvedPath,
    context: &'a ToolContext,
    timeout: Option<Duration>,
    started: Instant,
    /// Why the search ended early, as a note for the model.
    interruption: OnceLock<String>,
    unreadable_folders: OnceLock<usize>,
    ignored: OnceLock<Ignored>,
}

/// The entries that ignore rules have kept out of a search, and that might have added to its results.
#[derive(Default)]
struct Ignored {
    /// The first few folders. Files are only counted, since a user may have ignored one to keep it from the model.
    named_folders: Vec<String>,
    other_paths: usize,
}

impl Ignored {
    fn add(&mut self, name: &str, is_folder: bool) {
        if is_folder && self.named_folders.len() < MAX_NAMED_FOLDERS && name.len() <= MAX_NAMED_FOLDER_BYTES {
            self.named_folders.push(format!("{name}/"));
        } else {
            self.other_paths += 1;
        }
    }

    fn note(&self) -> Option<String> {
        let mut parts = self.named_folders.clone();
        let other = if parts.is_empty() { "" } else { "other " };
        match self.other_paths {
            0 if parts.is_empty() => return None,
            0 => {}
            1 => parts.push(format!("1 {other}path")),
            count => parts.push(format!("{count} {other}paths")),
        }
        Some(format!("Ignored unless given as path: {}", parts.join(", ")))
    }
}

impl<'a> Search<'a> {
    pub(super) fn new(
        tool: &'static str,
        start: &'a ResolvedPath,
        context: &'a ToolContext,
        timeout: Option<Duration>,
    ) -> Self {
        Self {
            tool,
            start,
            context,
            timeout,
            started: Instant::now(),
            interruption: OnceLock::new(),
            unreadable_folders: OnceLock::new(),
            ignored: OnceLock::new(),
        }
    }

    /// Returns the path at which the search starts, with its links resolved.
    pub(super) fn root(&self) -> &Path {
        &self.start.real
    }

    /// Looks for a cancel or a timeout and records the first that it finds. Returns whether the search must stop.
    pub(super) fn poll_interruption(&self) -> bool {
        if self.context.cancel.is_cancelled() {
            self.interruption.get_or_init(|| "Canceled: the results are incomplete.".into());
        } else if let Some(timeout) = self.timeout
            && self.started.elapsed() >= timeout
        {
            self.interruption
                .get_or_init(|| format!("Timed out after {timeout:?}: the results are incomplete. Narrow the path."));
        }
        self.is_interrupted()
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interruption.get().is_some()
    }

    /// Visits, level by level, each entry that is neither ignored nor denied to the tool. `may_match` says whether an
    /// ignored entry could have added to the results, in which case the report mentions it.
    pub(super) fn walk(
        &self,
        may_match: impl Fn(&Entry) -> bool,
        mut visit: impl FnMut(&Entry) -> Next,
    ) -> Result<(), ToolError> {
        let should_stop = || self.poll_interruption();
        let walker = walker(&self.context.settings, &should_stop);
        let mut ignored = Ignored::default();
        let walked = walker.walk_reporting_ignored(
            self.root(),
            &mut |entry| if self.is_denied(&entry.relative) { Next::Prune } else { visit(entry) },
            &mut |entry| {
                let is_our_own = entry.relative.iter().any(|name| name == ".crush");
                if may_match(entry) && !is_our_own && !self.is_denied(&entry.relative) {
                    ignored.add(&self.display(&entry.path), entry.kind.is_dir());
                }
            },
        );
        let _ = self.ignored.set(ignored);
        let unreadable_folders = walked.map_err(|error| self.read_error(&error))?;
        let _ = self.unreadable_folders.set(unreadable_folders);
        Ok(())
    }

    /// Whether a deny rule covers a path below the start. If the start is a link, a rule may name either end of it.
    pub(super) fn is_denied(&self, relative: &Path) -> bool {
        let settings = &self.context.settings;
        if settings.rules.deny.is_empty() {
            return false;
        }
        let ResolvedPath { named, real } = self.start;
        let is_denied_under = |start: &Path| settings.rules.hides(self.tool, &start.join(relative), &settings.cwd);
        is_denied_under(real) || (named != real && is_denied_under(named))
    }

    /// Explains why the starting path could not be read.
    pub(super) fn read_error(&self, error: &io::Error) -> ToolError {
        paths::read_error(self.tool, self.root(), error, &self.context.settings)
    }

    pub(super) fn display(&self, path: &Path) -> String {
        paths::display(path, &self.context.settings)
    }

    pub(super) fn max_result_bytes(&self) -> usize {
        self.context.max_output_bytes.saturating_sub(FRAME_BYTES)
    }

    /// Returns `results`, followed by the tool's own `notes` and by notes on what the walk missed.
    pub(super) fn report(&self, results: &str, mut notes: Vec<String>) -> String {
        notes.extend(self.ignored.get().and_then(Ignored::note));
        if let Some(count @ 1..) = self.unreadable_folders.get() {
            notes.push(format!("Folders that could not be read: {count}."));
        }
        if let Some(interruption) = self.interruption.get() {
            notes.push(interruption.clone());
        }
        let results = results.trim_end_matches('\n');
        if notes.is_empty() { results.to_owned() } else { format!("{results}\n\n{}", notes.join("\n")) }
    }
}

/// Makes a walker that follows the workspace's ignore rules. It knows nothing of deny rules.
pub(crate) fn walker<'a>(settings: &'a Settings, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Walker<'a> {
    let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    Walker { workspace: &settings.cwd, ignore_file: settings.global_ignore_file.as_deref(), env, should_stop }
}
