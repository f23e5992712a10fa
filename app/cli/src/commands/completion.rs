//! `crush completion` prints a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;
use crush_domain::failure::Failure;

use crate::args::Cli;
use crate::output::{self, Status};

pub(crate) async fn main(shell: Shell) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crush", &mut script);
    output::verbatim(&script).await
}
