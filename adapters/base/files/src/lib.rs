//! Files that other programs also use: whole writes, locks and honest paths.
//!
//! This crate knows no other of ours.

mod lock;
mod resolve;
mod write;

pub use self::lock::lock;
pub use self::resolve::resolve;
pub use self::write::{Visibility, create_private_dir, replace};
