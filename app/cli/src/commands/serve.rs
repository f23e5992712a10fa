//! `crush serve` runs the server whose workspaces several clients can share.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_http::{Address, Role, Server};

use crate::args::{GlobalArgs, ServeArgs};
use crate::logging::{self, Sink};
use crate::output::{self, Status};
use crate::platform::Signals;
use crate::wiring::{self, WorkspaceHost};

pub(crate) async fn main(global: &GlobalArgs, args: ServeArgs, signals: Signals) -> Result<Status, Failure> {
    let launch = wiring::config::launch(global)?;
    let dirs = Dirs::find(&launch)?;
    let address = wiring::server::address(global, &launch.env)?;
    let lifetimes =
        wiring::server::lifetimes(&launch.env, if args.on_demand { Role::OnDemand } else { Role::Standalone })?;
    let token = match address {
        Address::Tcp(_) => Some(wiring::server::server_token(&launch.env, &dirs)?),
        _ => None,
    };
    if args.on_demand {
        // Otherwise the server would end with its first client's terminal, and keep that client's folder in use.
        crush_process::leave_terminal();
        let _ = std::env::set_current_dir("/");
    }
    let server = Server::bind(&address, lifetimes.role).await?;

    let log_file = address.folder(&dirs.cache).join("crush.log");
    let sink = if io::stderr().is_terminal() { Sink::Both(log_file) } else { Sink::File(log_file) };
    logging::start(sink, global.debug);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %server.address(), "listening");
    output::note(&format!("Listening on {}", server.address()));
    if token.is_some() && launch.env.path(wiring::server::TOKEN_VARIABLE).is_none() {
        output::note(&format!("Its token is in {}", wiring::server::token_file(&dirs).display()));
    }

    let stop = async {
        signals.wait().await;
    };
    server.run(Arc::new(WorkspaceHost::for_server(launch)), wiring::server::build(), token, lifetimes, stop).await;
    tracing::info!("stopped");
    Ok(Status::Done)
}
