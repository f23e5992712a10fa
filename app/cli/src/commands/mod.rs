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

use crush_config::{Config, Launch};
use crush_domain::failure::Failure;

use crate::args::{Global, Start};
use crate::{console, trust, wiring};

#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct Format {
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// The turn that is to be taken back may be the one that broke the project's config, or made it need trust.
pub(crate) async fn config_for_undo(global: &Global) -> Result<Config, Failure> {
    let failure = match trusted_config(global).await {
        Ok(config) => return Ok(config),
        Err(failure) => failure,
    };
    let Ok(config) = config_without_project(global).await else { return Err(failure) };
    console::note(&format!("warning: going on without the project's config: {}", failure.message));
    Ok(config)
}

pub(crate) async fn config_without_project(global: &Global) -> Result<Config, Failure> {
    wiring::load(Launch { skips_project_config: true, ..wiring::launch(global, &Start::default())? }).await
}

pub(crate) async fn trusted_config(global: &Global) -> Result<Config, Failure> {
    let config = wiring::config(global, &Start::default()).await?;
    trust::require(&config)?;
    Ok(config)
}
