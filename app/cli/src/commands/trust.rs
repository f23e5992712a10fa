//! `crush trust` prints the project's config files and trusts them, or takes that trust back.

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_ports::config::TrustStore;
use crush_ports::protocol::TrustRequest;
use crush_ports::servers::ServerSetup;

use crate::args::GlobalArgs;
use crate::output::{self, Status};
use crate::wiring;

/// Trusting a file can reveal others. Each file that a crushrc sources through a computed path takes one more round.
const MAX_ROUNDS: usize = 130;

pub(crate) async fn grant(global: &GlobalArgs) -> Result<Status, Failure> {
    let config = wiring::config::load(global).await?;
    // Asking this adds the project's language servers to the request, which otherwise happens when a file is opened.
    config.server_setup().trusts_found_servers();
    let mut pending = config.trust_store().files_needing_trust();
    for _ in 0..MAX_ROUNDS {
        if let Some(request) = &pending {
            print_files(request)?;
        }
        config.trust_store().trust().await?;
        pending = config.trust_store().untrusted();
        if pending.is_none() {
            output::print(&format!("Trusted {}.", config.dirs().root().display()))?;
            return Ok(Status::Done);
        }
    }
    Err(Failure::new("the project's config changes each time it is loaded")
        .hint("stop it from rewriting its own files"))
}

pub(crate) async fn revoke(global: &GlobalArgs) -> Result<Status, Failure> {
    let root = Config::revoke_trust(&wiring::config::launch(global)?)?;
    output::print(&format!("No longer trusting {}.", root.display()))?;
    Ok(Status::Done)
}

fn print_files(request: &TrustRequest) -> Result<(), Failure> {
    for file in &request.files {
        let content: String = file.content.lines().map(|line| format!("    {line}\n")).collect();
        let punctuation = if content.is_empty() { "." } else { ":" };
        output::print(&format!("{} {}{punctuation}\n{content}", file.path.display(), file.reason))?;
    }
    Ok(())
}
