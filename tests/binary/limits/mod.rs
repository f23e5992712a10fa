//! Input just past a limit of `docs/limits.md` is refused by name, within a cap on memory and CPU time.

mod input;
mod servers;
mod tools;

use crate::kit::{Machine, Reply};

const MIB: usize = 1 << 20;

/// The cap counts the untouched pages of stacks too.
pub(super) fn capped_machine(script: Vec<Reply>) -> Machine {
    let mut machine = Machine::new(script);
    let script = format!(
        "ulimit -d {}; ulimit -t 20; exec '{}' \"$@\" <\"${{INPUT:-/dev/null}}\"",
        1 << 20,
        machine.program.display()
    );
    machine.install("capped", &script);
    machine.program = machine.home.join("bin/capped");
    machine
}
