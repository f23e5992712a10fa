//! The command line.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Args, Command, CommandFactory, FromArgMatches, Parser};
use crush_domain::failure::Failure;
use crush_domain::permission::{Mode, Rule};
use crush_domain::worktree;

use crate::account::AccountArgs;
use crate::commands::logs::LogsArgs;
use crate::commands::{Format, session};
use crate::projects::ProjectsArgs;
use crate::run::{self, Report, RunArgs};
use crate::serve::ServeArgs;
use crate::stats::StatsArgs;
use crate::status::Status;
use crate::update_providers::UpdateArgs;

/// A coding agent for your terminal.
///
/// crush-rs is an independent implementation of Crush, and is not affiliated with Charm.
#[derive(Debug, Parser)]
#[command(name = "crush", version = concat!("version ", env!("CARGO_PKG_VERSION")), disable_version_flag = true)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(flatten)]
    pub start: Start,
    /// Open the interface and send this
    #[arg(long, value_name = "TEXT")]
    pub prompt: Option<String>,
    /// Print the version
    #[arg(short, long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    pub command: Option<Subcommand>,
}

#[derive(Debug, Clone, Args)]
pub(crate) struct Global {
    /// Work in this folder
    #[arg(short, long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Keep the project's database and log here
    #[arg(short = 'D', long, global = true, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Log in detail
    #[arg(short, long, global = true)]
    pub debug: bool,
    /// Where sessions are kept: sqlite, memory or a postgres:// URL
    #[arg(long, global = true)]
    pub storage: Option<String>,
    /// Use the server at unix://PATH, tcp://HOST:PORT or npipe://NAME
    #[arg(short = 'H', long, global = true, value_name = "URL")]
    pub host: Option<String>,
    /// Accept a --host other than loopback, though there is no TLS
    #[arg(long, global = true)]
    pub insecure_http: bool,
}

/// What the TUI and `run` both take.
#[derive(Debug, Default, PartialEq, Args)]
pub(crate) struct Start {
    /// Continue the session with this id
    #[arg(short, long, value_name = "ID")]
    pub session: Option<String>,
    /// Continue the latest session
    #[arg(short = 'C', long = "continue")]
    pub continue_latest: bool,
    /// Work in a git worktree of this name, which is removed if it stays unchanged
    #[arg(short, long, value_name = "NAME")]
    pub worktree: Option<Option<String>>,
    #[command(flatten)]
    pub latitude: Latitude,
}

/// What the agent may do unasked.
#[derive(Debug, Default, PartialEq, Args)]
pub(crate) struct Latitude {
    /// Never ask for permission; deny rules still apply
    #[arg(short, long)]
    pub yolo: bool,
    /// Change files in the workspace without asking
    #[arg(long)]
    pub accept_edits: bool,
    /// Only read, and end with a plan
    #[arg(long)]
    pub plan: bool,
    /// Run commands without asking, confined to the workspace
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub sandbox: Option<Sandbox>,
    /// Allow calls that match, such as 'bash(cargo test *)'; repeatable
    #[arg(long, value_name = "RULE", value_parser = rule)]
    pub allow: Vec<String>,
    /// Refuse calls that match, or hide a tool; repeatable
    #[arg(long, value_name = "RULE", value_parser = restriction)]
    pub deny: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Sandbox {
    Workspace,
    Off,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Subcommand {
    /// Run one prompt and print the answer
    #[command(visible_alias = "r", after_help = EXIT_STATUS)]
    Run(Box<RunArgs>),
    /// Serve workspaces that several clients share
    #[command(visible_alias = "server")]
    Serve(ServeArgs),
    /// Serve an editor over the Agent Client Protocol, on stdin and stdout
    Acp(Latitude),
    /// List, print, undo, fork, export and manage sessions
    #[command(visible_aliases = ["sessions", "s"])]
    Session {
        #[command(subcommand)]
        action: Option<session::Action>,
    },
    /// Search every project's sessions
    Recall(crate::commands::recall::RecallArgs),
    /// List providers and their models
    Models {
        /// Only those with this text in an id or a name
        term: Vec<String>,
    },
    /// List MCP servers, and sign in to them
    Mcp {
        #[command(subcommand)]
        action: crate::mcp::Action,
    },
    /// Replace the catalog of providers and models
    UpdateProviders(UpdateArgs),
    /// Sign in to Hyper
    #[command(visible_alias = "auth")]
    Login(AccountArgs),
    /// Forget the sign-in to Hyper
    #[command(visible_alias = "signout")]
    Logout(AccountArgs),
    /// Print the settings in force, and where each came from
    Config(Format),
    /// Check the config, keys, storage, tools and terminal
    Doctor,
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

const EXIT_STATUS: &str = "Exit status: 0 done; 1 error; 2 usage; \
    3 stopped by a limit, a loop or a missing approval; 130 and 143 after SIGINT and SIGTERM.";

impl Cli {
    /// Exits on a usage error, or after printing help.
    pub(crate) fn from_args() -> Self {
        let args: Vec<_> = std::env::args_os().collect();
        Self::read(args.clone()).map_err(without_urls).unwrap_or_else(|error| {
            let said = error.to_string();
            let failure = Failure::new(said.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "));
            let result = Report { failure: Some(failure), ..Report::default() }
                .result(run::Format::named_in(&args), Status::Usage);
            let _ = result.filter(|_| error.use_stderr()).map(|line| std::io::stdout().write_all(line.as_bytes()));
            error.exit()
        })
    }

    fn read(args: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut command = Self::command().args_override_self(true);
        // Only when it may be used, since it clutters the help.
        if args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"-") && arg.as_encoded_bytes().contains(&b'=')) {
            command = with_valued_switches(command);
        }
        let mut cli = Self::from_arg_matches(&command.try_get_matches_from_mut(args)?)?;
        if cli.prompt.is_some() && cli.command.is_some() {
            return Err(command.error(ErrorKind::ArgumentConflict, "--prompt is for `crush` alone"));
        }
        if cli.global.host.is_some() && !matches!(cli.command, None | Some(Subcommand::Run(_) | Subcommand::Serve(_))) {
            return Err(
                command.error(ErrorKind::ArgumentConflict, "--host is for `crush`, `crush run` and `crush serve` only")
            );
        }
        if cli.global.insecure_http && cli.global.host.is_none() {
            return Err(command.error(ErrorKind::MissingRequiredArgument, "--insecure-http is for a --host"));
        }
        let start = match &mut cli.command {
            None => &cli.start,
            Some(Subcommand::Run(run)) => {
                run.start.absorb(std::mem::take(&mut cli.start));
                // A worktree's name is optional, so clap takes a prompt that follows the flag for one.
                let prompt =
                    run.start.worktree.as_mut().and_then(|name| name.take_if(|it| it.contains(char::is_whitespace)));
                run.prompt.splice(..0, prompt);
                &run.start
            }
            Some(Subcommand::Acp(latitude)) if cli.start.is_only_latitude() => {
                latitude.absorb(std::mem::take(&mut cli.start.latitude));
                &cli.start
            }
            Some(_) if cli.start == Start::default() => &cli.start,
            Some(_) => {
                return Err(command.error(ErrorKind::ArgumentConflict, "that flag is for `crush` and `crush run` only"));
            }
        };
        if start.session.is_some() && start.continue_latest {
            return Err(command.error(ErrorKind::ArgumentConflict, "--session and --continue cannot be used together"));
        }
        if let Some(Err(fault)) = start.worktree.iter().flatten().map(|name| worktree::check_name(name)).next() {
            return Err(command.error(ErrorKind::InvalidValue, fault));
        }
        Ok(cli)
    }
}

impl Start {
    /// Takes in the flags that came before the subcommand.
    fn absorb(&mut self, earlier: Self) {
        self.session = self.session.take().or(earlier.session);
        self.continue_latest |= earlier.continue_latest;
        self.worktree = self.worktree.take().or(earlier.worktree);
        self.latitude.absorb(earlier.latitude);
    }

    fn is_only_latitude(&self) -> bool {
        self.session.is_none() && !self.continue_latest && self.worktree.is_none()
    }
}

impl Latitude {
    pub(crate) fn mode(&self) -> Mode {
        Mode { yolo: self.yolo, accept_edits: self.accept_edits, plan: self.plan }
    }

    pub(crate) fn is_confined(&self) -> Option<bool> {
        self.sandbox.map(|sandbox| sandbox == Sandbox::Workspace)
    }

    fn absorb(&mut self, earlier: Self) {
        self.yolo |= earlier.yolo;
        self.accept_edits |= earlier.accept_edits;
        self.plan |= earlier.plan;
        self.sandbox = self.sandbox.or(earlier.sandbox);
        self.allow.extend(earlier.allow);
        self.deny.extend(earlier.deny);
    }
}

/// A misplaced argument is quoted, and may be a database URL with its password.
fn without_urls(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(quoted)) = error.get(kind)
            && let Some((scheme, _)) = quoted.split_once("://")
        {
            error.insert(kind, ContextValue::String(format!("{scheme}://…")));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

/// Lets a switch be written `--quiet=false`, as scripts for Go Crush may.
fn with_valued_switches(command: Command) -> Command {
    let valued = |arg: Arg| match arg.get_action() {
        ArgAction::SetTrue => arg.num_args(0..=1).require_equals(true).value_parser(BoolishValueParser::new()),
        _ => arg,
    };
    command.mut_args(valued).mut_subcommands(with_valued_switches)
}

fn restriction(text: &str) -> Result<String, String> {
    Rule::parse_restriction(text).map(|_| text.to_owned()).map_err(|failure| failure.to_string())
}

fn rule(text: &str) -> Result<String, String> {
    Rule::parse(text).map(|_| text.to_owned()).map_err(|failure| failure.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Cli, clap::Error> {
        Cli::read(line.split(' ').map(Into::into).collect())
    }

    #[test]
    fn flags_go_anywhere_and_switches_take_a_value() {
        let cli = read("crush -y --allow edit r fix -qC it --verbose=false --allow=ls -d -- --now").unwrap();
        let Some(Subcommand::Run(run)) = cli.command else { panic!("not a run") };
        assert_eq!(
            (run.prompt, run.start.latitude.allow),
            (vec!["fix".into(), "it".into(), "--now".into()], vec!["ls".into(), "edit".into()])
        );
        assert!(cli.global.debug && run.start.latitude.yolo && run.quiet && run.start.continue_latest && !run.verbose);
    }

    #[test]
    fn misuse_is_a_usage_error() {
        for line in ["crush fix", "crush -C run -s a x", "crush --yolo trust", "crush run --allow bash( x"] {
            assert_eq!(read(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
