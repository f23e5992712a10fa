//! Sets the interpreter up, and runs a command line with it.

use std::io::{self, Write};

use brush_builtins::{BuiltinSet, default_builtins};
use brush_core::{Error, ProfileLoadBehavior, RcLoadBehavior, Shell, ShellExtensions};

use crate::jq;

const MAX_CALL_DEPTH: usize = 100;
/// A stack size that is enough for the deepest calls allowed. Pages that are not touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// Does what `bash -c` does, and returns the status.
pub fn run_command(script: String) -> u8 {
    let run = async move {
        let mut shell: Shell = new_shell("bash").await?;
        Ok(shell.run_dash_c_command(script).await?.exit_code.into())
    };
    match block_on(run) {
        Ok(status) => status,
        Err(error) => {
            let _ = writeln!(io::stderr(), "bash: {error}");
            2
        }
    }
}

/// Creates a shell that reads no start-up file, and that has our `jq` if the machine has none.
pub(crate) async fn new_shell<E: ShellExtensions>(name: &str) -> Result<Shell<E>, Error> {
    let mut shell = Shell::builder_with_extensions::<E>()
        .builtins(default_builtins(BuiltinSet::BashMode))
        .profile(ProfileLoadBehavior::Skip)
        .rc(RcLoadBehavior::Skip)
        .shell_name(name.to_owned())
        .max_function_call_depth(MAX_CALL_DEPTH)
        .build()
        .await?;
    // Our `jq` runs as a program, because a builtin or a function would block for ever on filling a pipe.
    let is_wanted = std::env::var_os(jq::ENABLE_VARIABLE).is_none_or(|value| value != "0");
    if is_wanted && shell.find_first_executable_in_path(jq::NAME).is_none() {
        shell.program_location_cache_mut().set(jq::NAME, std::env::current_exe()?);
    }
    Ok(shell)
}

/// Runs `work` on a runtime with several threads. A builtin blocks while it reads a pipe, so whatever writes to that
/// pipe needs another thread.
pub(crate) fn block_on<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(4).thread_stack_size(STACK_BYTES).enable_all().build()?;
    // The work stays off the runtime's workers, because a worker that blocks holds up the task that it started last.
    let handle = runtime.handle().clone();
    let result = runtime.block_on(runtime.spawn_blocking(move || handle.block_on(work)));
    runtime.shutdown_background();
    result?
}
