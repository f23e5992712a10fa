//! Who may do what: rules, and the verdict on a tool call.

mod access;

pub use self::access::{Access, Place, ShellCommand, ShellLine, Word};

#[derive(Debug, Clone, Default)]
pub struct Rules;
impl Rules {
    /// Whether a search or a listing by `tool` must leave out `path`, because a deny rule covers it.
    pub fn hides(&self, _tool: &str, _path: &std::path::Path, _cwd: &std::path::Path) -> bool {
        false
    }
}
#[derive(Debug, Clone)]
pub struct Rule;
