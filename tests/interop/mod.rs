//! Tests against real counterparts. `tests/interop.sh` installs them and runs these.

mod go_crush;
mod llama_server;

use std::path::PathBuf;

/// Where the script installed `relative`.
fn installed(relative: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CRUSH_INTEROP_DIR").expect("run this through tests/interop.sh")).join(relative)
}
