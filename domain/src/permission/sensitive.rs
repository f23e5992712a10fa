//! Recognises files whose change can make Crush or git run something, or can remove a rule. Writing them asks even if
//! an allow rule covers them.

use std::ffi::OsStr;
use std::path::Path;

use super::access::ResolvedPath;
use super::secret_places::is_env_name;
use super::settings::{CONFIG_FILES, PermissionSettings};

const CONFIG_FOLDERS: [&str; 2] = [".crush", ".git"];
const CLAUDE_SETTINGS: [&str; 2] = ["settings.json", "settings.local.json"];

/// Files and folders whose commands git, a shell, an editor or another agent runs without being asked.
const RUN_AUTOMATICALLY: [&str; 7] =
    [".envrc", ".githooks", ".husky", ".mcp.json", ".pre-commit-config.yaml", ".vscode/tasks.json", "lefthook.yml"];

pub(super) fn is_run_automatically(place: &ResolvedPath) -> bool {
    let mut paths = place.spellings().into_iter().flat_map(Path::ancestors);
    paths.any(|path| RUN_AUTOMATICALLY.iter().any(|known| path.ends_with(known)))
}

/// Whether `place` holds a repository's history. A lock file does not, and removing a stale one is routine.
pub(super) fn is_git_data(place: &ResolvedPath) -> bool {
    let is_lock = place.real.extension().is_some_and(|extension| extension == "lock");
    !is_lock && place.real.iter().any(|name| name == ".git")
}

fn is_env_file(place: &ResolvedPath) -> bool {
    let mut names = place.spellings().into_iter().filter_map(|path| path.file_name()?.to_str());
    names.any(|name| is_env_name(&name.to_ascii_lowercase()))
}

/// Whether `place` is one of the files that rules are read from.
pub(super) fn is_config_file(place: &ResolvedPath) -> bool {
    place.spellings().into_iter().any(|path| {
        let Some(name) = path.file_name() else { return false };
        let is_in_claudes_folder = path.parent().is_some_and(|folder| folder.ends_with(".claude"));
        is_among(name, &CONFIG_FILES) || (is_in_claudes_folder && is_among(name, &CLAUDE_SETTINGS))
    })
}

/// Whether `place` configures Crush or git: a config file, an `.env`, or anything in their folders.
pub(super) fn is_own_config(place: &ResolvedPath, settings: PermissionSettings<'_>) -> bool {
    let is_in_own_folder = |path: &Path| {
        path.strip_prefix(settings.cwd).unwrap_or(path).iter().any(|name| is_among(name, &CONFIG_FOLDERS))
            || settings.paths.own.iter().any(|own| path.starts_with(own))
    };
    is_env_file(place) || is_config_file(place) || place.spellings().into_iter().any(is_in_own_folder)
}

/// Whether removing or replacing the folder at `place` would take a config file with it.
pub(super) fn holds_own_config(place: &ResolvedPath, settings: PermissionSettings<'_>) -> bool {
    let mut files = settings.paths.config_files.iter();
    files.any(|file| file.starts_with(&place.real) && !settings.cwd.starts_with(&place.real))
}

/// Whether `name` is one of `names`. Case is ignored because many disks ignore it.
fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
}
