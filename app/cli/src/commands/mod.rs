//! Commands that report on a project without opening it: they add nothing to it.

pub(crate) mod completion;
pub(crate) mod config;
pub(crate) mod dirs;
pub(crate) mod doctor;
pub(crate) mod licences;
pub(crate) mod logs;
pub(crate) mod man;
pub(crate) mod models;
pub(crate) mod output;
pub(crate) mod recall;
pub(crate) mod schema;
pub(crate) mod session;

use crush_config::Config;
use crush_domain::failure::Failure;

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
