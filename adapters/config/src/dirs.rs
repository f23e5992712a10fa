//! Where things are kept.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::worktree;

use crate::Launch;

#[derive(Debug, Clone)]
pub struct Dirs {
    /// The user's own configuration.
    pub config: PathBuf,
    /// State that we write: saved choices, trust and the list of projects.
    pub data: PathBuf,
    /// What can be lost, such as a server's log.
    pub cache: PathBuf,
    pub(crate) home: Option<PathBuf>,
    pub(crate) cwd: PathBuf,
    pub(crate) git_root: Option<PathBuf>,
}

impl Dirs {
    pub fn find(launch: &Launch) -> Result<Self, Failure> {
        let Launch { cwd, env, .. } = launch;
        let home = env.path("HOME").or_else(std::env::home_dir);
        let local = local_app_data(env);
        let folder = |own: &str, xdg: &str, on_windows: Option<&str>, in_home: &str| {
            let usual = || {
                local
                    .as_ref()
                    .zip(on_windows)
                    .map(|(local, below)| local.join(below))
                    .or_else(|| Some(home.as_ref()?.join(in_home).join("crush")))
            };
            let folder = env
                .path(own)
                .or_else(|| Some(env.path(xdg)?.join("crush")))
                .or_else(usual)
                .map(|folder| cwd.join(folder));
            folder.ok_or_else(|| Failure::new("there is no home folder").hint(format!("set HOME or {own}")))
        };
        let data = folder("CRUSH_GLOBAL_DATA", "XDG_DATA_HOME", Some("crush"), ".local/share")?;
        Ok(Self {
            config: folder("CRUSH_GLOBAL_CONFIG", "XDG_CONFIG_HOME", None, ".config")?,
            cache: folder("CRUSH_CACHE_DIR", "XDG_CACHE_HOME", Some(r"crush\cache"), ".cache")
                .unwrap_or_else(|_| data.clone()),
            data,
            home: home.as_deref().map(real_path),
            cwd: cwd.clone(),
            git_root: cwd.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned),
        })
    }

    /// The top of the project: of its git work tree, or else the workspace.
    pub fn root(&self) -> &Path {
        self.git_root.as_deref().unwrap_or(&self.cwd)
    }

    /// The folders from the root down to the workspace.
    pub(crate) fn project_dirs(&self) -> Vec<&Path> {
        let mut dirs: Vec<_> = self.cwd.ancestors().take_while(|dir| dir.starts_with(self.root())).collect();
        dirs.reverse();
        dirs
    }

    /// The nearest `.crush` in the project, or else a new one in the workspace.
    pub(crate) fn default_data_dir(&self) -> PathBuf {
        // A worktree's sessions must outlast it.
        let dirs = self
            .project_dirs()
            .into_iter()
            .rev()
            .map(worktree::in_main_checkout)
            .filter(|dir| Some(dir) != self.home.as_ref());
        let is_ours = |folder: &PathBuf| folder.is_dir() && self.has_same_owner(folder);
        // After `git clean`, only the folder in the git directory shows where the data directory was.
        let existing = dirs
            .map(|dir| dir.join(".crush"))
            .find(|data| is_ours(data) || crush_files::folder_in_git(data).as_ref().is_some_and(is_ours));
        existing.unwrap_or_else(|| worktree::in_main_checkout(&self.cwd).join(".crush"))
    }

    pub(crate) fn has_same_owner(&self, path: &Path) -> bool {
        let owner = |path: &Path| path.metadata().ok().map(|metadata| crush_files::owner(&metadata));
        owner(path) == owner(&self.cwd)
    }

    /// A path from the config: under the home folder if it starts with `~`, else relative to the workspace.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        }
    }
}

/// Where programs keep their data, on Windows only.
pub(crate) fn local_app_data(env: &Environment) -> Option<PathBuf> {
    env.path("LOCALAPPDATA").filter(|_| cfg!(windows))
}

/// Where `path` leads, or itself if that cannot be told.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    crush_files::resolve(path).unwrap_or_else(|_| path.to_owned())
}
