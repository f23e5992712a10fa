//! The time from one request of the agent's to the next.

use std::time::Duration;

use serde_json::json;

use crate::kit::{Machine, Reply};
use crate::{program, report};

pub(crate) fn main() {
    for sandbox in ["off", "workspace"] {
        let command = |n| Reply::call("bash", json!({"command": format!("echo {n}")}));
        let mut machine = Machine::new((0..200).map(command).chain([Reply::text("Done.")]).collect());
        machine.program = program();
        machine.commit();
        machine.write("../home/.ssh/id", "");
        machine.write("../home/.cargo/config.toml", "");
        report(&format!("a command, with --sandbox {sandbox}"), steps(&machine, &["--sandbox", sandbox]));
        assert_eq!(machine.results()[199], "199");
    }
}

fn steps(machine: &Machine, flags: &[&str]) -> Vec<Duration> {
    machine.crush(&[&["run", "-qy", "go"], flags].concat()).exits(0);
    machine.model.requests().windows(2).map(|pair| pair[1].times.0 - pair[0].times.1).collect()
}
