//! What stands around the transcript and the editor.

pub(crate) mod activity;
pub(crate) mod changes;
pub(crate) mod header;
pub(crate) mod landing;
pub(crate) mod logo;
mod pills;
mod sidebar;
mod status_info;

pub(crate) use self::pills::Pills;
pub(crate) use self::sidebar::Sidebar;
pub(crate) use self::status_info::StatusInfo;
