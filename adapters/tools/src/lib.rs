//! The tools that read, search and change files.
//!
//! They declare what they will touch and never decide whether they may. They know nothing of
//! models, storage or front ends, and never read the process's environment or working directory.

mod call;
mod code;
mod disk;
mod image;
mod logs;
mod mentions;
mod page;
mod paths;
mod search;
#[cfg(test)]
mod tests;
mod view;
mod writing;

use std::sync::Arc;

use crush_ports::tool::Tool;

use self::call::path_tool;
pub use self::code::code_tools;
pub use self::mentions::DiskFiles;

/// Returns the tools that need no language server. [`code_tools`] returns the others.
pub fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(writing::ApplyPatch),
        Arc::new(logs::Logs),
        path_tool::<writing::Edit>(),
        path_tool::<search::Glob>(),
        path_tool::<search::Grep>(),
        path_tool::<search::Ls>(),
        path_tool::<writing::MultiEdit>(),
        path_tool::<view::View>(),
        path_tool::<writing::Write>(),
    ]
}
