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
mod notebook;
mod page;
mod paths;
mod search;
#[cfg(test)]
mod tests;
mod view;
mod writing;

use std::path::PathBuf;
use std::sync::Arc;

use crush_ports::tool::Tool;

use self::call::{path_tool, path_tool_with};
pub use self::code::code_tools;
pub use self::mentions::DiskFiles;
pub use self::view::{PDF_ROLE, pdf_main};

/// Returns the tools that need no language server. [`code_tools`] returns the others.
///
/// `pdf_reader` is a program that calls [`pdf_main`] when it is given [`PDF_ROLE`]. Without one, `view` refuses PDFs.
pub fn all(pdf_reader: Option<PathBuf>) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(writing::ApplyPatch),
        Arc::new(logs::Logs),
        path_tool::<writing::Edit>(),
        path_tool::<search::Glob>(),
        path_tool::<search::Grep>(),
        path_tool::<search::Ls>(),
        path_tool::<writing::MultiEdit>(),
        path_tool_with(move |call: view::View| call.with_pdf_reader(pdf_reader.clone())),
        path_tool::<writing::Write>(),
    ]
}
