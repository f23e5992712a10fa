//! The setting that says where sessions are stored.

use crate::failure::Failure;
use crate::secret::Secret;

/// The kind of store that holds sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Storage {
    Sqlite,
    Memory,
    /// A PostgreSQL server, with its URL.
    Postgres(Secret),
}

impl Storage {
    /// Reads the value of the setting. The error does not repeat it, because a URL may hold a password.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        let name_or_scheme = text.split_inclusive("://").next().unwrap_or_default().to_lowercase();
        match name_or_scheme.as_str() {
            "sqlite" => Ok(Self::Sqlite),
            "memory" => Ok(Self::Memory),
            "postgres://" | "postgresql://" => Ok(Self::Postgres(Secret::new(text))),
            _ => Err(Failure::new("unknown storage")
                .hint("set --storage or options.storage to sqlite, memory or a postgres:// URL")),
        }
    }

    /// The kind of store as one word, which is safe to show.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Memory => "memory",
            Self::Postgres(_) => "postgres",
        }
    }
}
