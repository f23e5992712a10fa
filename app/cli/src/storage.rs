//! The store that the settings name.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::settings::{Settings, Storage};
use crush_ports::store::SessionStore;
use crush_store::{Archive, DATABASE_FILE, MemoryStore, PostgresStore, SqliteStore};

/// `None` for memory. SQLite's folder must exist.
pub(crate) fn archive(storage: &Storage, settings: &Settings) -> Result<Option<Archive>, Failure> {
    Ok(match storage {
        Storage::Memory => None,
        Storage::Sqlite => Some(SqliteStore::open(&settings.data_dir, &settings.cwd).into()),
        Storage::Postgres(url) => Some(PostgresStore::open(url, settings)?.into()),
    })
}

/// The project's own, unless it has none yet. Opening `crush.db` would create it.
pub(crate) fn existing_archive(settings: &Settings) -> Result<Option<Archive>, Failure> {
    let is_missing = || matches!(settings.data_dir.join(DATABASE_FILE).try_exists(), Ok(false));
    match &settings.storage {
        Storage::Postgres(_) => archive(&settings.storage, settings),
        _ if is_missing() => Ok(None),
        // Memory has nothing to show, but earlier runs may have.
        _ => archive(&Storage::Sqlite, settings),
    }
}

pub(crate) fn or_memory(archive: Option<Archive>) -> Arc<dyn SessionStore> {
    archive.map_or_else(|| Arc::new(MemoryStore::new()) as _, |archive| archive.store())
}
