//! Takes the place of the interpreter on the systems where the brush crate does not compile.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::Host;

/// Fails with the status of a command that is not found.
pub fn run_command(_script: String) -> u8 {
    let _ = writeln!(io::stderr(), "there is no built-in shell on this system; install bash and put it on PATH");
    127
}

/// Refuses the script.
pub fn run_hosted(_: PathBuf, _: String, _: &'static [&str], _: Box<dyn Host>) -> Result<u8, String> {
    Err("there is no built-in shell on this system to run it; put its settings in crush.json".into())
}
