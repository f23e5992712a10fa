//! The workspaces that the server holds open.

pub(crate) mod broadcast;
pub(crate) mod claims;
pub(crate) mod differences;
pub(crate) mod hosted;
pub(crate) mod registry;
pub(crate) mod runs;
