//! The `crush` binary: arguments, wiring and plain output. No other crate names an adapter.

mod account;
mod acp;
mod args;
mod clock;
mod commands;
mod console;
mod host;
mod interactive;
mod internal;
mod logging;
mod mcp;
mod past;
mod platform;
mod projects;
mod run;
mod seat;
mod serve;
mod signals;
mod stats;
mod status;
mod storage;
mod trust;
mod update_providers;
mod wiring;
mod worktree;
mod worktree_location;
mod worktree_sessions;

use std::pin::Pin;
use std::process::ExitCode;

use crush_domain::failure::Failure;

use self::args::{Cli, Subcommand};
use self::signals::Signals;
use self::status::Status;

fn main() -> ExitCode {
    if let Some(status) = internal::intercept() {
        return status;
    }
    let cli = Cli::from_args();
    // The work is waiting for a model, so one thread does it, and starts sooner than a pool.
    let status = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let status = runtime.block_on(dispatch(cli));
            // A thread may still be blocked reading a terminal or a pipe.
            runtime.shutdown_background();
            status
        }
        Err(error) => Err(Failure::new(format!("cannot start: {error}"))),
    };
    status.unwrap_or_else(|failure| Status::Error.because(&failure)).into()
}

async fn dispatch(cli: Cli) -> Result<Status, Failure> {
    let Cli { global, start, prompt, command, .. } = cli;
    let signals = Signals::listen()?;
    let global = &global;
    let work: Pin<Box<dyn Future<Output = _>>> = match command {
        // These five have their own answer to a signal.
        None => return interactive::main(global, start, prompt, signals).await,
        Some(Subcommand::Run(args)) => return run::main(global, *args, signals).await,
        Some(Subcommand::Serve(args)) => return serve::main(global, args, signals).await,
        Some(Subcommand::Acp(latitude)) => return acp::main(global, latitude, signals).await,
        Some(Subcommand::Logs(args)) => return commands::logs::main(global, args, signals).await,
        Some(Subcommand::Session { action }) => Box::pin(commands::session::main(global, action)),
        Some(Subcommand::Recall(args)) => Box::pin(commands::recall::main(global, args)),
        Some(Subcommand::Models { term }) => Box::pin(commands::models::main(global, term)),
        Some(Subcommand::Config(format)) => Box::pin(commands::config::main(global, format)),
        Some(Subcommand::Doctor) => Box::pin(commands::doctor::main(global)),
        Some(Subcommand::Dirs) => Box::pin(commands::dirs::main(global)),
        Some(Subcommand::Projects(args)) => Box::pin(projects::main(global, args)),
        Some(Subcommand::Stats(args)) => Box::pin(stats::main(global, args)),
        Some(Subcommand::Trust { revoke }) => Box::pin(trust::main(global, revoke)),
        Some(Subcommand::Mcp { action }) => Box::pin(mcp::main(global, action)),
        Some(Subcommand::Login(args)) => Box::pin(account::login(global, args)),
        Some(Subcommand::Logout(args)) => Box::pin(account::logout(global, args)),
        Some(Subcommand::UpdateProviders(args)) => Box::pin(update_providers::main(global, args)),
        Some(Subcommand::Completion { shell }) => Box::pin(commands::completion::main(shell)),
        Some(Subcommand::Schema) => Box::pin(commands::schema::main()),
        Some(Subcommand::Licences) => Box::pin(commands::licences::main()),
        Some(Subcommand::Man) => Box::pin(commands::man::main()),
    };
    signals.or_interrupted(work).await
}
