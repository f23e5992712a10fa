//! Works out where a project's checkpoints are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::project::checkpoint::Retention;
use crush_domain::settings::{Settings, Storage};
use crush_files::Checkout;

/// The settings and paths of one project. They never change.
pub(crate) struct Project {
    pub settings: Arc<Settings>,
    /// The project's folder beside its database, for locks and for the files that undo replaces.
    pub folder: PathBuf,
    /// The project's data directory, with links resolved.
    pub data_dir: PathBuf,
    /// The data directory after which the database is named.
    pub database_key: PathBuf,
    /// Crush's own folders, which scans leave out.
    pub excluded_dirs: Vec<PathBuf>,
}

impl Project {
    pub(crate) fn new(settings: Arc<Settings>, checkpoints: &Path, own_folders: &[PathBuf]) -> Self {
        let data_dir = crush_files::resolve(&settings.data_dir).unwrap_or_else(|_| settings.data_dir.clone());
        let database_key = database_key(&data_dir);
        let folder = checkpoints.join(database_name(&database_key));
        let mut excluded_dirs: Vec<_> = own_folders.iter().filter_map(|own| crush_files::resolve(own).ok()).collect();
        excluded_dirs.push(data_dir.clone());
        Self { settings, folder, data_dir, database_key, excluded_dirs }
    }

    pub(crate) fn retention(&self) -> Retention {
        self.settings.checkpoints.unwrap_or_default()
    }

    /// Returns the path of the database, or `None` if checkpoints last only as long as this process.
    pub(crate) fn database_file(&self) -> Option<PathBuf> {
        self.is_on_disk().then(|| self.folder.with_extension("db"))
    }

    /// Returns the folder of the running steps' leases, or `None` if no other process can see the steps.
    pub(crate) fn lease_folder(&self) -> Option<PathBuf> {
        self.is_on_disk().then(|| self.folder.join("running"))
    }

    fn is_on_disk(&self) -> bool {
        self.settings.storage != Storage::Memory
    }
}

/// Returns the path after which the database is named. Sessions that start in a subfolder can have a data directory of
/// their own. They still work on the same files as the rest of the checkout, so all use one database and see each
/// other's steps.
fn database_key(data_dir: &Path) -> PathBuf {
    Checkout::containing(data_dir).map_or_else(|| data_dir.to_owned(), |checkout| checkout.top.join(".crush"))
}

pub(crate) fn database_name(data_dir: &Path) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(data_dir.as_os_str().as_encoded_bytes()))
}
