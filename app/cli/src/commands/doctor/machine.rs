//! Checks the machine's folders, programs and terminal.

use std::io;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::hook::HookKind;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_domain::tool::integration::Transport;
use crush_tui::Colors;

use super::finding::Finding;
use crate::output::{self, TerminalSize};

/// The programs that Crush uses if they are installed, each with what happens without it.
const STANDARD_TOOLS: [(&str, &str); 2] = [
    ("bash", "commands run on the built-in interpreter"),
    ("git", "tracked files can be hidden by the built-in ignore list"),
];
/// A command that starts with one of these words needs no program on `PATH`.
const SHELL_BUILTINS: &str = ". case cd command declare echo eval exec exit export false for function if jq printf \
    read set source test time trap true type unset until while";

/// Checks that `path` could be written or created, without doing so.
pub(super) fn require_writable(path: &Path) -> Result<(), Failure> {
    let nearest = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    let outcome = if nearest == path || nearest.is_dir() {
        crush_files::check_writable(nearest)
    } else {
        Err(io::ErrorKind::NotADirectory.into())
    };
    outcome.map_err(|error| Failure::new(format!("cannot write to {}: {error}", nearest.display())))
}

pub(super) fn check_state_folder(folder: &Path) -> Finding {
    match require_writable(&folder.join("crush.json")) {
        Ok(()) => Finding::Fine(format!("choices and trust are saved in {}", folder.display())),
        Err(failure) => Finding::Warning(failure.hint("change its permissions, or set CRUSH_GLOBAL_DATA")),
    }
}

pub(super) fn check_standard_tools(env: &Environment, cwd: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, consequence) in STANDARD_TOOLS {
        findings.push(match locate(name, env, cwd) {
            Some(path) => Finding::Fine(format!("{name} is {}", path.display())),
            None => Finding::warning(format!("{name} is not on PATH, so {consequence}"), format!("install {name}")),
        });
    }
    findings
}

/// Checks the programs that hooks and servers start. Their arguments are never shown, since they may hold a key.
pub(super) fn check_configured_tools(settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (owner, command) in configured_commands(settings) {
        let Some(program) = program_of(command) else { continue };
        findings.push(match locate(program, &settings.env, &settings.cwd) {
            Some(path) => Finding::Fine(format!("{owner} runs {}", path.display())),
            None => Finding::warning(
                format!("{owner} runs {program}, which is missing or not executable"),
                "install it, make it executable, or correct the command",
            ),
        });
    }
    findings
}

/// Lists the command of each hook and enabled server, after a phrase that says whose it is.
fn configured_commands(settings: &Settings) -> Vec<(String, &str)> {
    let mut commands: Vec<(String, &str)> = Vec::new();
    for hook in settings.hooks.iter().filter(|hook| hook.kind == HookKind::Command) {
        commands.push((format!("a {} hook", hook.event), &hook.command));
    }
    for (name, server) in &settings.integrations.mcp {
        if !server.disabled
            && let Transport::Stdio(program) = &server.transport
        {
            commands.push((format!("the MCP server {name}"), &program.command));
        }
    }
    for (name, server) in &settings.integrations.lsp {
        if !server.disabled {
            commands.push((format!("the language server {name}"), &server.program.command));
        }
    }
    commands
}

/// The program that a command line starts with, if that can be told without running a shell.
fn program_of(command: &str) -> Option<&str> {
    let word = command.split_whitespace().next()?;
    let is_literal = word.chars().all(|character| character.is_alphanumeric() || "/._-+".contains(character));
    let is_builtin = SHELL_BUILTINS.split(' ').any(|builtin| builtin == word);
    (is_literal && !is_builtin).then_some(word)
}

fn locate(program: &str, env: &Environment, cwd: &Path) -> Option<PathBuf> {
    let search_path = if program.contains('/') { ".".into() } else { env.path("PATH")? };
    let found = if program == "bash" {
        crush_process::find_bash(&search_path, cwd)?
    } else {
        crush_process::find_program(program, &search_path, cwd)?
    };
    // Collecting the components removes each `.` from the path.
    Some(found.components().collect())
}

pub(super) fn check_terminal(env: &Environment) -> Finding {
    if !output::is_terminal() {
        return Finding::Fine("not checked, since the output is not a terminal".into());
    }
    let Some(name) = terminal_name(env) else {
        let fix = "set TERM, such as to xterm-256color, or use `crush run`";
        return Finding::warning("TERM names no terminal that can show the interface", fix);
    };
    let Some(TerminalSize { columns, rows }) = output::terminal_size() else {
        return Finding::warning("the terminal reports no size", "set one, as with `stty cols 100 rows 30`");
    };
    if let Some(locale) = locale(env)
        && !locale.to_lowercase().replace('-', "").contains("utf8")
    {
        let fix = "choose a UTF-8 locale, such as C.UTF-8";
        return Finding::warning(format!("the locale is {locale}, and the interface writes UTF-8"), fix);
    }
    let colours = match output::appearance(env).colors {
        Colors::None => "no colour",
        Colors::Basic => "16 colours",
        Colors::Indexed => "256 colours",
        Colors::True => "true colour",
    };
    Finding::Fine(format!("{name}, {columns} by {rows}, {colours}"))
}

/// Returns `None` for a terminal that cannot show the interface.
fn terminal_name(env: &Environment) -> Option<&str> {
    match env.get("TERM") {
        Some("" | "dumb") => None,
        Some(name) => Some(name),
        None if cfg!(windows) => Some("a Windows console"),
        None => None,
    }
}

fn locale(env: &Environment) -> Option<&str> {
    ["LC_ALL", "LC_CTYPE", "LANG"].iter().filter_map(|name| env.get(name)).find(|value| !value.is_empty())
}
