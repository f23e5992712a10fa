//! Measures the time from starting the process to the echo of the first key, under several setups.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;

use crate::screen::{Interface, QUIET};
use crate::{kit, report, samples};

/// A setup's name, and a function that prepares the home and the project.
type Setup = (&'static str, fn(&Path, &Path));

const SETUPS: [Setup; 6] = [
    ("none", |_, _| {}),
    ("a crushrc", |home, _| samples::crushrc(home, "")),
    ("200 skills", |home, _| samples::skills(home, 200)),
    ("20 plugins for Claude Code", |home, _| samples::plugins(home, 20)),
    ("20 script plugins", |home, _| samples::script_plugins(home, 20)),
    ("a real user's", realistic_setup),
];

/// Prepares what a heavy user has: a language server, MCP servers, skills, many sessions and a large tree.
fn realistic_setup(home: &Path, project: &Path) {
    let command = |script| kit::script(script).join(" --args ");
    let mut more = format!("lsp add rust --filetypes rs --command {}\n", command("language_server.py"));
    let mcp_server = command("mcp_server.py");
    for number in 0..3 {
        more += &format!("mcp add live{number} --command {mcp_server} --args stdio --args --log --args /dev/null\n");
    }
    samples::crushrc(home, &more);
    samples::skills(home, 50);
    samples::sessions(project, 1000, 20);
    samples::tree(project, 50_000);
}

pub(crate) fn main() {
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = SETUPS.map(|_| tempfile::tempdir().unwrap());
    for ((_, prepare), folder) in SETUPS.iter().zip(&scratch) {
        prepare(&folder.path().join("home"), &folder.path().join("project"));
    }
    rustix::fs::sync();
    let time = |folder: &tempfile::TempDir| {
        // Give the previous run's servers time to exit.
        std::thread::sleep(QUIET * 4);
        let mut interface = Interface::launch(&folder.path().join("project"), &model, &[]);
        interface.keyboard.write_all(b"x").unwrap();
        let echo = interface.shown_at("❯ x");
        let ready = if interface.shows("scripted") { echo } else { interface.shown_at("scripted") };
        [echo, ready].map(|at| at - interface.started)
    };
    let rounds: Vec<_> = (0..41).map(|_| scratch.each_ref().map(time)).collect();
    for (at, (name, _)) in SETUPS.iter().enumerate() {
        report(&format!("the first echo, with {name}"), rounds.iter().map(|round| round[at][0]).collect());
        report("  and the model's name", rounds.iter().map(|round| round[at][1]).collect());
    }
}
