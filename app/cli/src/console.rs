//! Lines for a person to read. They may quote a model or a file, so nothing in them can act on the terminal.

use std::io::{self, Write};

use crush_domain::failure::Failure;
use crush_domain::text::printable;

/// Writes a line to stderr. If that fails, there is nowhere left to say so.
pub(crate) fn note(line: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

pub(crate) fn print(line: &str) -> Result<(), Failure> {
    writeln!(io::stdout(), "{}", printable(line)).map_err(|error| unwritable(&error))
}

pub(crate) fn unwritable(error: &io::Error) -> Failure {
    Failure::new(format!("cannot write to stdout: {error}"))
}
