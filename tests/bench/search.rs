//! Compares the `grep` and `glob` tools with ripgrep. They search `CRUSH_BENCH_TREE`, or by default the sources that
//! Cargo has downloaded.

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
        let machine = machine([]);
        let ours = || {
            machine.model.clear_script();
            machine.model.push(Reply::call(tool, json!({"pattern": pattern, "path": tree})));
            machine.model.push(Reply::text("Done.").held());
            let time = Run::of(&machine, 2, &[]).steps()[0];
            assert_eq!(machine.results()[0].starts_with("No "), pattern != "unsafe");
            time
        };
        let rg = || {
            let started = Instant::now();
            Command::new("rg").args(flags).arg(pattern).arg(&tree).output().expect("this needs ripgrep");
            started.elapsed()
        };
        // The two alternate, so that both see the same noise and the same cache.
        let mut our_times = Vec::new();
        let mut rg_times = Vec::new();
        for _ in 0..ROUNDS {
            our_times.push(ours());
            rg_times.push(rg());
        }
        report(&format!("{tool} {pattern}"), our_times);
        report("  rg", rg_times);
    }
}
