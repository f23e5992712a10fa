//! The folders that belong to the user and to the project.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::worktree;

use crate::launch::Launch;

/// Where the user's own files are, and where the workspace lies in its project.
#[derive(Debug, Clone)]
pub struct Dirs {
    /// The config that the user writes.
    pub config: PathBuf,
    /// The state that Crush writes: saved choices, trust and the list of projects.
    pub data: PathBuf,
    /// Files that may be lost without harm, such as a server's log.
    pub cache: PathBuf,
    /// The long output of commands and tools. Commands may read it, so it lies outside the folders above. It is `None`
    /// if there is no home folder.
    pub output: Option<PathBuf>,
    pub(crate) home: Option<PathBuf>,
    /// The workspace, which is the folder that Crush was started in.
    pub(crate) cwd: PathBuf,
    pub(crate) git_root: Option<PathBuf>,
}

/// The ways to find one of the user's folders, in the order in which they are tried.
struct UserDir {
    /// Crush's variable, which names the folder itself.
    variable: &'static str,
    /// The XDG variable, which names the folder's parent.
    xdg_variable: &'static str,
    /// The folder's path below `%LOCALAPPDATA%`, on Windows.
    in_local_app_data: Option<&'static str>,
    /// The path of the folder's parent below the home folder.
    in_home: &'static str,
}

const CONFIG: UserDir = UserDir {
    variable: "CRUSH_GLOBAL_CONFIG",
    xdg_variable: "XDG_CONFIG_HOME",
    in_local_app_data: None,
    in_home: ".config",
};
const DATA: UserDir = UserDir {
    variable: "CRUSH_GLOBAL_DATA",
    xdg_variable: "XDG_DATA_HOME",
    in_local_app_data: Some("crush"),
    in_home: ".local/share",
};
const CACHE: UserDir = UserDir {
    variable: "CRUSH_CACHE_DIR",
    xdg_variable: "XDG_CACHE_HOME",
    in_local_app_data: Some(r"crush\cache"),
    in_home: ".cache",
};
const STATE: UserDir = UserDir {
    variable: "CRUSH_STATE_DIR",
    xdg_variable: "XDG_STATE_HOME",
    in_local_app_data: Some("crush-state"),
    in_home: ".local/state",
};

impl UserDir {
    fn find(&self, launch: &Launch, home: Option<&Path>) -> Result<PathBuf, Failure> {
        let env = &launch.env;
        let folder = if let Some(folder) = env.path(self.variable) {
            folder
        } else if let Some(parent) = env.path(self.xdg_variable) {
            parent.join("crush")
        } else if let Some(below) = self.in_local_app_data
            && let Some(base) = local_app_data(env)
        {
            base.join(below)
        } else if let Some(home) = home {
            home.join(self.in_home).join("crush")
        } else {
            return Err(Failure::new("there is no home folder").hint(format!("set HOME or {}", self.variable)));
        };
        Ok(launch.cwd.join(folder))
    }
}

impl Dirs {
    /// Works the folders out from the environment. None of them is created.
    pub fn find(launch: &Launch) -> Result<Self, Failure> {
        let home = launch.env.path("HOME").or_else(std::env::home_dir);
        let home = home.as_deref();
        let data = DATA.find(launch, home)?;
        Ok(Self {
            config: CONFIG.find(launch, home)?,
            cache: CACHE.find(launch, home).unwrap_or_else(|_| data.clone()),
            data,
            output: STATE.find(launch, home).ok().map(|state| real_path(&state.join("output"))),
            home: home.map(real_path),
            cwd: launch.cwd.clone(),
            git_root: launch.cwd.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned),
        })
    }

    /// The top folder of the project. That is the top of its git work tree, or the workspace if there is none.
    pub fn root(&self) -> &Path {
        self.git_root.as_deref().unwrap_or(&self.cwd)
    }

    /// The folders from the project's root down to the workspace.
    pub(crate) fn project_dirs(&self) -> Vec<&Path> {
        let mut dirs: Vec<_> = self.cwd.ancestors().take_while(|dir| dir.starts_with(self.root())).collect();
        dirs.reverse();
        dirs
    }

    /// The same folders, as bases for path patterns.
    pub(crate) fn project_folders(&self) -> Vec<PathBuf> {
        self.project_dirs().into_iter().map(Path::to_owned).collect()
    }

    /// The nearest `.crush` folder in the project, or else the path for a new one in the workspace. A worktree uses
    /// the main checkout's, because its sessions must outlast it.
    pub(crate) fn default_data_dir(&self) -> PathBuf {
        let is_usable = |folder: &Path| folder.is_dir() && self.has_same_owner(folder);
        for dir in self.project_dirs().into_iter().rev() {
            let dir = worktree::in_main_checkout(dir);
            if Some(&dir) == self.home.as_ref() {
                continue;
            }
            let data_dir = dir.join(".crush");
            // After `git clean`, only the folder in the git directory shows where the data directory was.
            if is_usable(&data_dir) || crush_files::folder_in_git(&data_dir).as_deref().is_some_and(is_usable) {
                return data_dir;
            }
        }
        worktree::in_main_checkout(&self.cwd).join(".crush")
    }

    /// Whether `path` belongs to the user who owns the workspace.
    pub(crate) fn has_same_owner(&self, path: &Path) -> bool {
        let owner = |path: &Path| path.metadata().ok().map(|metadata| crush_files::owner(&metadata));
        owner(path) == owner(&self.cwd)
    }

    /// Makes a path from the config absolute. It starts at the home folder after `~`, and otherwise at the workspace.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        if let Some(home) = &self.home
            && let Ok(rest) = Path::new(path).strip_prefix("~")
        {
            return home.join(rest);
        }
        self.cwd.join(path)
    }
}

/// The folder in which Windows programs keep their data. It is `None` on other systems.
pub(crate) fn local_app_data(env: &Environment) -> Option<PathBuf> {
    if cfg!(windows) { env.path("LOCALAPPDATA") } else { None }
}

/// `path` with its links resolved, or `path` itself if that fails.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    crush_files::resolve(path).unwrap_or_else(|_| path.to_owned())
}
