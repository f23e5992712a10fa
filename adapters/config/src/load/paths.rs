//! The paths that the agent must not freely write or read.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::permission::secret_places::{DATABASE_FILES, IN_HOME, MOVED};
use crush_domain::tool::long_output;
use crush_files::Checkout;

use crate::dirs::{Dirs, real_path};
use crate::layers::ConfigFiles;
use crate::trust::{FileKind, TrustFilter};

/// Crush's own folders, and every file that configures it or that its config runs. By changing one of these, the agent
/// could lift its own restrictions.
pub(super) fn own(dirs: &Dirs, data_dir: &Path, files: &ConfigFiles, trust: &TrustFilter) -> Vec<PathBuf> {
    let mut paths = vec![real_path(&dirs.config), real_path(&dirs.data), real_path(data_dir)];
    paths.extend(dirs.output.clone());
    // A user who starts Crush inside such a folder means to work there.
    paths.retain(|folder| !dirs.cwd.starts_with(folder));
    paths.extend(files.found.iter().cloned());
    paths.extend_from_slice(&files.sourced);
    for file in trust.files() {
        if file.kind != FileKind::Link {
            paths.push(real_path(&file.shown.path));
        }
    }
    paths
}

/// The folder that keeps the project's long output.
pub(super) fn saved_output(dirs: &Dirs, data_dir: &Path) -> Option<PathBuf> {
    Some(long_output::project_folder(dirs.output.as_ref()?, data_dir))
}

/// The places where this user and this project keep secrets, beyond the file names that are secret everywhere.
/// `config_files` are the config files that may hold API keys.
pub(super) fn secret(dirs: &Dirs, env: &Environment, data_dir: &Path, config_files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut paths = config_files;
    paths.extend([real_path(&dirs.data), real_path(&dirs.cache), dirs.config.join("crush.json")]);

    let data_dir = real_path(data_dir);
    paths.push(data_dir.join("crush.json"));
    paths.extend(DATABASE_FILES.iter().map(|name| data_dir.join(name)));
    // In a repository, the database is a link into the git directory.
    if let Some(checkout) = Checkout::containing(&data_dir) {
        paths.push(checkout.our_folder());
    }

    if let Some(home) = &dirs.home {
        paths.extend(IN_HOME.map(|path| home.join(path)));
    }
    for (variable, below) in MOVED {
        if let Some(folder) = env.path(variable) {
            paths.push(folder.join(below));
        }
    }

    // A user who starts Crush inside such a folder means to work there.
    paths.retain(|path| path.is_absolute() && !dirs.cwd.starts_with(path));
    // Collecting the components removes a trailing slash and any `.`.
    for path in &mut paths {
        *path = path.components().collect();
    }
    paths.sort();
    paths.dedup();
    paths
}
