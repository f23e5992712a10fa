//! Takes a shell line apart into the commands that it runs and the files that it touches, without running it.
//!
//! Whatever is not understood marks the line, so a mistake here costs a prompt and not a file. A line is marked
//! *opaque* if it may run commands or touch files that are not listed,
//! and *scripted* if shell features may change what its commands do.
//!
//! [`syntax`] walks the grammar. It has [`words`] evaluate each word with the help of [`variables`], and hands each
//! command and redirection to [`recorder`], which builds the result.

mod dirs;
mod glob;
mod parse;
mod recorder;
mod syntax;
#[cfg(test)]
mod tests;
mod variables;
mod words;

use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::permission::ShellLine;

use self::syntax::SyntaxWalker;

const PARSER_STACK_BYTES: usize = 256 << 20;
const PARSER_TIMEOUT: Duration = Duration::from_secs(2);

/// Analyses `command` as if it were run in `dir` with the variables of `env`.
pub(crate) fn analyse(command: &str, dir: &Path, env: &Environment) -> ShellLine {
    if parse::is_too_nested(command) {
        return unknown_line();
    }
    let mut walker = SyntaxWalker::new(dir, env);
    let command = command.to_owned();
    let (sender, receiver) = mpsc::channel();
    // Quotes can fool the count of nesting, so the parser also gets a deep stack and a deadline.
    let spawned = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn(move || {
        walker.walk_script(&command);
        // Nobody is listening if the deadline has passed.
        let _ = sender.send(walker.finish());
    });
    if spawned.is_err() {
        return unknown_line();
    }
    receiver.recv_timeout(PARSER_TIMEOUT).unwrap_or_else(|_| unknown_line())
}

/// Returns the analysis of a line that may do anything.
fn unknown_line() -> ShellLine {
    ShellLine { opaque: true, has_unknown_paths: true, ..ShellLine::default() }
}
