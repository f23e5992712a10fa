use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::platform;

/// Starts shell scripts.
#[derive(Debug, Clone, Default)]
pub struct Shell {
    /// Our own binary, which has an interpreter and `jq` for machines that lack them.
    pub program: Option<PathBuf>,
}

impl Shell {
    /// The argument with which `program` runs the script that follows it.
    pub const ROLE: &str = "--internal-shell";

    /// A command that runs `script` in `dir` with the variables of `env`: on the `bash` in its `PATH`,
    /// or else on our own interpreter. Either has a `jq`.
    pub fn command<'a>(
        &self,
        script: &str,
        dir: &Path,
        env: impl IntoIterator<Item = (&'a OsString, &'a OsString)>,
    ) -> Command {
        let env: Vec<_> = env.into_iter().collect();
        let path = env.iter().rfind(|(name, _)| *name == "PATH").map(|(_, path)| *path);
        let lacks = |name| path.is_none_or(|path| find_program(name, path.as_ref(), dir).is_none());
        let bash = path.and_then(|path| find_bash(path.as_ref(), dir));
        let interpreter = self.program.as_ref().filter(|_| bash.is_none());
        let mut command = Command::new(interpreter.or(bash.as_ref()).map_or(Path::new("bash"), PathBuf::as_path));
        // Its messages then begin with its name, and not its path.
        #[cfg(unix)]
        command.arg0("bash");
        command.args(if interpreter.is_some() { &[Self::ROLE][..] } else { &["-c", "--"] }).arg(script);
        command.current_dir(dir).env_clear().envs(env).env("PWD", dir);
        if let Some(program) = self.program.as_ref().filter(|_| interpreter.is_none() && lacks("jq")) {
            // An exported function, so that scripts which this one starts have it too.
            let quoted = program.to_string_lossy().replace('\'', r"'\''");
            command.env("BASH_FUNC_jq%%", format!("() {{ (exec -a jq '{quoted}' \"$@\"); }}"));
        }
        command
    }
}

/// Where the folders of `path`, taken from `dir`, hold a program of this name.
pub fn find_program(name: &str, path: &Path, dir: &Path) -> Option<PathBuf> {
    std::env::split_paths(path).find_map(|bin| platform::program_at(dir.join(bin).join(name)))
}

/// The `bash` that runs commands.
pub fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    platform::find_bash(path, dir)
}

/// Starts a program that the user has named. Windows by itself would find only an `.exe`.
pub fn command_for(name: &str, path: Option<&Path>, dir: &Path) -> Command {
    let found = path.filter(|_| cfg!(windows)).and_then(|path| {
        platform::program_at(dir.join(name))
            .filter(|_| name.contains(['/', '\\']))
            .or_else(|| find_program(name, path, dir))
    });
    let mut command = Command::new(found.as_deref().unwrap_or(name.as_ref()));
    command.current_dir(dir);
    command
}

/// What a command gets so that it never waits for a person.
pub const UNATTENDED: [(&str, &str); 12] = [
    ("CRUSH", "1"),
    ("AGENT", "crush"),
    ("AI_AGENT", "crush"),
    ("TERM", "xterm-256color"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("JJ_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("JJ_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];
