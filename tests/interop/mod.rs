//! Tests against real third-party programs. `tests/interop.sh` installs the programs and runs these tests.

mod acp_client;
mod agentsview;
mod claude_code;
mod go_crush;
mod harbor;
mod language_servers;
mod llama_server;
mod mcp_conformance;
mod mcp_everything;
mod mcp_sdk;
mod ollama;
mod other_agents;
mod postgres;
mod vendor_sdks;

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

pub(crate) use self::postgres::Postgres;
use crate::kit::{eventually, free_port};

/// Returns the path at which `tests/interop.sh` installed `relative`.
fn installed(relative: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CRUSH_INTEROP_DIR").expect("run this through tests/interop.sh")).join(relative)
}

/// Prepares a Node.js command with an empty environment, whose servers listen only on loopback.
fn node() -> Command {
    let mut node = Command::new(installed("node/bin/node"));
    node.env_clear().args(["-r", concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/loopback.cjs")]);
    node
}

/// A program that serves HTTP on loopback until this is dropped.
struct Server {
    child: Child,
    port: u16,
}

impl Server {
    /// Runs `command` with a free port, and waits until the path `health` answers with a status other than 5xx.
    fn start(health: &str, command: impl FnOnce(u16) -> Command) -> Self {
        let port = free_port();
        let child = command(port).process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { child, port };
        assert!(eventually(|| status_class(port, health).is_ok_and(|class| class != b'5')), "the server did not start");
        server
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }
}

/// Requests `path` and returns the first digit of the response's status, as an ASCII byte.
fn status_class(port: u16, path: &str) -> io::Result<u8> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    let mut start = [0; 10];
    stream.read_exact(&mut start)?;
    Ok(start["HTTP/1.1 ".len()])
}

impl Drop for Server {
    fn drop(&mut self) {
        let group = rustix::process::Pid::from_child(&self.child);
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        let _ = self.child.wait();
    }
}
