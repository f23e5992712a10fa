//! Warnings are problems that do not stop loading. They are collected as plain sentences for the user.

/// Adds a warning unless the list has it already. Files that are read on demand would otherwise repeat theirs.
pub(crate) fn warn_once(warnings: &mut Vec<String>, warning: String) {
    if !warnings.contains(&warning) {
        warnings.push(warning);
    }
}
