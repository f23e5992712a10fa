//! Where this user and this project keep secrets, beyond the names that are known everywhere.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::permission::secret_places::{DATABASE_FILES, IN_HOME, MOVED};
use crush_files::Checkout;

use crate::dirs::{Dirs, real_path};

/// `config_files` are those that may hold keys.
pub(crate) fn list(dirs: &Dirs, env: &Environment, data_dir: &Path, config_files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut paths = config_files;
    paths.extend([real_path(&dirs.data), real_path(&dirs.cache), dirs.config.join("crush.json")]);
    let data_dir = real_path(data_dir);
    paths.extend(DATABASE_FILES.iter().chain(&["crush.json"]).map(|name| data_dir.join(name)));
    // In a repository the database is a link into the git directory.
    paths.extend(Checkout::containing(&data_dir).map(|checkout| checkout.our_folder()));
    if let Some(home) = &dirs.home {
        paths.extend(IN_HOME.map(|path| home.join(path)));
    }
    for (variable, below) in MOVED {
        paths.extend(env.path(variable).map(|path| path.join(below)));
    }
    // A user who starts Crush inside such a folder means to work there.
    paths.retain(|path| path.is_absolute() && !dirs.cwd.starts_with(path));
    for path in &mut paths {
        *path = path.components().collect();
    }
    paths.sort();
    paths.dedup();
    paths
}
