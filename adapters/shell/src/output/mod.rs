//! A command's output on its way to the model. [`screen`] turns the bytes into the text that a terminal would show, and
//! [`log`] masks that text, keeps its two ends and remembers how much the model has read. All of a long output goes to
//! one of the [`files`].

mod files;
mod log;
mod screen;
mod sweep;

pub use self::files::OutputFiles;
pub(crate) use self::log::OutputLog;
