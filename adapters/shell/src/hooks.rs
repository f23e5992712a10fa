//! Runs hooks' commands.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use crush_domain::hook::{Exit, Firing};
use crush_domain::settings::Settings;
use crush_ports::hooks::HookRunner;
use crush_process::{Shell, Tree, UNATTENDED};

/// For each stream. Enough for a rewritten `write` call.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub struct ShellHooks {
    shell: Shell,
    /// What hooks left running, such as a sound that is playing. It ends with the workspace.
    stragglers: Mutex<Vec<Tree>>,
}

impl ShellHooks {
    pub fn new(shell: Shell) -> Self {
        Self { shell, stragglers: Mutex::default() }
    }
}

#[async_trait]
impl HookRunner for ShellHooks {
    async fn run<'a>(&self, firing: &Firing<'a>, settings: &Settings) -> Result<Exit, String> {
        let Firing { hook, stdin, env } = firing;
        let script = interpreter(&hook.command, settings).unwrap_or_default() + &hook.command;
        let mut command = self.shell.command(&script, &settings.cwd, settings.env.iter());
        command.envs(UNATTENDED).envs(env.iter().map(|(name, value)| (name, value)));
        let output = crush_process::output(command, stdin.as_bytes(), hook.time_limit(), MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| format!("failed: {error}"))?;

        let mut stragglers = self.stragglers.lock().unwrap_or_else(PoisonError::into_inner);
        stragglers.push(output.tree);
        stragglers.retain_mut(Tree::is_alive);
        Ok(Exit { code: output.code, stdout: output.stdout.text(), stderr: output.stderr.text() })
    }
}

/// What to put before a script that is named by its path but is not executable, so that a guard
/// does not fail open for want of a `chmod`.
fn interpreter(command: &str, settings: &Settings) -> Option<String> {
    let word = command.split_whitespace().next().filter(|word| word.contains('/'))?.replace(['"', '\''], "");
    let path = match word.split_once('/')? {
        ("~" | "$HOME" | "${HOME}", rest) => settings.env.path("HOME")?.join(rest),
        (start, rest) if start.starts_with('$') && start.contains("_PROJECT_DIR") => settings.cwd.join(rest),
        _ => settings.cwd.join(&word),
    };
    (path.is_file() && !crush_files::is_program(&path)).then_some(())?;
    Some(
        first_line(&path)?
            .strip_prefix("#!")
            .map_or_else(|| "source ".to_owned(), |program| format!("{} ", program.trim())),
    )
}

fn first_line(path: &Path) -> Option<String> {
    use std::io::{BufRead, BufReader, Read};
    BufReader::new(std::fs::File::open(path).ok()?.take(1000)).lines().next()?.ok()
}
