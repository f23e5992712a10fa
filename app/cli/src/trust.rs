//! `crush trust`, and the refusal of other commands to go on without it.

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_ports::config::TrustStore;

use crush_ports::servers::ServerSetup;

use crate::args::{Global, Start};
use crate::status::Status;
use crate::{console, wiring};

/// Each file that a crushrc sources through a computed path comes to light in a round of its own.
const MAX_ROUNDS: usize = 130;

pub(crate) async fn main(global: &Global, revoke: bool) -> Result<Status, Failure> {
    if revoke {
        let root = Config::revoke_trust(&wiring::launch(global, &Start::default())?)?;
        console::print(&format!("No longer trusting {}.", root.display()))?;
        return Ok(Status::Done);
    }
    let config = wiring::config(global, &Start::default()).await?;
    // They would come to light only once a file is opened.
    config.server_setup().trusts_found_servers();
    let mut request = config.trust_store().files_needing_trust();
    // Trusting a file can bring others to light.
    for _ in 0..MAX_ROUNDS {
        for file in request.iter().flat_map(|request| &request.files) {
            let content: String = file.content.lines().map(|line| format!("    {line}\n")).collect();
            let end = if content.is_empty() { "." } else { ":" };
            console::print(&format!("{} {}{end}\n{content}", file.path.display(), file.reason))?;
        }
        config.trust_store().trust().await?;
        request = config.trust_store().untrusted();
        if request.is_none() {
            console::print(&format!("Trusted {}.", config.dirs().root().display()))?;
            return Ok(Status::Done);
        }
    }
    Err(Failure::new("the project's config changes each time it is loaded")
        .hint("stop it from rewriting its own files"))
}

pub(crate) fn require(config: &Config) -> Result<(), Failure> {
    config.trust_store().untrusted_config().map_or(Ok(()), |request| Err(Failure::from(&request)))
}
