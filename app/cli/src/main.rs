//! The `crush` binary: arguments, wiring and plain output. No other crate names an adapter.

mod args;
mod clock;
mod console;
mod interactive;
mod logging;
mod run;
mod signals;
mod status;
mod trust;
mod wiring;

use std::process::ExitCode;

use crush_domain::failure::Failure;

use self::args::{Cli, Subcommand};
use self::signals::Signals;
use self::status::Status;

fn main() -> ExitCode {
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
    let Cli { global, start, command, .. } = cli;
    let signals = Signals::listen()?;
    match command {
        None => interactive::main(&global, start, signals).await,
        Some(Subcommand::Run(args)) => run::main(&global, *args, signals).await,
        Some(Subcommand::Trust { revoke }) => signals.or_interrupted(trust::main(&global, revoke)).await,
    }
}
