//! A scripted MCP server, on any transport.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Machine, eventually};

pub(crate) struct McpServer {
    /// Its entry under `mcp`.
    pub config: Value,
    /// Empty on stdio.
    pub origin: String,
    log: PathBuf,
    process: Option<Child>,
}

/// The command that runs one of the scripted servers.
pub(crate) fn script(name: &str) -> [String; 3] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kit/scripts").join(name);
    ["/usr/bin/python3".into(), "-B".into(), path.display().to_string()]
}

impl McpServer {
    /// One on stdio is left for the product to start.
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

    /// Makes it the machine's one server, `rail`, with `settings` added.
    pub(crate) fn install(&self, machine: &Machine, settings: Value) {
        let mut config = self.config.clone();
        config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        machine.configure(json!({"mcp": {"rail": config}}));
    }

    /// Of one on stdio.
    pub(crate) fn command_line(&self) -> String {
        let words = [&self.config["command"]].into_iter().chain(self.config["args"].as_array().unwrap());
        words.map(|word| format!("{word} ")).collect()
    }

    /// Each message, and each HTTP request as its `path`, `fields` and `headers`.
    pub(crate) fn heard(&self) -> Vec<Value> {
        std::fs::read_to_string(&self.log).unwrap().lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// The latest entry of the log whose `key` is `value`, once there is one.
    #[track_caller]
    pub(crate) fn hears(&self, key: &str, value: &str) -> Value {
        let find = || self.heard().into_iter().rfind(|entry| entry[key] == value);
        assert!(eventually(|| find().is_some()), "no {value} in {:#?}", self.heard());
        find().unwrap()
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.process.as_mut().map(Child::wait);
    }
}
