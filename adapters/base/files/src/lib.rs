//! Safe access to files that other programs also use: atomic writes, locks, following a log, and resolving paths.
//!
//! This crate depends on no other crate of ours.

mod draft;
mod folder;
mod git;
mod lock;
mod platform;
mod resolve;
mod tail;
mod write;

pub use self::draft::{Draft, Visibility, draft_in, track_drafts};
pub use self::folder::replace_folder;
pub use self::git::{Checkout, GIT_SUBFOLDER, folder_in_git};
pub use self::lock::{is_named, lock, lock_folder, lock_within, try_lock};
pub use self::platform::{
    can_enter, canonical, check_writable, create_private_dir, inode, is_open_for_writing, is_program, keep_attributes,
    keep_owner, mode, no_follow_options, owner, path_of, set_mode, symlink,
};
pub use self::resolve::resolve;
pub use self::tail::Tail;
pub use self::write::{is_write_conflict, remove_if_unchanged, replace, replace_if_unchanged};
