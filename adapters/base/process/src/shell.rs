//! Finds programs, and builds the commands that run shell scripts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::platform;

/// Starts shell scripts.
#[derive(Debug, Clone, Default)]
pub struct Shell {
    /// The path of our own binary, which has an interpreter and `jq` for machines that lack them.
    pub program: Option<PathBuf>,
}

impl Shell {
    /// The argument with which `program` runs the script that follows it.
    pub const ROLE: &str = "--internal-shell";

    /// Builds a command that runs `script` in `dir` with the variables of `env`. It uses the `bash` on that `PATH`, or
    /// else our own interpreter. With either one, the script has a `jq`.
    pub fn command<'a>(
        &self,
        script: &str,
        dir: &Path,
        env: impl IntoIterator<Item = (&'a OsString, &'a OsString)>,
    ) -> Command {
        let env: Vec<_> = env.into_iter().collect();
        let path = env.iter().rfind(|(name, _)| *name == "PATH").map(|&(_, path)| Path::new(path));
        let bash = path.and_then(|path| find_bash(path, dir));
        let mut command = match (&bash, &self.program) {
            (Some(bash), _) => shell_command(bash, &["-c", "--"]),
            (None, Some(program)) => shell_command(program, &[Self::ROLE]),
            (None, None) => shell_command(Path::new("bash"), &["-c", "--"]),
        };
        command.arg(script).current_dir(dir).env_clear().envs(env).env("PWD", dir);
        // Our own interpreter finds our `jq` by itself, so only a real bash needs to be told of it.
        if bash.is_some()
            && let Some(program) = &self.program
            && path.is_none_or(|path| find_program("jq", path, dir).is_none())
        {
            export_jq(&mut command, program);
        }
        command
    }
}

fn shell_command(program: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    // The shell's messages then begin with `bash`, and not with its path.
    #[cfg(unix)]
    command.arg0("bash");
    command.args(arguments);
    command
}

/// Makes `jq` run our own `program`. It is an exported function, so that the scripts that bash starts have it too.
fn export_jq(command: &mut Command, program: &Path) {
    let quoted = program.to_string_lossy().replace('\'', r"'\''");
    command.env("BASH_FUNC_jq%%", format!("() {{ (exec -a jq '{quoted}' \"$@\"); }}"));
}

/// Looks for a program in the folders of `path`, which is a value of `PATH`. Relative folders start from `dir`.
pub fn find_program(name: &str, path: &Path, dir: &Path) -> Option<PathBuf> {
    std::env::split_paths(path).find_map(|bin| platform::program_at(dir.join(bin).join(name)))
}

/// Finds the `bash` that runs commands.
pub fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    platform::find_bash(path, dir)
}

/// Builds the command for a program that the user has named. On Windows it looks the program up first, because the
/// system would find only an `.exe`.
pub fn command_for(name: &str, path: Option<&Path>, dir: &Path) -> Command {
    let found = match path {
        Some(path) if cfg!(windows) => find_by_path_or_name(name, path, dir),
        _ => None,
    };
    let mut command = Command::new(found.as_deref().unwrap_or(name.as_ref()));
    command.current_dir(dir);
    command
}

/// Finds a program whose `name` may be a path from `dir`, or else a name to look for in the folders of `path`.
fn find_by_path_or_name(name: &str, path: &Path, dir: &Path) -> Option<PathBuf> {
    if name.contains(['/', '\\'])
        && let Some(program) = platform::program_at(dir.join(name))
    {
        return Some(program);
    }
    find_program(name, path, dir)
}

/// The environment variables that tell a command that an agent runs it, so that it never waits for a person.
pub const UNATTENDED: [(&str, &str); 14] = [
    ("CRUSH", "1"),
    ("AGENT", "crush"),
    ("AI_AGENT", "crush"),
    ("TERM", "xterm-256color"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // Git then takes a message that it has prepared, as for a rebase or a merge, and still refuses an empty one.
    ("GIT_EDITOR", "true"),
    ("JJ_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("JJ_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Python would otherwise hold back what it prints to a pipe, and redraw its prompt on a terminal for every key.
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHON_BASIC_REPL", "1"),
];
