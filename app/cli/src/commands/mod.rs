//! Commands that report on a project without opening it: they add nothing to it.

pub(crate) mod completion;
pub(crate) mod config;
pub(crate) mod dirs;
pub(crate) mod doctor;
pub(crate) mod logs;
pub(crate) mod man;
pub(crate) mod models;
pub(crate) mod output;
pub(crate) mod schema;
pub(crate) mod session;

use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_ports::store::SessionStore;
use crush_store::{MemoryStore, SqliteStore};

use crate::args::{Global, Start};
use crate::{trust, wiring};

#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct Format {
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
}

pub(crate) async fn trusted_config(global: &Global) -> Result<Config, Failure> {
    let config = wiring::config(global, &Start::default()).await?;
    trust::require(&config)?;
    Ok(config)
}

/// The project's sessions. Opening a database would create it, so an empty store stands in for a missing one.
fn existing_store(settings: &Settings) -> Arc<dyn SessionStore> {
    match settings.data_dir.join("crush.db").try_exists() {
        Ok(false) => Arc::new(MemoryStore::new()),
        _ => Arc::new(SqliteStore::open(&settings.data_dir, &settings.cwd)),
    }
}
