//! The files of a project over time: checkpoints, undo, and telling one project from another.

pub mod apply;
pub mod checkpoint;
pub mod identity;
pub mod undo;
