//! The fixtures that the test suites and benchmarks share: a throwaway machine for the real binary, scripted model and
//! MCP servers, a terminal, and a client for the HTTP API.

mod api;
mod browser;
mod files;
mod machine;
mod mcp_server;
mod model_server;
mod mounts;
mod proxy;
mod reply;
mod terminal;
mod vendor_rules;

use std::path::PathBuf;

pub(crate) use self::api::{Api, Served, client_id};
pub(crate) use self::browser::{approving, browse, free_port};
pub(crate) use self::files::files_in;
pub(crate) use self::machine::{Machine, Ran, eventually, is_running, signal};
pub(crate) use self::mcp_server::{McpServer, script};
pub(crate) use self::model_server::{ModelServer, Request};
pub(crate) use self::mounts::Mounts;
pub(crate) use self::proxy::{TlsProxy, issue_certificate};
pub(crate) use self::reply::{Reply, aws_frame};
pub(crate) use self::terminal::Terminal;
pub(crate) use self::vendor_rules::prompt_parts;

/// Returns a path under `CRUSH_TEST_DATA`, which holds public recordings that are not part of the project. A test that
/// calls this is marked `#[ignore]`, and `.ci/run` runs it where the data is available.
pub(crate) fn test_data(relative: &str) -> PathBuf {
    let root = std::env::var_os("CRUSH_TEST_DATA").expect("this test needs CRUSH_TEST_DATA");
    let path = PathBuf::from(root).join(relative);
    assert!(path.exists(), "CRUSH_TEST_DATA has no {relative}");
    path
}
