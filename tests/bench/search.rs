//! `grep` and `glob` beside ripgrep, in `CRUSH_BENCH_TREE` or else the sources that Cargo has downloaded.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::kit::Reply;
use crate::report;
use crate::samples::machine;
use crate::steps::Run;

const ROUNDS: usize = 11;

pub(crate) fn main() {
    let downloaded = || Path::new(env!("CARGO_HOME")).join("registry/src");
    let tree: PathBuf = std::env::var_os("CRUSH_BENCH_TREE").map_or_else(downloaded, Into::into);
    for (tool, pattern, flags) in [
        ("grep", "unheard_of_name", &[][..]),
        ("grep", r"fn \w+_unheard\(", &[]),
        ("grep", "unsafe", &[]),
        ("glob", "**/*.unheard", &["--files", "--glob"]),
    ] {
        // With a call between, since a turn that repeats itself is stopped.
        let calls = |n| {
            [Reply::call(tool, json!({"pattern": pattern, "path": tree})), crate::samples::command(format!("echo {n}"))]
        };
        let machine = machine((0..ROUNDS).flat_map(calls));
        report(
            &format!("{tool} {pattern}"),
            Run::of(&machine, 2 * ROUNDS + 1, &[]).steps().into_iter().step_by(2).collect(),
        );
        assert!(machine.results()[0].starts_with(if pattern == "unsafe" { "Found" } else { "No " }));
        let rg = |_| {
            let started = Instant::now();
            Command::new("rg").args(flags).arg(pattern).arg(&tree).output().expect("this needs ripgrep");
            started.elapsed()
        };
        report("  rg", (0..ROUNDS).map(rg).collect());
    }
}
