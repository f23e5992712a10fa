//! The real terminal: setting its modes, reading its input, writing frames, and restoring it afterwards.

mod modes;
mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod reader;
mod screen;
pub(crate) mod sequences;
mod tty;

pub(crate) use self::output::with_basic_colors;
pub(crate) use self::screen::Screen;
pub(crate) use self::tty::Tty;
