//! `crush serve`.

pub(crate) mod lock;
pub(crate) mod setup;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_http::{Address, Server};

use crate::args::{Global, Start};
use crate::host::Projects;
use crate::logging::{self, Sink};
use crate::signals::Signals;
use crate::status::Status;
use crate::{console, wiring};

#[derive(Debug, clap::Args)]
pub(crate) struct ServeArgs {
    /// Leave the terminal, and exit if no client comes
    #[arg(long, hide = true)]
    on_demand: bool,
}

pub(crate) async fn main(global: &Global, args: ServeArgs, signals: Signals) -> Result<Status, Failure> {
    let launch = wiring::launch(global, &Start::default())?;
    let (places, address) = (Dirs::find(&launch)?, setup::address(global, &launch.env)?);
    let lifetimes = setup::lifetimes(&launch.env, args.on_demand)?;
    let token =
        if matches!(address, Address::Tcp(_)) { Some(setup::server_token(&launch.env, &places)?) } else { None };
    if args.on_demand {
        // Otherwise it would end with its first client's terminal, and keep that client's folder in use.
        crush_process::leave_terminal();
        let _ = std::env::set_current_dir("/");
    }
    let server = Server::bind(&address).await?;
    let log = address.folder(&places.cache).join("crush.log");
    logging::start(if io::stderr().is_terminal() { Sink::Both(log) } else { Sink::File(log) }, global.debug);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %server.address(), "listening");
    console::note(&format!("Listening on {}", server.address()));
    if token.is_some() && launch.env.path(setup::TOKEN_VARIABLE).is_none() {
        console::note(&format!("Its token is in {}", setup::token_file(&places).display()));
    }
    let stop = async { drop(signals.or_interrupted(std::future::pending()).await) };
    server.run(Arc::new(Projects::new(launch)), setup::build(), token, lifetimes, stop).await;
    tracing::info!("stopped");
    Ok(Status::Done)
}
