//! The setting that says where sessions are stored.

use crate::failure::Failure;
use crate::secret::Secret;

/// Where sessions live.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Storage {
    Sqlite,
    Memory,
    /// Its URL.
    Postgres(Secret),
}

impl Storage {
    /// The text is not repeated in the error, since a URL holds a password.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        match text.split_inclusive("://").next().unwrap_or_default().to_lowercase().as_str() {
            "sqlite" => Ok(Self::Sqlite),
            "memory" => Ok(Self::Memory),
            "postgres://" | "postgresql://" => Ok(Self::Postgres(Secret::new(text))),
            _ => Err(Failure::new("unknown storage")
                .hint("set --storage or options.storage to sqlite, memory or a postgres:// URL")),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Memory => "memory",
            Self::Postgres(_) => "postgres",
        }
    }
}
