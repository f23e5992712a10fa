//! Linux's sandbox, which is a set of namespaces. A *keeper* process creates them and holds them open, and each
//! command is started by an *entry* process that joins them.
//!
//! Both are copies of our own binary, since only a process with one thread can change its user namespace.

mod backend;
mod entry;
mod keeper;
mod mounts;
mod setup;
mod sys;

use std::ffi::OsString;
use std::io::{self, Write};

use serde::de::DeserializeOwned;

pub use self::backend::SANDBOX_ROLE;
pub(super) use self::backend::SandboxBackend;

/// The exit status with which a shell reports a program that it cannot run.
const CANNOT_RUN: u8 = 126;

/// Runs this process as the keeper or as an entry process. It takes the arguments after [`SANDBOX_ROLE`], and returns
/// the exit status.
pub fn sandbox_main(arguments: &[OsString]) -> u8 {
    match arguments {
        [verb, policy] if verb == "keep" => match keep(policy) {
            Ok(()) => 0,
            Err(error) => {
                // The backend reads the keeper's report, good or bad, from its standard output.
                let _ = writeln!(io::stdout(), "{error}");
                CANNOT_RUN
            }
        },
        [verb, policy, setup, program, arguments @ ..] if verb == "enter" => {
            match enter(policy, setup, program, arguments) {
                Ok(status) => status,
                Err(error) => {
                    let _ = writeln!(io::stderr(), "Not run, since the sandbox failed: {error}");
                    CANNOT_RUN
                }
            }
        }
        _ => CANNOT_RUN,
    }
}

fn keep(policy: &OsString) -> io::Result<()> {
    keeper::main(&from_json(policy)?)
}

fn enter(policy: &OsString, setup: &OsString, program: &OsString, arguments: &[OsString]) -> io::Result<u8> {
    entry::main(&from_json(policy)?, &from_json(setup)?, program, arguments)
}

fn from_json<T: DeserializeOwned>(argument: &OsString) -> io::Result<T> {
    Ok(serde_json::from_slice(argument.as_encoded_bytes())?)
}
