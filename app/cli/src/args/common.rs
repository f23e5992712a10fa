//! The groups of flags that several commands take.

use std::path::{Path, PathBuf};

use clap::Args;
use crush_domain::permission::{Mode, Rule};

#[derive(Debug, Clone, Args)]
pub(crate) struct GlobalArgs {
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
    /// Allow a --host on another machine, although the connection is not encrypted
    #[arg(long, global = true)]
    pub insecure_http: bool,
}

impl GlobalArgs {
    /// The folder to work in, as the user wrote it.
    pub(crate) fn folder(&self) -> &Path {
        self.cwd.as_deref().unwrap_or(Path::new("."))
    }
}

/// What the TUI and `run` both take.
#[derive(Debug, Clone, Default, PartialEq, Args)]
pub(crate) struct StartArgs {
    /// Continue the session with this id
    #[arg(short, long, value_name = "ID")]
    pub session: Option<String>,
    /// Continue the latest session
    #[arg(short = 'C', long = "continue")]
    pub continue_latest: bool,
    /// Work in a git worktree with this name or a new one; it is removed if it stays unchanged
    #[arg(short, long, value_name = "NAME")]
    pub worktree: Option<Option<String>>,
    #[command(flatten)]
    pub permissions: PermissionArgs,
}

impl StartArgs {
    /// Adds the flags that came before the subcommand. Where both give a value, the later one wins.
    pub(super) fn merge_earlier(&mut self, earlier: Self) {
        self.session = self.session.take().or(earlier.session);
        self.continue_latest |= earlier.continue_latest;
        self.worktree = self.worktree.take().or(earlier.worktree);
        self.permissions.merge_earlier(earlier.permissions);
    }

    /// Whether no flag chooses a session or a worktree. `crush acp` takes only the others.
    pub(super) fn has_no_session_flags(&self) -> bool {
        self.session.is_none() && !self.continue_latest && self.worktree.is_none()
    }
}

/// What the agent may do unasked.
#[derive(Debug, Clone, Default, PartialEq, Args)]
pub(crate) struct PermissionArgs {
    /// Never ask for permission; deny rules still apply
    #[arg(short, long)]
    pub yolo: bool,
    /// Change files in the workspace without asking
    #[arg(long)]
    pub accept_edits: bool,
    /// Only read, and end with a plan
    #[arg(long)]
    pub plan: bool,
    /// With `workspace`, run commands without asking, confined to the workspace
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub sandbox: Option<Sandbox>,
    /// Allow calls that match, such as 'bash(cargo test *)'; repeatable
    #[arg(long, value_name = "RULE", value_parser = parse_allow_rule)]
    pub allow: Vec<String>,
    /// Refuse calls that match; a bare tool name hides that tool; repeatable
    #[arg(long, value_name = "RULE", value_parser = parse_deny_rule)]
    pub deny: Vec<String>,
}

impl PermissionArgs {
    pub(crate) fn mode(&self) -> Mode {
        Mode { yolo: self.yolo, accept_edits: self.accept_edits, plan: self.plan }
    }

    /// Whether the flags turn the sandbox on or off. With `None`, the config decides.
    pub(crate) fn wants_sandbox(&self) -> Option<bool> {
        self.sandbox.map(|sandbox| sandbox == Sandbox::Workspace)
    }

    /// Adds the flags that came before the subcommand.
    pub(super) fn merge_earlier(&mut self, earlier: Self) {
        self.yolo |= earlier.yolo;
        self.accept_edits |= earlier.accept_edits;
        self.plan |= earlier.plan;
        self.sandbox = self.sandbox.or(earlier.sandbox);
        self.allow.extend(earlier.allow);
        self.deny.extend(earlier.deny);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Sandbox {
    Workspace,
    Off,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct JsonFlag {
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// Checks an allow rule. It stays text, since it may have to be sent to a server.
fn parse_allow_rule(text: &str) -> Result<String, String> {
    match Rule::parse(text) {
        Ok(_) => Ok(text.to_owned()),
        Err(failure) => Err(failure.to_string()),
    }
}

/// Checks a deny rule, which also stays text. What is only a warning for an allow rule is an error here.
fn parse_deny_rule(text: &str) -> Result<String, String> {
    match Rule::parse_restriction(text) {
        Ok(_) => Ok(text.to_owned()),
        Err(failure) => Err(failure.to_string()),
    }
}
