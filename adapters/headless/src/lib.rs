//! The front end of `crush run`, which sends one task to a workspace and prints the answer as text or JSON.
//!
//! A [`Task`] is read from the arguments, stdin and [`InputFiles`]. A [`Runner`] sends it over a `Connection` and fills
//! in a [`Report`]. The other commands that have no interface share this crate's [`console`] and [`Status`].
//!
//! This crate knows neither the engine nor the command-line parser.

mod answer;
mod approval;
mod background;
pub mod console;
mod files;
mod follower;
mod keyboard;
mod options;
mod piped;
mod plan;
mod platform;
mod printer;
mod race;
mod report;
mod runner;
mod schema;
mod status;
mod stream_json;
mod task;

pub use self::background::print_turn;
pub use self::files::{FileFlags, ImageReader, InputFiles};
pub use self::options::{OutputFormat, RunOptions};
pub use self::race::{RaceOptions, run_race};
pub use self::report::Report;
pub use self::runner::Runner;
pub use self::schema::OutputSchema;
pub use self::status::Status;
pub use self::task::Task;
