//! `crush update-providers`.

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_llm::{Listing, StoredCatalog};
use crush_ports::config::CredentialStore;

use crate::args::{Global, Start};
use crate::status::Status;
use crate::{console, wiring};

#[derive(Debug, clap::Args)]
pub(crate) struct UpdateArgs {
    /// A base URL, a JSON file or `embedded`; without it, the list's usual address
    #[arg(value_name = "SOURCE")]
    from: Option<String>,
    /// Which list to replace
    #[arg(long, value_name = "LIST", default_value = "catwalk", value_parser = ["catwalk", "hyper"])]
    source: String,
}

/// It works even when the config is broken.
pub(crate) async fn main(global: &Global, args: UpdateArgs) -> Result<Status, Failure> {
    let launch = wiring::launch(global, &Start::default())?;
    let listing = if args.source == "hyper" { Listing::Hyper } else { Listing::Catwalk };
    let catalog = StoredCatalog::new(&Dirs::find(&launch)?.data, &launch.env);
    let key = if listing == Listing::Hyper { hyper_key(global).await } else { None };
    catalog.replace(listing, args.from.as_deref(), &launch.cwd, key).await?;
    console::print(&format!("SUCCESS\n\n{} provider updated successfully.", args.source))?;
    Ok(Status::Done)
}

async fn hyper_key(global: &Global) -> Option<Secret> {
    let config = wiring::config(global, &Start::default()).await.ok()?;
    config.credential_store().endpoint("hyper", false).await.ok()?.api_key.clone()
}
