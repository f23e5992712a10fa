//! Measures `crush run`: its startup, and the time from one of the agent's requests to the next.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::kit::{Machine, Ran, Reply, Request};
use crate::samples::{command, machine, tree};
use crate::{process, report};

/// The requests and timings of one `crush run`.
pub(crate) struct Run {
    pub requests: Vec<Request>,
    pub to_first_request: Duration,
    pub to_last_request: Duration,
    pub from_last_reply: Duration,
    /// The peak memory use up to the last request.
    pub peak: String,
}

impl Run {
    /// Runs the binary until it has made `requests` requests. The last reply must be held, so that memory can be read
    /// before the process exits.
    pub(crate) fn of(machine: &Machine, requests: usize, flags: &[&str]) -> Self {
        let earlier = machine.model.requests().len();
        let started = Instant::now();
        let child = machine.spawn(&[&["run", "-qy", "go"], flags].concat());
        // Wait in batches, because a single wait for thousands of requests could time out.
        for count in (2000..requests).step_by(2000) {
            machine.model.wait_for_requests(earlier + count);
        }
        let requests = machine.model.wait_for_requests(earlier + requests).split_off(earlier);
        let peak = process::peak(child.id());
        let released = Instant::now();
        machine.model.release();
        Ran::of(child).exits(0);
        let [first, last] = [0, requests.len() - 1].map(|at| requests[at].received_at - started);
        Self { from_last_reply: released.elapsed(), requests, to_first_request: first, to_last_request: last, peak }
    }

    /// Returns the time between each request and the next, without the time that the server spent parsing.
    pub(crate) fn steps(&self) -> Vec<Duration> {
        self.requests.windows(2).map(|pair| pair[1].received_at - pair[0].parsed_at).collect()
    }
}

pub(crate) fn main() {
    let once = machine([]);
    for _ in 0..50 {
        once.model.push(Reply::text("Done.").held());
    }
    let runs: Vec<_> = (0..51).map(|_| Run::of(&once, 1, &[])).collect();
    report("start to the first request", runs.iter().map(|run| run.to_first_request).collect());
    report("the last reply to the exit", runs.iter().map(|run| run.from_last_reply).collect());
    println!("a first request of {} bytes, {}", runs[50].requests[0].bytes, runs[50].peak);

    for sandbox in ["off", "workspace"] {
        let machine = machine((0..200).map(|n| command(format!("echo {n}"))));
        machine.write("../home/.ssh/id", "");
        machine.write("../home/.cargo/config.toml", "");
        report(
            &format!("a command, with --sandbox {sandbox}"),
            Run::of(&machine, 201, &["--sandbox", sandbox]).steps(),
        );
        assert_eq!(machine.results()[199], "199");
    }
    for files in [0, 5000, 50_000] {
        let machine = machine((0..100).map(|n| command(format!("echo {n} > made-{n}"))));
        tree(&machine.project, files);
        report(&format!("a command that writes, among {files} files"), Run::of(&machine, 101, &[]).steps());
        assert_eq!(machine.read("made-99"), "99\n");
    }
    for steps in [500, 5000] {
        let machine = machine((0..steps).map(|n| Reply::call("view", json!({"file_path": format!("{}.txt", n % 50)}))));
        for n in 0..50 {
            machine.write(&format!("{n}.txt"), format!("let value = {n};\n").repeat(10));
        }
        machine.model.enforce_window(100_000);
        let run = Run::of(&machine, steps + 1, &["-m", "chat/one"]);
        report(&format!("a read, in a window of 100,000, over {steps} steps"), run.steps());
        println!("  {}", run.peak);
    }
}
