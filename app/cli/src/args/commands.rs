//! The flags of the commands that have only a few.

use std::num::NonZeroU16;
use std::path::PathBuf;

use super::common::JsonFlag;

#[derive(Debug, clap::Args)]
pub(crate) struct ServeArgs {
    /// Leave the terminal, and exit if no client comes
    #[arg(long, hide = true)]
    pub on_demand: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RecallArgs {
    /// Words that must all be there; put -- before one that starts with a dash
    #[arg(required = true)]
    pub query: Vec<String>,
    /// Search only this project
    #[arg(long)]
    pub here: bool,
    /// Show at most this many sessions
    #[arg(long, value_name = "N", default_value = "20")]
    pub limit: NonZeroU16,
    #[command(flatten)]
    pub format: JsonFlag,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum McpAction {
    /// Connect to each server, and print its state, tools and last error
    #[command(visible_alias = "ls")]
    List(JsonFlag),
    /// Sign in to a server that uses OAuth
    Login { name: String },
    /// Forget a server's token
    Logout { name: String },
}

#[derive(Debug, clap::Args)]
pub(crate) struct UpdateArgs {
    /// A base URL, a JSON file or `embedded`; without it, the list's usual address
    #[arg(value_name = "SOURCE")]
    pub from: Option<String>,
    /// Which list to replace
    #[arg(long, value_name = "LIST", default_value = "catwalk", value_parser = ["catwalk", "hyper"])]
    pub source: String,
}

#[derive(Debug, clap::Args)]
pub(crate) struct AccountArgs {
    /// The only one is hyper
    pub platform: Option<String>,
    /// Sign in again, or sign out without asking
    #[arg(short, long)]
    pub force: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct DoctorArgs {
    /// Also send the model a few small requests, which are billed
    #[arg(long)]
    pub live: bool,
    /// Send them to this model, as MODEL or PROVIDER/MODEL
    #[arg(short, long, requires = "live")]
    pub model: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct LogsArgs {
    /// Keep printing new lines until interrupted
    #[arg(short, long)]
    pub follow: bool,
    /// How many of the last lines to print
    #[arg(short, long, value_name = "N", default_value_t = 1000)]
    pub tail: usize,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ProjectsArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct StatsArgs {
    /// Cover every project that `crush projects` lists
    #[arg(long)]
    pub all: bool,
    /// Cover every project found below this folder, instead of --all
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub crawl_dir: Option<PathBuf>,
    /// Print the numbers as JSON, and write no page
    #[arg(long)]
    pub json: bool,
}
