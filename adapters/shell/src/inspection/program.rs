//! Runs the read-only programs of an inspection, with limits on their time and output.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::settings::Settings;
use crush_process::{Tree, UNATTENDED};
use tokio::io::AsyncReadExt;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 128 << 20;

/// The exit code and standard output of a program.
pub(super) struct Output {
    pub(super) code: i32,
    pub(super) text: String,
}

/// Returns `None` if the program takes too long, prints too much, or prints names in colour. A program that is missing
/// counts as printing nothing, since it would print nothing in the real line either.
pub(super) async fn run(
    program: &str,
    arguments: &[impl AsRef<str>],
    dir: &Path,
    settings: &Settings,
) -> Option<Output> {
    let mut command = crush_process::command_for(program, settings.env.path("PATH").as_deref(), dir);
    command.args(arguments.iter().map(AsRef::as_ref)).env_clear().envs(settings.env.iter()).envs(UNATTENDED);
    // Git must not refresh the index, which would run a hook.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    // Given no path, rg would search its input if that were a pipe.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut tree = match Tree::spawn(command) {
        Ok(tree) => tree,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Some(Output { code: 0, text: String::new() }),
        Err(_) => return None,
    };
    tokio::time::timeout(TIMEOUT, collect_output(&mut tree)).await.ok()?
}

/// Runs git without the file monitor, through which even `ls-files` can run a program.
pub(super) async fn git(arguments: &[impl AsRef<str>], dir: &Path, settings: &Settings) -> Option<Output> {
    let mut words = vec!["-c", "core.fsmonitor=false"];
    words.extend(arguments.iter().map(AsRef::as_ref));
    run("git", &words, dir, settings).await
}

async fn collect_output(tree: &mut Tree) -> Option<Output> {
    let mut bytes = Vec::new();
    let stdout = tree.child.stdout.take()?;
    stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok()?;
    let is_coloured = bytes.starts_with(b"\x1b");
    if bytes.len() as u64 == MAX_OUTPUT_BYTES || is_coloured {
        return None;
    }
    let code = crush_process::exit_code(tree.child.wait().await.ok()?);
    Some(Output { code, text: String::from_utf8_lossy(&bytes).into_owned() })
}
