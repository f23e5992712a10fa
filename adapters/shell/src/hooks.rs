//! Runs the shell commands of hooks. They are the user's own, so they run outside the sandbox.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, Hook, HookInvocation, script};
use crush_domain::permission::launcher;
use crush_domain::settings::Settings;
use crush_ports::hooks::HookRunner;
use crush_process::{Shell, Tree, UNATTENDED};
use parking_lot::Mutex;

/// The limit on each of a hook's output streams. It leaves room for a hook that rewrites a `write` call.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_SHEBANG_BYTES: u64 = 1000;
const EXPORTS_TIME_LIMIT: Duration = Duration::from_secs(30);
/// Prints the exported variables, runs the file that `CLAUDE_ENV_FILE` names, and prints them again. Each variable ends
/// with NUL, and each list with one more.
const PRINT_EXPORTS: &str = r#"
crush_list() { for crush_name in $(compgen -e); do printf '%s=%s\0' "$crush_name" "${!crush_name}"; done; printf '\0'; }
crush_list; source "$CLAUDE_ENV_FILE" >&2; set +eu; crush_list"#;

/// Runs hooks in a shell.
pub struct ShellHooks {
    shell: Shell,
    /// The processes that hooks have left running, such as one that plays a sound. They end with the workspace.
    leftovers: Mutex<Vec<Tree>>,
}

impl ShellHooks {
    pub fn new(shell: Shell) -> Self {
        Self { shell, leftovers: Mutex::default() }
    }
}

#[async_trait]
impl HookRunner for ShellHooks {
    async fn run(&self, invocation: &HookInvocation, settings: &Settings) -> Result<Exit, String> {
        let HookInvocation { hook, input, env, .. } = invocation;
        let text = runnable_text(hook, settings);
        let mut command = self.shell.command(&text, hook.working_dir(&settings.cwd), settings.env.iter());
        command.envs(UNATTENDED).envs(env.iter().map(|(name, value)| (name, value)));
        // An untrusted project must not be able to put its own modules in the place of those that the hook imports.
        let words: Vec<_> = text.split([' ', '\n', '\'']).filter(|word| !word.is_empty()).collect();
        if !settings.is_project_trusted && launcher::imports_from_cwd(&words) {
            command.envs([launcher::PYTHON_SAFE_PATH]);
        }
        let stdin = input.to_string();
        let output = crush_process::output(command, stdin.as_bytes(), hook.time_limit(), MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| format!("failed: {error}"))?;

        let mut leftovers = self.leftovers.lock();
        leftovers.push(output.tree);
        leftovers.retain_mut(Tree::is_alive);
        Ok(Exit { code: output.code, stdout: output.stdout.text(), stderr: output.stderr.text() })
    }

    async fn read_exports(&self, file: &Path, settings: &Settings) -> Result<Vec<(String, String)>, String> {
        if !file.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            return Ok(Vec::new());
        }
        let mut command = self.shell.command(PRINT_EXPORTS, &settings.cwd, settings.env.iter());
        command.envs(UNATTENDED).env("CLAUDE_ENV_FILE", file);
        let output = crush_process::output(command, b"", EXPORTS_TIME_LIMIT, MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| format!("could not be run: {error}"))?;
        let text = output.stdout.text();
        if text.len() >= MAX_OUTPUT_BYTES {
            return Err("exports over 1 MiB, so its variables are not set".into());
        }
        let Some((before, after)) = text.strip_suffix("\0\0").and_then(|lists| lists.split_once("\0\0")) else {
            return Err("has ended its shell, so its variables are not set".into());
        };
        let before: HashSet<_> = before.split('\0').collect();
        let mut variables = Vec::new();
        for entry in after.split('\0').filter(|entry| !before.contains(entry)) {
            // The shell keeps these up to date by itself.
            if let Some((name, value)) = entry.split_once('=')
                && !["_", "PWD", "OLDPWD"].contains(&name)
            {
                variables.push((name.to_owned(), value.to_owned()));
            }
        }
        Ok(variables)
    }
}

/// Returns the hook's shell text, in which each script is named so that the shell finds it and can run it.
fn runnable_text(hook: &Hook, settings: &Settings) -> String {
    let dir = hook.working_dir(&settings.cwd);
    let mut text = hook.shell_text(&settings.cwd).trim_start().to_owned();
    // Going backwards keeps the ranges of the earlier words valid.
    for word in script::script_words(&text, settings.env.path("HOME").as_deref()).into_iter().rev() {
        let mut path = dir.join(&word.path);
        // A clone must not put its own script in the place of one that the user keeps beside their config.
        let is_untrusted_copy = !hook.is_from_project && !settings.is_project_trusted;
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

/// Looks for a script beside the config file that defines the hook. A worktree lacks the scripts that git does not
/// track, and the user may keep their own scripts there. Only the user's files and trusted ones are accepted.
fn find_beside_config(hook: &Hook, named: &Path, settings: &Settings) -> Option<PathBuf> {
    let relative = named.strip_prefix(hook.working_dir(&settings.cwd)).ok()?;
    let path = crush_files::resolve(&hook.config_dir.as_ref()?.join(relative)).ok()?;
    let is_accepted = path.is_file() && settings.paths.own.iter().any(|own| path.starts_with(own));
    is_accepted.then_some(path)
}

/// Returns the command to put before a script that is not executable, so that a hook which guards something does not
/// fail for want of a `chmod`.
fn interpreter(script: &Path) -> Option<String> {
    if !script.is_file() || crush_files::is_program(script) {
        return None;
    }
    let start = File::open(script).ok()?.take(MAX_SHEBANG_BYTES);
    let first_line = BufReader::new(start).lines().next()?.ok()?;
    Some(first_line.strip_prefix("#!").map_or("source", str::trim).to_owned())
}
