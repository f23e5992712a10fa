//! Files that other programs also use: whole writes, locks, tails and honest paths.
//!
//! This crate knows no other of ours.

mod lock;
mod resolve;
mod tail;
mod write;

pub use self::lock::{lock, lock_within, try_lock};
pub use self::resolve::resolve;
pub use self::tail::Tail;
pub use self::write::{Visibility, create_private_dir, replace};
