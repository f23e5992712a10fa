//! The `crush` binary. It parses the command line, joins the adapters to the engine, and runs one command.
//!
//! No other crate names an adapter. Each module imports only those that come before it in this list:
//!
//! - [`platform`] covers signals, the clock and what else differs between systems.
//! - [`args`] declares the command line.
//! - [`output`] prints results, and [`logging`] writes the log.
//! - [`wiring`] builds adapters and opens a workspace.
//! - [`commands`] has one module for each command.
//!
//! [`helper_process`] stands apart, and takes over when the binary has been started by itself.

mod args;
mod commands;
mod helper_process;
mod logging;
mod output;
mod platform;
mod wiring;

use std::pin::Pin;
use std::process::ExitCode;

use crush_domain::failure::Failure;

use self::args::{Cli, Subcommand};
use self::output::Status;
use self::platform::{Detacher, Signals};

fn main() -> ExitCode {
    if let Some(exit_code) = helper_process::run_if_requested() {
        return exit_code;
    }
    match run(args::parse_or_exit()) {
        Ok(status) => status.into(),
        Err(failure) => Status::Error.explain(&failure).into(),
    }
}

fn run(cli: Cli) -> Result<Status, Failure> {
    let opens_interface = matches!(cli.command, None | Some(Subcommand::Attach { .. }));
    let detacher = if opens_interface { Detacher::prepare() } else { None };
    // Most of the work is waiting for a model. One thread is enough for that, and starts sooner than a pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::new(format!("cannot start: {error}")))?;
    let status = runtime.block_on(dispatch(cli, detacher));
    // A thread may still be blocked reading a terminal or a pipe, so the runtime must not wait for its threads.
    runtime.shutdown_background();
    status
}

async fn dispatch(cli: Cli, detacher: Option<Detacher>) -> Result<Status, Failure> {
    let Cli { global, start, prompt, command, .. } = cli;
    let signals = Signals::listen()?;
    let global = &global;
    let work: Pin<Box<dyn Future<Output = _>>> = match command {
        // These commands handle signals themselves. The others are simply dropped when one arrives.
        None => return commands::interactive::main(global, start, prompt, signals, detacher).await,
        Some(Subcommand::Attach { id }) => return commands::interactive::attach(global, id, signals, detacher).await,
        Some(Subcommand::Agents(args)) => return commands::agents::main(global, args, signals).await,
        Some(Subcommand::Run(args)) => return commands::run::main(global, *args, signals).await,
        Some(Subcommand::Serve(args)) => return commands::serve::main(global, args, signals).await,
        Some(Subcommand::Acp(permissions)) => return commands::acp::main(global, permissions, signals).await,
        Some(Subcommand::Logs(args)) => return commands::logs::main(global, args, signals).await,
        Some(Subcommand::Session { action }) => Box::pin(commands::session::main(global, action)),
        Some(Subcommand::Recall(args)) => Box::pin(commands::recall::main(global, args)),
        Some(Subcommand::Models { search_words }) => Box::pin(commands::models::main(global, search_words)),
        Some(Subcommand::Config(format)) => Box::pin(commands::config::main(global, format)),
        Some(Subcommand::Doctor(args)) => Box::pin(commands::doctor::main(global, args)),
        Some(Subcommand::Dirs) => Box::pin(commands::dirs::main(global)),
        Some(Subcommand::Projects(args)) => Box::pin(commands::projects::main(global, args)),
        Some(Subcommand::Stats(args)) => Box::pin(commands::stats::main(global, args)),
        Some(Subcommand::Trust { revoke: false }) => Box::pin(commands::trust::grant(global)),
        Some(Subcommand::Trust { revoke: true }) => Box::pin(commands::trust::revoke(global)),
        Some(Subcommand::Mcp { action }) => Box::pin(commands::mcp::main(global, action)),
        Some(Subcommand::Plugin { action }) => Box::pin(commands::plugin::main(global, action)),
        Some(Subcommand::Login(args)) => Box::pin(commands::account::login(global, args)),
        Some(Subcommand::Logout(args)) => Box::pin(commands::account::logout(global, args)),
        Some(Subcommand::UpdateProviders(args)) => Box::pin(commands::update_providers::main(global, args)),
        Some(Subcommand::Completion { shell }) => Box::pin(commands::completion::main(shell)),
        Some(Subcommand::Schema) => Box::pin(commands::schema::main()),
        Some(Subcommand::Licences) => Box::pin(commands::licences::main()),
        Some(Subcommand::Man) => Box::pin(commands::man::main()),
    };
    signals.run_until_signal(work).await
}
