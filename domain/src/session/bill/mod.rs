//! A session's bill: what each request cost, and what was lost to misses of the provider's prompt cache.

mod misses;
mod request;
mod statement;
#[cfg(test)]
mod tests;
mod totals;

pub use self::request::{BilledRequest, Miss, MissCause};
pub use self::statement::{Line, LineKind, statement};
pub use self::totals::{Bill, Totals};
