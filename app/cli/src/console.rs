//! Lines for a person to read. They may quote a model or a file, so nothing in them can act on the terminal.

use std::io::{self, Write};

use crush_domain::failure::Failure;
use crush_domain::text::printable;

/// Writes a line to stderr. If that fails, there is nowhere left to say so.
pub(crate) fn note(line: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

pub(crate) fn print(line: &str) -> Result<(), Failure> {
    is_read(writeln!(io::stdout(), "{}", printable(line))).map(drop)
}

/// Whether a write to stdout found a reader. One that has had enough, such as `head`, is no error.
pub(crate) fn is_read(written: io::Result<()>) -> Result<bool, Failure> {
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(unwritable(&error)),
    }
}

pub(crate) fn unwritable(error: &io::Error) -> Failure {
    Failure::new(format!("cannot write to stdout: {error}"))
}
