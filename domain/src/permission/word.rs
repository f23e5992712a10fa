//! The words of a shell command, as far as they are known before it runs.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Word {
    /// With quotes removed.
    Literal(String),
    /// Has wildcards or braces. A backslash precedes each character that was quoted and would be special.
    Glob(String),
    /// Depends on variables. It holds the glob that their present values give, which the line may yet change.
    Guess(String),
    /// Depends on a substitution or an unknown variable, and may become any number of words.
    Dynamic,
}

impl Word {
    pub fn literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }
}

pub(super) fn base_name(program: &str) -> &str {
    let name = program.rsplit(std::path::is_separator).next().unwrap_or(program);
    name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(name)
}
