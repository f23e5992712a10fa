//! Cleaning, measuring, wrapping and drawing text.
//!
//! A width is counted in terminal cells, and text is only ever cut between graphemes. Text from a model, a tool or a
//! file must pass through [`sanitize`] before it is drawn, and each function says whether it does that itself.

mod draw;
mod format;
mod paths;
mod sanitize;
mod width;
mod wrap;

pub(crate) use self::draw::{draw_line, draw_lines};
pub(crate) use self::format::{format_duration, format_tokens, pluralize};
pub(crate) use self::paths::BaseDirs;
#[cfg(test)]
pub(crate) use self::sanitize::strip_colors;
pub(crate) use self::sanitize::{plain_output, sanitize};
pub(crate) use self::width::{display_width, justify, shorten, shorten_start, slice_columns};
pub(crate) use self::wrap::{Wrap, wrap_hanging, wrap_ranges};
