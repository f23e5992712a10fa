//! The subcommands of `crush session`, and their flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::common::JsonFlag;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum SessionAction {
    /// List sessions, the latest first
    #[command(visible_alias = "ls")]
    List(JsonFlag),
    /// Print a session
    Show(RequiredSession),
    /// Print the latest session
    Last(JsonFlag),
    /// Give a session a new title
    Rename {
        #[command(flatten)]
        session: RequiredSession,
        /// The new title
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Delete a session, without asking
    #[command(visible_alias = "rm")]
    Delete(RequiredSession),
    /// Copy this project's sessions to another store; it is safe to run again
    Copy(CopyArgs),
    /// Take back the last turn, or all from an earlier prompt: files and conversation
    #[command(visible_alias = "rewind")]
    Undo(UndoArgs),
    /// Bring back what the last undo took
    Redo(UndoFlags),
    /// Number a session's prompts, for undo and fork
    Prompts(OptionalSession),
    /// Copy a conversation to a new session
    Fork(ForkArgs),
    /// Print all that a session has changed, as a patch
    Diff(OptionalSession),
    /// Merge the work in a session's worktree into your files
    Apply(ApplyArgs),
    /// Write a session as Markdown, JSON, one HTML page or a trajectory for Harbor
    Export(ExportArgs),
    /// Show what each request cost, and why any missed the cache
    Cost(OptionalSession),
    /// Summarise a session now
    Compact(CompactArgs),
    /// Show what fills the model's context
    Context(OptionalSession),
}

#[derive(Debug, clap::Args)]
pub(crate) struct RequiredSession {
    /// A session's id, or the start of its hash
    pub id: String,
    #[command(flatten)]
    pub format: JsonFlag,
}

#[derive(Debug, clap::Args)]
pub(crate) struct OptionalSession {
    /// A session's id, or the start of its hash; the latest if left out
    pub id: Option<String>,
    #[command(flatten)]
    pub format: JsonFlag,
}

#[derive(Debug, clap::Args)]
pub(crate) struct CopyArgs {
    /// sqlite, sqlite:DIR for another data directory, or a postgres:// URL
    #[arg(long, value_name = "STORAGE")]
    pub to: String,
    #[command(flatten)]
    pub format: JsonFlag,
}

#[derive(Debug, clap::Args)]
pub(crate) struct UndoArgs {
    /// Go back to just before this prompt, as `crush session prompts` numbers it
    #[arg(long, value_name = "N")]
    pub to: Option<NonZeroUsize>,
    /// Leave the conversation as it is
    #[arg(long, conflicts_with = "chat_only")]
    pub files_only: bool,
    /// Leave the files as they are
    #[arg(long, conflicts_with_all = ["force", "skip_conflicts"])]
    pub chat_only: bool,
    #[command(flatten)]
    pub flags: UndoFlags,
}

// These are the flags that `undo` and `redo` share.
#[derive(Debug, clap::Args)]
pub(crate) struct UndoFlags {
    #[command(flatten)]
    pub session: OptionalSession,
    /// Go ahead although files have changed since; those versions are set aside
    #[arg(short, long)]
    pub force: bool,
    /// Leave the files that somebody else has or may have changed, and do the rest
    #[arg(long, conflicts_with = "force")]
    pub skip_conflicts: bool,
    /// Show what would be done, and do nothing
    #[arg(short = 'n', long, visible_alias = "preview")]
    pub dry_run: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ApplyArgs {
    #[command(flatten)]
    pub session: OptionalSession,
    /// Apply this worktree instead of the session's own, such as one that a sub-agent has left
    #[arg(long, value_name = "NAME")]
    pub worktree: Option<String>,
    /// Show the worktree's changes and any conflicts, and do nothing
    #[arg(short = 'n', long, visible_alias = "preview")]
    pub dry_run: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ForkArgs {
    #[command(flatten)]
    pub session: OptionalSession,
    /// Copy only what came before this prompt, as `crush session prompts` numbers it
    #[arg(long, value_name = "N")]
    pub before: Option<NonZeroUsize>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ExportArgs {
    /// A session's id, or the start of its hash; the latest if left out
    pub id: Option<String>,
    /// By default, what the name of --output ends in, or else md
    #[arg(long, value_enum, ignore_case = true)]
    pub format: Option<ExportFormat>,
    /// Write to this file, not to stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum ExportFormat {
    #[value(alias = "markdown")]
    Md,
    Json,
    Html,
    Atif,
}

#[derive(Debug, clap::Args)]
pub(crate) struct CompactArgs {
    #[command(flatten)]
    pub session: OptionalSession,
    /// What the summary is to dwell on
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub focus: String,
}
