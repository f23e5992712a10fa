//! Measures every performance figure that the project reports. Run it with `cargo bench --profile dist --bench figures
//! [-- GROUP…]`.
//!
//! Set `CRUSH_BENCH_BINARY` to measure another build. The argument `layout`, given alone, regenerates the list of
//! hot functions.
#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark reports, or stops at its first fault")]

mod agents;
mod checkpoints;
mod interface;
#[allow(dead_code, unused_imports, reason = "the suite uses the rest")]
#[path = "../kit/mod.rs"]
mod kit;
mod layout;
mod process;
mod recall;
mod samples;
mod scale;
mod screen;
mod search;
mod server;
mod start;
mod steps;

use std::path::PathBuf;
use std::time::Duration;

const GROUPS: [(&str, fn()); 9] = [
    ("steps", steps::main),
    ("scale", scale::main),
    ("search", search::main),
    ("start", start::main),
    ("interface", interface::main),
    ("checkpoints", checkpoints::main),
    ("recall", recall::main),
    ("server", server::main),
    ("agents", agents::main),
];

fn main() {
    let requested: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if requested == ["layout"] {
        return layout::main();
    }
    let names = GROUPS.map(|(name, _)| name);
    assert!(requested.iter().all(|name| names.contains(&name.as_str())), "the groups are {names:?}");
    for (name, run) in GROUPS {
        if !requested.is_empty() && !requested.iter().any(|group| group == name) {
            continue;
        }
        println!("\n# {name}");
        run();
    }
}

/// Returns the binary to measure.
fn program() -> PathBuf {
    std::env::var_os("CRUSH_BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_crush").into()).into()
}

/// Returns random words. Word `n` is about `n` times rarer than the first, as in real text.
fn words(rng: &mut fastrand::Rng, count: usize) -> String {
    (0..count).map(|_| format!("w{} ", 50_000_f64.powf(rng.f64()) as u32)).collect()
}

/// Prints the median, the 99th percentile and the maximum of `times`.
fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, p99, most] = [50, 99, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
    println!("{name:<52} median {median:>8.2?}   p99 {p99:>8.2?}   most {most:>8.2?}");
}
