//! Tests that input just past a limit of `docs/limits.md` is refused with a message that names the limit, and that
//! Crush stays within a cap on memory and CPU time meanwhile.

mod input;
mod servers;
mod tools;

use crate::kit::{Machine, Reply};

const MIB: usize = 1 << 20;

/// Returns a machine that runs Crush with 1 GiB of data and 20 seconds of CPU time. The memory cap also counts the
/// untouched pages of stacks. The variable `INPUT` names the file that becomes stdin.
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
