//! Works out what the sandbox lets commands write and see, from the settings and the layout of the repository.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::permission::sandbox::{self, CACHES, Cache, SandboxPolicy};
use crush_domain::permission::secret_places::IN_GIT_DIRECTORY;
use crush_domain::secret;
use crush_domain::settings::Settings;
use crush_ports::catalog::Catalog;
use serde_json::Value;

use crate::dirs::{Dirs, real_path};
use crate::json::Object;
use crate::layers::PROJECT_FILES;
use crate::{expand, file, mask};

/// The entries of a git directory that make git run something, or make it look elsewhere for such entries.
const GIT_CONFIG: [&str; 4] = ["commondir", "config", "config.worktree", "hooks"];
/// The same for the git directory of a linked worktree.
const WORKTREE_CONFIG: [&str; 3] = ["commondir", "config.worktree", "gitdir"];
const MAX_POINTER_BYTES: u64 = 4096;
const MAX_SUBMODULE_DEPTH: usize = 8;

/// The part of the policy that is about files. It allows no network and withholds no variable.
pub(super) fn file_policy(settings: &Settings, dirs: &Dirs, also_writable: Vec<PathBuf>) -> SandboxPolicy {
    let git_dir = dirs.git_root.as_deref().and_then(verified_git_dir);
    let guarded = guarded_paths(settings, dirs, git_dir.as_deref());
    SandboxPolicy {
        has_network: false,
        writable: writable_paths(settings, git_dir, also_writable),
        hidden: hidden_paths(settings, dirs, &guarded),
        guarded,
        caches: caches(&settings.env, dirs),
        needed: needed_paths(&settings.env, dirs),
        withheld: Vec::new(),
    }
}

/// The folders that commands may write. None of them lies inside another.
fn writable_paths(settings: &Settings, git_dir: Option<PathBuf>, also_writable: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut paths = also_writable;
    paths.push(settings.cwd.clone());
    if let Some(git_dir) = git_dir {
        paths.push(git_dir);
    }
    // The machine's `/tmp` stays out, because commands get one of their own.
    if let Some(temp_dir) = settings.env.path("TMPDIR")
        && temp_dir.is_absolute()
        && real_path(&temp_dir) != real_path(Path::new("/tmp"))
    {
        paths.push(temp_dir);
    }
    let mut paths: Vec<_> = paths.iter().map(|path| real_path(path)).collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// The paths that stay read-only even inside a writable folder, because they configure Crush or git.
fn guarded_paths(settings: &Settings, dirs: &Dirs, git_dir: Option<&Path>) -> Vec<PathBuf> {
    let cwd = &settings.cwd;
    let mut paths = vec![cwd.join(".crush")];
    paths.extend(PROJECT_FILES.map(|name| cwd.join(name)));
    paths.extend_from_slice(&settings.paths.own);
    // In a worktree or a submodule, `.git` is a file that points to the git directory.
    if let Some(root) = &dirs.git_root
        && !root.join(".git").is_dir()
    {
        paths.push(root.join(".git"));
    }
    if let Some(git_dir) = git_dir {
        paths.extend(repository_config(git_dir, 0));
    }
    paths.retain(|path| !cwd.starts_with(path));
    paths.sort();
    paths
}

/// The paths that commands cannot read.
fn hidden_paths(settings: &Settings, dirs: &Dirs, guarded: &[PathBuf]) -> Vec<PathBuf> {
    let own_folders = [&dirs.config, &dirs.data, &settings.data_dir];
    let mut paths = Vec::new();
    for path in &settings.paths.secret {
        // Git may track a project's config, so each command decides whether to hide it, as for its other secrets.
        let is_in_project = path.starts_with(dirs.root()) && !own_folders.iter().any(|own| path.starts_with(own));
        let is_project_config = is_in_project && settings.paths.own.contains(path);
        if !is_project_config {
            paths.push(path.clone());
        }
    }
    // Every git directory, whether of the repository, a worktree or a submodule, can hold sessions.
    for path in guarded {
        if path.ends_with("commondir")
            && let Some(git_dir) = path.parent()
        {
            paths.push(git_dir.join(IN_GIT_DIRECTORY));
        }
    }
    paths
}

/// The caches of compilers and package managers, wherever this user has them.
fn caches(env: &Environment, dirs: &Dirs) -> Vec<Cache> {
    let mut caches = Vec::new();
    for (variable, in_home, is_disposable) in CACHES {
        let configured = env.path(variable).filter(|path| path.is_absolute());
        let default = dirs.home.as_ref().map(|home| home.join(in_home));
        if let Some(path) = configured.or(default) {
            caches.push(Cache { variable: variable.into(), path: real_path(&path), is_disposable });
        }
    }
    caches
}

/// The folders that commands must see even if they lie in the machine's `/tmp`: the home folder, the project, the
/// saved output and the folders in `PATH`.
fn needed_paths(env: &Environment, dirs: &Dirs) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(dirs.home.clone());
    paths.push(dirs.root().to_owned());
    paths.extend(dirs.output.clone());
    if let Some(search_path) = env.path("PATH") {
        paths.extend(std::env::split_paths(&search_path));
    }
    paths
}

/// The folder in which git keeps the objects and branches of the checkout at `root`. It will be writable.
///
/// A command may have written the pointer in `.git`, so a pointer counts only if its target, which the command could
/// not write, agrees. `crush_files::Checkout` believes any pointer, and so must not be used here.
fn verified_git_dir(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let git_dir = follow_pointer(&dot_git, "gitdir:")?;
    if !git_dir.join("HEAD").is_file() {
        return None;
    }
    // A linked worktree's git directory is `<shared>/worktrees/<name>`, and it points back to the worktree.
    let parent = git_dir.parent()?;
    if parent.ends_with("worktrees") && follow_pointer(&git_dir.join("gitdir"), "")? == dot_git {
        let shared = parent.parent()?;
        return shared.join("objects").is_dir().then(|| shared.to_owned());
    }
    // A submodule's git directory lies in the `.git/modules` of a repository above it.
    let is_submodule = root.ancestors().skip(1).any(|above| git_dir.starts_with(above.join(".git/modules")));
    is_submodule.then_some(git_dir)
}

/// The real path that one of git's pointer files names after `prefix`.
fn follow_pointer(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let text = file::read_start(pointer, MAX_POINTER_BYTES).ok()??;
    let target = text.strip_prefix(prefix)?.trim();
    crush_files::canonical(pointer.parent()?.join(target)).ok()
}

/// The config of a git directory, and that of its worktrees and submodules.
fn repository_config(git_dir: &Path, depth: usize) -> Vec<PathBuf> {
    let mut paths = Vec::from(GIT_CONFIG.map(|name| git_dir.join(name)));
    for worktree in subfolders(&git_dir.join("worktrees")) {
        paths.extend(WORKTREE_CONFIG.map(|name| worktree.join(name)));
    }
    paths.extend(submodule_config(&git_dir.join("modules"), depth));
    paths
}

/// The config of the submodules below `folder`. They may be several levels down, since a name may hold slashes.
fn submodule_config(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if depth >= MAX_SUBMODULE_DEPTH {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for inner in subfolders(folder) {
        if inner.join("HEAD").is_file() {
            paths.extend(repository_config(&inner, depth + 1));
        } else {
            paths.extend(submodule_config(&inner, depth + 1));
        }
    }
    paths
}

/// The folders in `folder`, without links to folders.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}

/// The variables that commands do not get, because they hold a credential. That shows in a variable's name, in its
/// use by the config or the catalog, or in its value being a provider's key.
pub(super) fn withheld_variables(env: &Environment, config: &Object, catalog: &dyn Catalog) -> Vec<String> {
    let known_providers = catalog.providers();
    let mut templates: Vec<_> = known_providers.iter().map(|provider| provider.api_key.as_str()).collect();
    for (key, value) in config {
        if key != "env" {
            templates.extend(secret_templates(key, value));
        }
    }
    // A command that fetches a key also names harmless variables, such as `HOME`.
    templates.retain(|template| !expand::has_command(template));
    let referenced: Vec<_> = templates.into_iter().flat_map(expand::variable_names).collect();
    let literal_keys = config.get("providers").map(|providers| mask::secrets("", providers)).unwrap_or_default();

    let mut withheld = Vec::new();
    for name in env.iter().filter_map(|(name, _)| name.to_str()) {
        let value = env.get(name).unwrap_or_default();
        let is_referenced =
            referenced.contains(&name) || name.strip_prefix("CRUSH_").is_some_and(|rest| referenced.contains(&rest));
        if sandbox::is_credential(name) || is_referenced || literal_keys.iter().any(|key| key.redact(value) != value) {
            withheld.push(name.to_owned());
        }
    }
    withheld
}

/// The values of the settings that hold a secret, in `value` and below it. `value` is under `key`.
fn secret_templates<'a>(key: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::String(text) if key == "storage" || secret::is_secret_name(key) => vec![text],
        Value::Object(object) => object.iter().flat_map(|(key, inner)| secret_templates(key, inner)).collect(),
        _ => Vec::new(),
    }
}
