//! Compiles the glob patterns that a model gives to the search tools.

use crush_ports::tool::ToolError;
use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// This limit is far above any real pattern, and far below the nesting that would exhaust the stack.
const MAX_GLOB_BYTES: usize = 2000;

/// Compiles globs in which `*` stays within a folder. Brackets also match themselves, because web frameworks
/// name folders like `[id]`.
pub(super) fn compile<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<GlobSet, ToolError> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.as_ref();
        if pattern.len() > MAX_GLOB_BYTES {
            return Err(format!("A glob may have {MAX_GLOB_BYTES} bytes. Use a shorter one.").into());
        }
        set.add(parse(pattern).map_err(|error| format!("Invalid glob {pattern}: {}.", error.kind()))?);
        if pattern.contains('[')
            && let Ok(with_literal_brackets) = parse(&pattern.replace('[', "[[]"))
        {
            set.add(with_literal_brackets);
        }
    }
    Ok(set.build().map_err(|error| format!("Invalid glob: {}.", error.kind()))?)
}

fn parse(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build()
}

/// Turns a filter into a glob. As in an ignore file, a filter without a slash matches names at any depth.
pub(super) fn filter_to_glob(filter: &str) -> String {
    let filter = filter.trim().trim_end_matches('/');
    if filter.contains('/') { filter.trim_start_matches("./").to_owned() } else { format!("**/{filter}") }
}
