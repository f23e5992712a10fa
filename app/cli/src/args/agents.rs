//! The subcommands of `crush agents`.

use super::common::JsonFlag;
use super::run::RunFormat;

#[derive(Debug, clap::Args)]
pub(crate) struct AgentsArgs {
    #[command(subcommand)]
    pub action: Option<AgentAction>,
    #[command(flatten)]
    pub format: JsonFlag,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum AgentAction {
    /// Wait for the turn, then print and exit as `crush run` would; exit with 3 if it needs an answer
    Wait {
        #[command(flatten)]
        agent: NamedAgent,
        /// What to print on stdout; by default, the format that `crush run --bg` was given
        #[arg(long, value_name = "FORMAT", ignore_case = true)]
        output_format: Option<RunFormat>,
    },
    /// Allow the call that the turn is waiting on, once
    Allow(NamedAgent),
    /// Refuse the call that the turn is waiting on
    Deny {
        #[command(flatten)]
        agent: NamedAgent,
        /// What to tell the model, which then goes on; without a message, the turn ends
        message: Vec<String>,
    },
    /// Add a prompt to the running turn, or start another turn in the background
    Send {
        #[command(flatten)]
        agent: NamedAgent,
        /// The prompt
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// End the turn
    Stop(NamedAgent),
}

#[derive(Debug, clap::Args)]
pub(crate) struct NamedAgent {
    /// The session's id as `crush agents` shows it, or the start of that
    pub id: String,
}
