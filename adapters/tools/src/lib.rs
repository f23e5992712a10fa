//! The tools that read, search and change files.
//!
//! They declare what they will touch and never decide whether they may. They know nothing of
//! models, storage or front ends, and never read the process's environment or working directory.

mod arguments;
mod call;
mod code;
mod disk;
mod logs;
mod mentions;
mod paths;
mod search;
#[cfg(test)]
mod tests;
mod view;
mod writing;

use std::sync::Arc;

use crush_ports::tool::Tool;

use self::call::offer;
pub use self::code::code_tools;
pub use self::mentions::DiskFiles;

/// `apply_patch`, `crush_logs`, `edit`, `glob`, `grep`, `ls`, `multiedit`, `view` and `write`.
pub fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(writing::ApplyPatch),
        Arc::new(logs::Logs),
        offer::<writing::Edit>(),
        offer::<search::Glob>(),
        offer::<search::Grep>(),
        offer::<search::Ls>(),
        offer::<writing::MultiEdit>(),
        offer::<view::View>(),
        offer::<writing::Write>(),
    ]
}
