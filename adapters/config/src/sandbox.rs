//! The bounds of a workspace's sandbox, from its settings and the layout of its repository.

use std::path::{Path, PathBuf};

use crush_domain::permission::sandbox::{self, CACHES, Cache, SandboxPolicy};
use crush_domain::permission::secret_places::IN_GIT_DIRECTORY;
use crush_domain::secret;
use crush_domain::settings::Settings;
use crush_ports::catalog::Catalog;
use serde_json::Value;

use crate::dirs::{Dirs, real_path};
use crate::json::Object;
use crate::layers::PROJECT_FILES;
use crate::{file, mask};

/// What makes git run something, or look elsewhere for what does.
const GIT_CONFIG: [&str; 4] = ["commondir", "config", "config.worktree", "hooks"];
const MAX_POINTER_BYTES: u64 = 4096;
const MAX_MODULE_DEPTH: usize = 8;

pub(crate) fn bounds(
    settings: &Settings,
    dirs: &Dirs,
    also_writable: Vec<PathBuf>,
    has_network: bool,
) -> SandboxPolicy {
    let Settings { cwd, env, data_dir, .. } = settings;
    let in_home = |path: &str| dirs.home.as_ref().map(|home| home.join(path));
    let git = dirs.git_root.as_deref().and_then(git_folder);
    // Commands get a `/tmp` of their own.
    let temporary =
        env.path("TMPDIR").filter(|path| path.is_absolute() && real_path(path) != real_path("/tmp".as_ref()));
    let mut writable: Vec<_> = [cwd.clone()]
        .into_iter()
        .chain(git.clone())
        .chain(temporary)
        .chain(also_writable)
        .map(|path| real_path(&path))
        .collect();
    writable.sort();
    writable.dedup_by(|inner, outer| inner.starts_with(outer));

    let mut guarded: Vec<_> = PROJECT_FILES.iter().chain(&[".crush"]).map(|name| cwd.join(name)).collect();
    guarded.extend(settings.paths.own.iter().cloned());
    guarded.extend(dirs.git_root.iter().map(|root| root.join(".git")).filter(|path| !path.is_dir()));
    git.iter().for_each(|git| guard_repository(git, &mut guarded, 0));
    guarded.retain(|path| !cwd.starts_with(path));
    guarded.sort();

    // Git may track a project's config. Whether that is hidden is decided for each command, like its other secrets.
    let is_of_project = |path: &Path| {
        path.starts_with(dirs.root()) && ![&dirs.config, &dirs.data, data_dir].iter().any(|own| path.starts_with(own))
    };
    let is_project_config = |path: &PathBuf| settings.paths.own.contains(path) && is_of_project(path);
    let mut hidden: Vec<_> = settings.paths.secret.iter().filter(|path| !is_project_config(path)).cloned().collect();
    // Each git directory, of the repository, a worktree or a submodule, can hold sessions.
    let git_folders = guarded.iter().filter(|path| path.ends_with("commondir")).filter_map(|path| path.parent());
    hidden.extend(git_folders.map(|folder| folder.join(IN_GIT_DIRECTORY)));

    let cache = |(variable, usual, is_disposable): (&str, &str, bool)| {
        let path = env.path(variable).filter(|path| path.is_absolute()).or_else(|| in_home(usual))?;
        Some(Cache { variable: variable.into(), path: real_path(&path), is_disposable })
    };
    let programs = env.path("PATH").map(|path| std::env::split_paths(&path).collect::<Vec<_>>());
    SandboxPolicy {
        has_network,
        writable,
        guarded,
        hidden,
        caches: CACHES.into_iter().filter_map(cache).collect(),
        needed: dirs
            .home
            .iter()
            .cloned()
            .chain([dirs.root().to_owned()])
            .chain(programs.into_iter().flatten())
            .collect(),
        withheld: Vec::new(),
    }
}

/// The folder in which git keeps the objects and branches of a checkout. A command may have written a pointer, so
/// one counts only if what it points at, which the command could not write, agrees.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let follow = |pointer: &Path, prefix: &str| {
        let text = file::read_start(pointer, MAX_POINTER_BYTES).ok()??;
        crush_files::canonical(pointer.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
    };
    let own = follow(&dot_git, "gitdir:").filter(|own| own.join("HEAD").is_file())?;
    if own.parent()?.ends_with("worktrees") && follow(&own.join("gitdir"), "")? == dot_git {
        return own.ancestors().nth(2).filter(|common| common.join("objects").is_dir()).map(Path::to_owned);
    }
    root.ancestors().skip(1).any(|above| own.starts_with(above.join(".git/modules"))).then_some(own)
}

fn guard_repository(git: &Path, guarded: &mut Vec<PathBuf>, depth: usize) {
    guarded.extend(GIT_CONFIG.map(|name| git.join(name)));
    for worktree in subfolders(&git.join("worktrees")) {
        guarded.extend(["commondir", "config.worktree", "gitdir"].map(|name| worktree.join(name)));
    }
    guard_modules(&git.join("modules"), guarded, depth);
}

/// A submodule's name may hold slashes.
fn guard_modules(folder: &Path, guarded: &mut Vec<PathBuf>, depth: usize) {
    for inner in subfolders(folder).filter(|_| depth < MAX_MODULE_DEPTH) {
        let guard = if inner.join("HEAD").is_file() { guard_repository } else { guard_modules };
        guard(&inner, guarded, depth + 1);
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// The variables that hold a key: by their names, by being named in the config or the catalog, or by their values.
pub(crate) fn keys(settings: &Settings, config: &Object, catalog: &dyn Catalog) -> Vec<String> {
    fn templates<'a>(key: &str, value: &'a Value) -> Vec<&'a str> {
        match value {
            Value::String(text) if key == "storage" || secret::is_secret_name(key) => vec![text],
            Value::Object(object) => object.iter().flat_map(|(key, inner)| templates(key, inner)).collect(),
            _ => Vec::new(),
        }
    }
    let known = catalog.providers();
    let written = config.iter().filter(|(key, _)| *key != "env").flat_map(|(key, value)| templates(key, value));
    let templates = written.chain(known.iter().map(|provider| &*provider.api_key));
    // A command that fetches a key names such as HOME.
    let references =
        templates.filter(|text| !text.contains("$(") && !text.contains('`')).flat_map(|text| text.split('$').skip(1));
    let named: Vec<_> = references
        .filter_map(|rest| rest.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next())
        .collect();
    let literal = config.get("providers").map(|providers| mask::secrets("", providers)).unwrap_or_default();
    let holds_key = |name: &&str| {
        let value = settings.env.get(name).unwrap_or_default();
        sandbox::is_credential(name)
            || named.iter().any(|named| named == name || name.strip_prefix("CRUSH_") == Some(named))
            || literal.iter().any(|key| key.redact(value) != value)
    };
    settings.env.iter().filter_map(|(name, _)| name.to_str()).filter(holds_key).map(str::to_owned).collect()
}
