//! The store that the settings name.

use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_ports::store::SessionStore;
use crush_store::{Archive, MemoryStore, PostgresStore, SqliteStore};

/// `None` for memory.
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

/// The project's own, unless it has none yet. Opening `crush.db` would create it.
pub(crate) fn existing_archive(config: &Config) -> Result<Option<Archive>, Failure> {
    let settings = config.settings();
    if let Storage::Postgres(_) = settings.storage {
        return archive(&settings.storage, config);
    }
    if !crush_store::has_database(&settings.data_dir, &settings.cwd, &config.dirs().data) {
        return Ok(None);
    }
    // Memory has nothing to show, but earlier runs may have.
    archive(&Storage::Sqlite, config)
}

pub(crate) fn or_memory(archive: Option<Archive>) -> Arc<dyn SessionStore> {
    archive.map_or_else(|| Arc::new(MemoryStore::new()) as _, |archive| archive.store())
}
