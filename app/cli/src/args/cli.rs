//! The top of the command line, and the list of commands.

use clap::{ArgAction, Parser};

use super::agents::AgentsArgs;
use super::commands::{
    AccountArgs, DoctorArgs, LogsArgs, McpAction, ProjectsArgs, RecallArgs, ServeArgs, StatsArgs, UpdateArgs,
};
use super::common::{GlobalArgs, JsonFlag, PermissionArgs, StartArgs};
use super::plugin::PluginAction;
use super::run::RunArgs;
use super::session::SessionAction;

const EXIT_STATUS_HELP: &str = "Exit status: 0 done; 1 error; 2 usage; \
    3 stopped by a limit, a loop or a missing approval; 130 and 143 after SIGINT and SIGTERM.";

/// A coding agent for your terminal.
///
/// crush-rs is an independent implementation of Crush, and is not affiliated with Charm.
#[derive(Debug, Parser)]
#[command(name = "crush", version = concat!("version ", env!("CARGO_PKG_VERSION")), disable_version_flag = true)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub global: GlobalArgs,
    #[command(flatten)]
    pub start: StartArgs,
    /// Open the interface and send this prompt. As NAME=FILE, replace one of Crush's own prompts; repeatable
    #[arg(long, value_name = "TEXT")]
    pub prompt: Vec<String>,
    /// Print the version
    #[arg(short, long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    pub command: Option<Subcommand>,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Subcommand {
    /// Run one prompt and print the answer
    #[command(visible_alias = "r", after_help = EXIT_STATUS_HELP)]
    Run(Box<RunArgs>),
    /// List the sessions that are at work in any project, and wait for, answer, steer or stop them
    Agents(AgentsArgs),
    /// Open a session in the interface, even while it works in the background
    Attach {
        /// The session's id as `crush agents` shows it, or the start of that
        id: String,
    },
    /// Serve workspaces that several clients share
    #[command(visible_alias = "server")]
    Serve(ServeArgs),
    /// Serve an editor over the Agent Client Protocol, on stdin and stdout
    Acp(PermissionArgs),
    /// List, print, undo, fork, export and manage sessions
    #[command(visible_aliases = ["sessions", "s"])]
    Session {
        #[command(subcommand)]
        action: Option<SessionAction>,
    },
    /// Search every project's sessions
    Recall(RecallArgs),
    /// List providers and their models
    Models {
        /// Only those with this text in an id or a name
        #[arg(value_name = "TERM")]
        search_words: Vec<String>,
    },
    /// List MCP servers, and sign in to them
    Mcp {
        #[command(subcommand)]
        action: McpAction,
    },
    /// Install, list, update and remove plugins
    #[command(visible_alias = "plugins")]
    Plugin {
        #[command(subcommand)]
        action: PluginAction,
    },
    /// Replace the catalog of providers and models
    UpdateProviders(UpdateArgs),
    /// Sign in to Hyper, Charm's model provider
    #[command(visible_alias = "auth")]
    Login(AccountArgs),
    /// Forget the sign-in to Hyper
    #[command(visible_alias = "signout")]
    Logout(AccountArgs),
    /// Print the settings in force, and where each came from
    Config(JsonFlag),
    /// Check the config, keys, storage, tools and terminal
    Doctor(DoctorArgs),
    /// Print the folders that hold config and state
    Dirs,
    /// Print the project's log
    Logs(LogsArgs),
    /// List the projects that Crush has worked in
    Projects(ProjectsArgs),
    /// Report usage and cost
    Stats(StatsArgs),
    /// Trust this project's config files, and print them
    Trust {
        /// Stop trusting the project
        #[arg(long)]
        revoke: bool,
    },
    /// Print a completion script for a shell
    Completion {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of crush.json
    #[command(hide = true)]
    Schema,
    /// Print the licences of the program and of its built-in data
    Licences,
    /// Print the manual page
    #[command(hide = true)]
    Man,
}
