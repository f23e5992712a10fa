//! The small views that stand around the transcript and the editor. They read the state and draw it, and keep only
//! what they need for that, such as how far they are scrolled.

pub(crate) mod activity;
mod banner;
pub(crate) mod border;
pub(crate) mod header;
pub(crate) mod landing;
pub(crate) mod logo;
pub(crate) mod others;
mod pills;
mod sidebar;
mod status_info;
mod status_lists;

pub(crate) use self::banner::Banner;
pub(crate) use self::pills::Pills;
pub(crate) use self::sidebar::Sidebar;
pub(crate) use self::status_info::StatusInfo;
