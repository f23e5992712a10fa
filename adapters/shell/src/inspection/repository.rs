//! Reads what matters about a git repository before git may run in it without a prompt: whether its config or hooks
//! would make git run a program, and which files git could show.

use std::path::{Path, PathBuf};

use crush_domain::permission::names_a_program;
use crush_domain::settings::Settings;

use super::program::{Output, git};

/// The mode that marks a submodule in git's index.
const SUBMODULE_MODE: &str = "160000";
const MAX_SUBMODULES: usize = 500;
/// `git status` and `git diff` run this hook when they refresh the index.
const INDEX_HOOK: &str = "hooks/post-index-change";
/// Takes the place of a setting's name when the repository cannot be checked, so that it is treated as unsafe.
const UNREADABLE: &str = "its config cannot be checked";

/// The repository that git would use in one folder.
pub(super) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// The folder with the repository's history and config, if git has found one.
    pub git_dir: Option<PathBuf>,
    /// The setting or hook that names a program, here or in a submodule.
    pub program: Option<String>,
    /// The output of `git ls-files --stage -z`.
    index: String,
}

impl Repository {
    /// Reads the repository, and then its submodules until one of them names a program.
    pub(super) async fn read(dir: &Path, settings: &Settings) -> Self {
        let mut repository = Self::read_without_submodules(dir, settings).await;
        let mut pending = repository.submodules();
        let mut count = 0;
        while repository.program.is_none()
            && let Some(folder) = pending.pop()
        {
            count += 1;
            let submodule = Self::read_without_submodules(&folder, settings).await;
            pending.extend(submodule.submodules());
            repository.program = if count > MAX_SUBMODULES { Some(UNREADABLE.to_owned()) } else { submodule.program };
        }
        repository
    }

    async fn read_without_submodules(dir: &Path, settings: &Settings) -> Self {
        let (config, paths, index) = tokio::join!(
            git(&["config", "--list", "--show-scope", "-z"], dir, settings),
            git(&["rev-parse", "--git-path", INDEX_HOOK, "--absolute-git-dir", "--show-toplevel"], dir, settings),
            git(&["ls-files", "--stage", "-z", "--full-name", ":/"], dir, settings),
        );
        let (Some(Output { code: 0, text: config }), Some(paths), Some(index)) = (config, paths, index) else {
            return Self {
                top: dir.to_owned(),
                git_dir: None,
                program: Some(UNREADABLE.to_owned()),
                index: String::new(),
            };
        };
        // Outside a repository there are no lines, and a bare one has no work tree.
        let mut lines = paths.text.lines();
        let hook = lines.next().map(|hook| dir.join(hook));
        let git_dir = lines.next().map(PathBuf::from);
        let top = lines.next().and_then(|top| crush_files::canonical(Path::new(top)).ok());
        let program = find_program(&config, hook.as_deref(), top.as_deref()).map(str::to_owned);
        Self { top: top.unwrap_or_else(|| dir.to_owned()), git_dir, program, index: index.text }
    }

    /// Returns the index's entries in two parts: the mode, object and stage, and then the path.
    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.index.split('\0').filter_map(|entry| entry.split_once('\t'))
    }

    pub(super) fn tracked_files(&self) -> impl Iterator<Item = PathBuf> {
        self.entries().map(|(_, path)| self.top.join(path))
    }

    /// Returns the files that `git add` could stage.
    pub(super) async fn unstaged_files(&self, settings: &Settings) -> Vec<PathBuf> {
        // Finding the changed files would run the repository's filters.
        let changed = if self.program.is_none() { "--modified" } else { "--cached" };
        let listed = git(&["ls-files", "-z", changed, "--others", "--exclude-standard"], &self.top, settings).await;
        match listed {
            Some(listed) => listed.text.split_terminator('\0').map(|path| self.top.join(path)).collect(),
            None => self.tracked_files().collect(),
        }
    }

    /// Returns the folders of the submodules that are checked out.
    fn submodules(&self) -> Vec<PathBuf> {
        let submodules = self.entries().filter(|(details, _)| details.starts_with(SUBMODULE_MODE));
        submodules.map(|(_, path)| self.top.join(path)).filter(|folder| folder.join(".git").exists()).collect()
    }
}

/// Returns the setting or hook that makes it unsafe to run git without asking, if there is one.
fn find_program<'a>(config: &'a str, index_hook: Option<&Path>, top: Option<&Path>) -> Option<&'a str> {
    if let Some(key) = names_a_program(&own_settings(config)) {
        return Some(key);
    }
    if index_hook.is_some_and(Path::exists) {
        return Some(INDEX_HOOK);
    }
    // A work tree without its own `.git` has been pointed elsewhere, so git would show another folder's files.
    if top.is_some_and(|top| !top.join(".git").exists()) {
        return Some("core.worktree");
    }
    None
}

/// Returns the keys and values that come from the repository, and not from the user or the system. In the listing,
/// each setting follows its scope, and a key without a value means `true`.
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
