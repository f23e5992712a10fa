//! `crush update-providers` replaces the stored catalog of providers and models.

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_llm::{Listing, StoredCatalog};
use crush_ports::config::CredentialStore;

use crate::args::{GlobalArgs, UpdateArgs};
use crate::output::{self, Status};
use crate::wiring;

/// The config is only consulted for Hyper's key, so this command works even when the config is broken.
pub(crate) async fn main(global: &GlobalArgs, args: UpdateArgs) -> Result<Status, Failure> {
    let launch = wiring::config::launch(global)?;
    let listing = if args.source == "hyper" { Listing::Hyper } else { Listing::Catwalk };
    let catalog = StoredCatalog::new(&Dirs::find(&launch)?.data, &launch.env);
    let key = if listing == Listing::Hyper { hyper_key(global).await } else { None };
    catalog.replace(listing, args.from.as_deref(), &launch.cwd, key).await?;
    output::print(&format!("SUCCESS\n\n{} provider updated successfully.", args.source))?;
    Ok(Status::Done)
}

async fn hyper_key(global: &GlobalArgs) -> Option<Secret> {
    let config = wiring::config::load(global).await.ok()?;
    config.credential_store().endpoint("hyper", false).await.ok()?.api_key.clone()
}
