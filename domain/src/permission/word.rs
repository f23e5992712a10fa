//! The words of a shell command, as far as they are known before it runs.

/// One word of a shell command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Word {
    /// A word whose text is fixed. Its quotes have been removed.
    Literal(String),
    /// A word with wildcards or braces. A backslash precedes each special character that was quoted.
    Glob(String),
    /// A word that depends on variables. It holds the glob that their present values give, but the line may change them
    /// before the command runs.
    Guess(String),
    /// A word that depends on a substitution or an unknown variable, and may expand to any number of words.
    Dynamic,
}

impl Word {
    pub fn literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }
}

/// Returns a program's name without its folder, and on Windows without `.exe`.
pub(super) fn base_name(program: &str) -> &str {
    let name = program.rsplit(std::path::is_separator).next().unwrap_or(program);
    name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(name)
}
