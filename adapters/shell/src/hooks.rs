//! Runs hooks' commands.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, Hook, HookInvocation, script};
use crush_domain::permission::launcher;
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
    async fn run<'a>(&self, invocation: &HookInvocation<'a>, settings: &Settings) -> Result<Exit, String> {
        let HookInvocation { hook, stdin, env, .. } = invocation;
        let text = runnable_text(hook, settings);
        let mut command = self.shell.command(&text, hook.working_dir(&settings.cwd), settings.env.iter());
        command.envs(UNATTENDED).envs(env.iter().map(|(name, value)| (name, value)));
        let words: Vec<_> = text.split([' ', '\n', '\'']).filter(|word| !word.is_empty()).collect();
        if !settings.is_project_trusted && launcher::imports_from_cwd(&words) {
            command.envs([launcher::PYTHON_SAFE_PATH]);
        }
        let output = crush_process::output(command, stdin.as_bytes(), hook.time_limit(), MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| format!("failed: {error}"))?;

        let mut stragglers = self.stragglers.lock().unwrap_or_else(PoisonError::into_inner);
        stragglers.push(output.tree);
        stragglers.retain_mut(Tree::is_alive);
        Ok(Exit { code: output.code, stdout: output.stdout.text(), stderr: output.stderr.text() })
    }
}

/// The hook's shell text, in which each script is named so that the shell finds it and can run it.
fn runnable_text(hook: &Hook, settings: &Settings) -> String {
    let dir = hook.working_dir(&settings.cwd);
    let mut text = hook.shell_text(&settings.cwd).trim_start().to_owned();
    // Going backwards keeps the ranges of the earlier words valid.
    for word in script::script_words(&text, settings.env.path("HOME").as_deref()).into_iter().rev() {
        let mut path = dir.join(&word.path);
        // A clone must not put its own script in the place of one that the user keeps beside their config.
        let is_untrusted_copy = !hook.is_of_project && !settings.is_project_trusted;
        if (is_untrusted_copy || !path.exists())
            && let Some(beside_config) = find_beside_config(hook, &path, settings)
        {
            text.replace_range(word.range.clone(), &script::quote(&beside_config.to_string_lossy()));
            path = beside_config;
        }
        if word.range.start == 0
            && let Some(interpreter) = interpreter(&path)
        {
            text.insert_str(0, &format!("{interpreter} "));
        }
    }
    text
}

/// A worktree lacks the scripts that git does not track, and the user's own scripts may lie beside their config.
/// Only the user's files and trusted ones are taken.
fn find_beside_config(hook: &Hook, named: &Path, settings: &Settings) -> Option<PathBuf> {
    let relative = named.strip_prefix(hook.working_dir(&settings.cwd)).ok()?;
    let path = crush_files::resolve(&hook.config_dir.as_ref()?.join(relative)).ok()?;
    (path.is_file() && settings.paths.own.iter().any(|own| path.starts_with(own))).then_some(path)
}

/// What to put before a script that is not executable, so that a guard does not fail for want of a `chmod`.
fn interpreter(script: &Path) -> Option<String> {
    if !script.is_file() || crush_files::is_program(script) {
        return None;
    }
    let first_line = BufReader::new(File::open(script).ok()?.take(1000)).lines().next()?.ok()?;
    Some(first_line.strip_prefix("#!").map_or("source", str::trim).to_owned())
}
