//! The command line, as clap types. Their doc comments are the help text, so a change to one is visible to users.

mod agents;
mod cli;
mod commands;
mod common;
mod parse;
mod plugin;
mod run;
mod session;

pub(crate) use self::agents::{AgentAction, AgentsArgs};
pub(crate) use self::cli::{Cli, Subcommand};
pub(crate) use self::commands::{
    AccountArgs, DoctorArgs, LogsArgs, McpAction, ProjectsArgs, RecallArgs, ServeArgs, StatsArgs, UpdateArgs,
};
pub(crate) use self::common::{GlobalArgs, JsonFlag, PermissionArgs, StartArgs};
pub(crate) use self::parse::parse_or_exit;
pub(crate) use self::plugin::{MarketplaceAction, NamedPlugin, PluginAction, PluginUpdateArgs};
pub(crate) use self::run::RunArgs;
pub(crate) use self::session::{
    ApplyArgs, CompactArgs, CopyArgs, ExportArgs, ExportFormat, ForkArgs, OptionalSession, RequiredSession,
    SessionAction, UndoArgs, UndoFlags,
};
