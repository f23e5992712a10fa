//! Recall: searching earlier sessions, those of other agents included.
//!
//! The store's adapter keeps the index. This module says what goes into it, and how matches are ranked and shown.

mod credentials;
mod failed_command;
mod hit;
mod passage;
pub mod precedent;
mod terms;

pub use self::credentials::Credentials;
pub use self::hit::{Hit, Kind, Source};
pub use self::passage::{Passage, joined, passages, whole, without_cut_word};
pub use self::terms::Terms;
