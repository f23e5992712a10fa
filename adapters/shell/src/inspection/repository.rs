//! What git would run, and could show, in one folder.

use std::path::{Path, PathBuf};

use crush_domain::permission::names_a_program;
use crush_domain::settings::Settings;

use super::{Printed, run};

const SUBMODULE_MODE: &str = "160000";
const MAX_SUBMODULES: usize = 500;
/// `git status` and `git diff` run this hook when they refresh the index.
const INDEX_HOOK: &str = "hooks/post-index-change";
const UNREADABLE: &str = "its config cannot be checked";

pub(super) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// The setting or hook that names a program, here or in a submodule.
    pub program: Option<String>,
    /// The output of `git ls-files --stage -z`.
    index: String,
}

impl Repository {
    pub(super) async fn read(dir: &Path, settings: &Settings) -> Self {
        let mut repository = Self::read_alone(dir, settings).await;
        let mut pending = repository.submodules();
        let mut count = 0;
        while repository.program.is_none()
            && let Some(folder) = pending.pop()
        {
            count += 1;
            let submodule = Self::read_alone(&folder, settings).await;
            pending.extend(submodule.submodules());
            repository.program = if count > MAX_SUBMODULES { Some(UNREADABLE.to_owned()) } else { submodule.program };
        }
        repository
    }

    async fn read_alone(dir: &Path, settings: &Settings) -> Self {
        let (config, paths, index) = tokio::join!(
            git(&["config", "--list", "--show-scope", "-z"], dir, settings),
            git(&["rev-parse", "--git-path", INDEX_HOOK, "--show-toplevel"], dir, settings),
            git(&["ls-files", "--stage", "-z", "--full-name", ":/"], dir, settings),
        );
        let (Some(Printed { code: 0, text: config }), Some(paths), Some(index)) = (config, paths, index) else {
            return Self { top: dir.to_owned(), program: Some(UNREADABLE.to_owned()), index: String::new() };
        };
        // Outside a repository there is neither line, and a bare one has no work tree.
        let mut lines = paths.text.lines();
        let hook = lines.next().map(|hook| dir.join(hook));
        let top = lines.next().and_then(|top| crush_files::canonical(Path::new(top)).ok());
        let program = if let Some(key) = names_a_program(&own_settings(&config)) {
            Some(key.to_owned())
        } else if hook.is_some_and(|hook| hook.exists()) {
            Some(INDEX_HOOK.to_owned())
        } else if top.as_ref().is_some_and(|top| !top.join(".git").exists()) {
            Some("core.worktree".to_owned())
        } else {
            None
        };
        Self { top: top.unwrap_or_else(|| dir.to_owned()), program, index: index.text }
    }

    /// Each entry is a mode, an object and a stage, and after a tab the path.
    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.index.split('\0').filter_map(|entry| entry.split_once('\t'))
    }

    pub(super) fn tracked_files(&self) -> impl Iterator<Item = PathBuf> {
        self.entries().map(|(_, path)| self.top.join(path))
    }

    /// The files that `git add` could stage.
    pub(super) async fn unstaged_files(&self, settings: &Settings) -> Vec<PathBuf> {
        // Finding the changed files would run the repository's filters.
        let changed = if self.program.is_none() { "--modified" } else { "--cached" };
        let listed = git(&["ls-files", "-z", changed, "--others", "--exclude-standard"], &self.top, settings).await;
        match listed {
            Some(listed) => listed.text.split_terminator('\0').map(|path| self.top.join(path)).collect(),
            None => self.tracked_files().collect(),
        }
    }

    fn submodules(&self) -> Vec<PathBuf> {
        let submodules = self.entries().filter(|(facts, _)| facts.starts_with(SUBMODULE_MODE));
        submodules.map(|(_, path)| self.top.join(path)).filter(|folder| folder.join(".git").exists()).collect()
    }
}

/// The keys and values that come from the repository, and not from the user or the system.
fn own_settings(listing: &str) -> Vec<(&str, &str)> {
    let fields: Vec<_> = listing.split('\0').collect();
    let mut settings = Vec::new();
    for pair in fields.chunks(2) {
        if let ["local" | "worktree", setting] = pair {
            settings.push(setting.split_once('\n').unwrap_or((setting, "true")));
        }
    }
    settings
}

/// Runs git without the file monitor, through which even `ls-files` can run a program.
pub(super) async fn git(arguments: &[impl AsRef<str>], dir: &Path, settings: &Settings) -> Option<Printed> {
    let mut words = vec!["-c", "core.fsmonitor=false"];
    words.extend(arguments.iter().map(AsRef::as_ref));
    run("git", &words, dir, settings).await
}
