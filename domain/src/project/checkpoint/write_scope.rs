//! Works out where a tool call may write, which tells what its checkpoint must cover.

use std::path::{Path, PathBuf};

use crate::permission::{Access, ShellCommand, Word};

/// The paths that a call may change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WriteScope {
    /// The call writes only the files that it names.
    Files(Vec<PathBuf>),
    /// The call may write anywhere in the workspace. `moved` holds the paths that `mv` is given, which may lie outside
    /// it.
    Workspace { moved: Vec<PathBuf> },
}

impl WriteScope {
    pub const WORKSPACE: Self = Self::Workspace { moved: Vec::new() };

    /// Returns the scope of a call, or `None` if it only reads.
    pub fn of(tool: &str, access: &Access) -> Option<Self> {
        // A background job goes on writing while the model waits for it.
        if tool.starts_with("job_") {
            return Some(Self::WORKSPACE);
        }
        for part in access.parts() {
            match part {
                Access::Mcp(_) if tool.starts_with(crate::tool::builtin::MCP_PREFIX) => return Some(Self::WORKSPACE),
                Access::Custom { .. } => return Some(Self::WORKSPACE),
                Access::Run(line) if !line.only_reads() => {
                    return Some(Self::Workspace { moved: line.commands.iter().flat_map(moved_paths).collect() });
                }
                _ => {}
            }
        }
        let files: Vec<_> = access.written().map(|place| place.real.clone()).collect();
        if files.is_empty() { None } else { Some(Self::Files(files)) }
    }
}

/// Returns every path that an `mv` command may empty or fill. Arguments that the shell would expand are left out.
fn moved_paths(command: &ShellCommand) -> Vec<PathBuf> {
    let Some((program, arguments)) = command.words.split_first() else { return Vec::new() };
    if !program.literal().is_some_and(|program| Path::new(program).ends_with("mv")) {
        return Vec::new();
    }
    let operands: Vec<_> = arguments.iter().filter_map(Word::literal).filter(|word| !word.starts_with('-')).collect();
    let Some((destination, sources)) = operands.split_last() else { return Vec::new() };
    let mut paths = Vec::new();
    for dir in &command.dirs {
        paths.push(dir.join(destination));
        for source in sources {
            paths.push(dir.join(source));
            if let Some(name) = Path::new(source).file_name() {
                paths.push(dir.join(destination).join(name));
            }
        }
    }
    paths
}
