//! Runs the scripted MCP server (`scripts/mcp_server.py`) on any transport, and reads back what it received.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Machine, eventually};

/// A scripted MCP server and the log of its requests.
pub(crate) struct McpServer {
    /// The server's entry under `mcp` in `crush.json`.
    pub config: Value,
    /// The server's scheme, host and port. It is empty for the stdio transport.
    pub origin: String,
    log: PathBuf,
    process: Option<Child>,
}

/// Returns the command line that runs one of the Python servers in `scripts/`.
pub(crate) fn script(name: &str) -> [String; 3] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kit/scripts").join(name);
    ["/usr/bin/python3".into(), "-B".into(), path.display().to_string()]
}

impl McpServer {
    /// Starts an HTTP or SSE server. A stdio server is only described, because Crush starts it.
    pub(crate) fn start(machine: &Machine, transport: &str, options: &[&str]) -> Self {
        let log = tempfile::NamedTempFile::new_in(&machine.home).unwrap().keep().unwrap().1;
        let [python, script @ ..] = script("mcp_server.py");
        let own = [transport, "--log", log.to_str().unwrap()];
        let args: Vec<_> = script.iter().map(String::as_str).chain(own).chain(options.iter().copied()).collect();
        if transport == "stdio" {
            let config = json!({"command": python, "args": args});
            return Self { config, origin: String::new(), log, process: None };
        }
        let mut command = Command::new(python);
        command.args(args).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let origin = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { config: json!({"type": transport, "url": format!("{origin}/mcp")}), origin, log, process: Some(process) }
    }

    /// Configures this as the machine's only MCP server, named `rail`, with `settings` added to its entry.
    pub(crate) fn install(&self, machine: &Machine, settings: Value) {
        let mut config = self.config.clone();
        config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        machine.configure(json!({"mcp": {"rail": config}}));
    }

    /// Returns the shell command that starts a stdio server.
    pub(crate) fn command_line(&self) -> String {
        let mut line = format!("{} ", self.config["command"]);
        for argument in self.config["args"].as_array().unwrap() {
            line += &format!("{argument} ");
        }
        line
    }

    /// Returns every message received so far. An HTTP request is logged as its `path`, `fields` and `headers`.
    pub(crate) fn heard(&self) -> Vec<Value> {
        std::fs::read_to_string(&self.log).unwrap().lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Waits for a log entry whose `key` is `value`, and returns the latest such entry.
    #[track_caller]
    pub(crate) fn hears(&self, key: &str, value: &str) -> Value {
        let find = || self.heard().into_iter().rfind(|entry| entry[key] == value);
        assert!(eventually(|| find().is_some()), "no {value} in {:#?}", self.heard());
        find().unwrap()
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        // Waiting closes the server's stdin, which makes it exit.
        if let Some(process) = &mut self.process {
            let _ = process.wait();
        }
    }
}
