//! Records what each step changes. A step is one tool call that may write files.
//!
//! A file tool names its files, so they are copied before and after it runs (`file_tools`). A command may write
//! anywhere, so the workspace is scanned before and after it (`commands` and `scanning`). Start reading at `running`,
//! which chooses between the two.

mod cleanup;
mod commands;
mod file_tools;
mod history;
mod leases;
mod operands;
mod other_writers;
mod relocation;
mod running;
mod scanning;
mod worktrees;

pub(crate) use self::cleanup::Cleaner;
pub(crate) use self::commands::CommandRecorder;
pub(crate) use self::file_tools::FileToolRecorder;
pub(crate) use self::history::StepHistory;
pub(crate) use self::leases::Leases;
pub(crate) use self::running::Recorder;
pub(crate) use self::scanning::Scanner;
pub(crate) use self::worktrees::changed_worktrees;
