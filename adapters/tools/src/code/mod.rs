//! The `lsp_*` tools, which ask a language server about the code. The server only finds and proposes:
//! files are written here, in the same way as by `edit`.

mod call_hierarchy;
mod changes;
mod definition;
mod diagnostics;
mod locator;
mod references;
mod rename;
mod replace_symbol;
mod restart;
mod source;
mod symbol_name;
mod symbols;
mod tool;

use std::sync::Arc;

use crush_ports::code::CodeIntel;
use crush_ports::tool::Tool;

use self::tool::code_tool;

/// Returns the tools that work through the language servers of `intel`.
pub fn code_tools(intel: Arc<dyn CodeIntel>) -> Vec<Arc<dyn Tool>> {
    vec![
        code_tool::<call_hierarchy::Arguments>(&intel),
        code_tool::<definition::Arguments>(&intel),
        code_tool::<diagnostics::Arguments>(&intel),
        code_tool::<references::Arguments>(&intel),
        code_tool::<rename::Arguments>(&intel),
        code_tool::<replace_symbol::Arguments>(&intel),
        code_tool::<restart::Arguments>(&intel),
        code_tool::<symbols::Arguments>(&intel),
    ]
}
