//! Opens what a project keeps: its sessions, its checkpoints and the index for recall.

use std::path::Path;
use std::sync::Arc;

use crush_checkpoint::DiskCheckpoints;
use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::output::OutputStore;
use crush_ports::store::SessionStore;
use crush_store::{Archive, MemoryStore, PostgresStore, RecallIndex, SourceRegistry, SqliteStore};

/// Opens the database that `storage` names. Returns `None` for memory.
pub(crate) fn archive(storage: &Storage, config: &Config) -> Result<Option<Archive>, Failure> {
    let settings = config.settings();
    Ok(match storage {
        Storage::Memory => None,
        Storage::Sqlite => {
            Some(SqliteStore::open_for_project(&settings.data_dir, &settings.cwd, &config.dirs().data).into())
        }
        Storage::Postgres(url) => Some(PostgresStore::open(url, &settings)?.into()),
    })
}

/// Opens the project's database. Returns `None` if there is no `crush.db` yet, since opening it would create it.
pub(crate) fn existing_archive(config: &Config) -> Result<Option<Archive>, Failure> {
    let settings = config.settings();
    if let Storage::Postgres(_) = settings.storage {
        return archive(&settings.storage, config);
    }
    if !crush_store::has_database(&settings.data_dir, &settings.cwd, &config.dirs().data) {
        return Ok(None);
    }
    // Even if sessions are now kept in memory, earlier runs may have stored some in SQLite.
    archive(&Storage::Sqlite, config)
}

/// The store of the project's [`existing_archive`], or an empty one if it has none.
pub(crate) fn existing_store(config: &Config) -> Result<Arc<dyn SessionStore>, Failure> {
    Ok(store_or_memory(existing_archive(config)?))
}

pub(super) fn store_or_memory(archive: Option<Archive>) -> Arc<dyn SessionStore> {
    match archive {
        Some(archive) => archive.store(),
        None => Arc::new(MemoryStore::new()),
    }
}

pub(crate) fn create_data_dir(data_dir: &Path, cwd: &Path) -> Result<(), Failure> {
    crush_store::create_data_dir(data_dir, cwd).map_err(|error| {
        Failure::new(format!("cannot create {}: {error}", data_dir.display()))
            .hint("choose another place with --data-dir, or use --storage memory")
    })
}

pub(crate) fn checkpoints(config: &Config) -> Arc<dyn Checkpoints> {
    let dirs = config.dirs();
    let mut own_folders = vec![dirs.data.clone(), dirs.cache.clone()];
    own_folders.extend(dirs.output.clone());
    Arc::new(DiskCheckpoints::new(config.settings(), &dirs.data.join("checkpoints"), own_folders))
}

pub(crate) fn saved_output(config: &Config) -> Arc<dyn OutputStore> {
    Arc::new(crush_shell::OutputFiles::new(&config.settings()))
}

pub(crate) fn recall_index(config: &Config) -> RecallIndex {
    RecallIndex::new(SourceRegistry {
        settings: config.settings(),
        global_data_dir: config.dirs().data.clone(),
        cache_dir: config.dirs().cache.clone(),
        secrets: config.credential_store().secrets_in_config(),
        secrets_of: Config::secrets_of,
    })
}
