//! `crush completion`.

use clap::CommandFactory;
use clap_complete::Shell;
use crush_domain::failure::Failure;

use super::output;
use crate::args::Cli;
use crate::status::Status;

pub(crate) async fn main(shell: Shell) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crush", &mut script);
    output::verbatim(&script).await
}
