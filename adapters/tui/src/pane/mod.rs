//! What stands around the transcript and the editor.

pub(crate) mod activity;
pub(crate) mod changes;
mod facts;
pub(crate) mod header;
pub(crate) mod landing;
pub(crate) mod logo;
mod pills;
mod sidebar;

pub(crate) use self::facts::Facts;
pub(crate) use self::pills::Pills;
pub(crate) use self::sidebar::Sidebar;
