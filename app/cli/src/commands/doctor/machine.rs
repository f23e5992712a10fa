//! Checks of folders, programs and the terminal.

use std::io;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_domain::settings::integration::{Integrations, Transport};
use crush_tui::Colors;

use super::Finding;
use crate::commands::output;

/// Each with what is lost without it.
const USUAL_TOOLS: [(&str, &str); 2] = [
    ("bash", "commands run on the built-in interpreter"),
    ("git", "tracked files can be hidden by the built-in ignore list"),
];

/// Whether `path` could be written or created, found out without doing so.
pub(super) fn can_write(path: &Path) -> Result<(), Failure> {
    let nearest = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    let outcome = match nearest == path || nearest.is_dir() {
        true => crush_files::check_writable(nearest),
        false => Err(io::ErrorKind::NotADirectory.into()),
    };
    outcome.map_err(|error| Failure::new(format!("cannot write to {}: {error}", nearest.display())))
}

pub(super) fn state(folder: &Path) -> Finding {
    match can_write(&folder.join("crush.json")) {
        Ok(()) => Finding::Fine(format!("choices and trust are saved in {}", folder.display())),
        Err(failure) => Finding::Warning(failure.hint("change its permissions, or set CRUSH_GLOBAL_DATA")),
    }
}

pub(super) fn usual_tools(env: &Environment, cwd: &Path) -> Vec<Finding> {
    let check = |(name, loss)| match locate(name, env, cwd) {
        Some(path) => Finding::Fine(format!("{name} is {}", path.display())),
        None => Finding::warning(format!("{name} is not on PATH, so {loss}"), format!("install {name}")),
    };
    USUAL_TOOLS.map(check).into()
}

/// The programs that hooks and servers start. Only a program is named, since its arguments may hold a key.
pub(super) fn configured_tools(settings: &Settings) -> Vec<Finding> {
    let hooks =
        settings.hooks.iter().filter_map(|hook| Some((format!("a {} hook", hook.event), program_of(&hook.command)?)));
    let Integrations { mcp, lsp, .. } = &settings.integrations;
    let mcp = mcp.iter().filter(|(_, server)| !server.disabled).filter_map(|(name, server)| match &server.transport {
        Transport::Stdio(program) => Some((format!("the MCP server {name}"), program_of(&program.command)?)),
        Transport::Http(_) | Transport::Sse(_) => None,
    });
    let lsp = lsp.iter().filter(|(_, server)| !server.disabled).filter_map(|(name, server)| {
        Some((format!("the language server {name}"), program_of(&server.program.command)?))
    });
    let check = |(user, program): (String, &str)| match locate(program, &settings.env, &settings.cwd) {
        Some(path) => Finding::Fine(format!("{user} runs {}", path.display())),
        None => Finding::warning(
            format!("{user} runs {program}, which is missing or not executable"),
            "install it, make it executable, or correct the command",
        ),
    };
    hooks.chain(mcp).chain(lsp).map(check).collect()
}

/// The program that a command line starts with, where that is plain without running a shell.
fn program_of(command: &str) -> Option<&str> {
    const BUILT_IN: &str = ". case cd command declare echo eval exec exit export false for function if jq printf read \
        set source test time trap true type unset until while";
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    command.split_whitespace().next().filter(is_plain).filter(|word| !BUILT_IN.split(' ').any(|own| own == *word))
}

fn locate(program: &str, env: &Environment, cwd: &Path) -> Option<PathBuf> {
    let path = if program.contains('/') { ".".into() } else { env.path("PATH")? };
    if program == "bash" {
        crush_process::find_bash(&path, cwd)
    } else {
        crush_process::find_program(program, &path, cwd)
    }
    .map(|found| found.components().collect())
}

pub(super) fn terminal(env: &Environment) -> Finding {
    if !output::is_terminal() {
        return Finding::Fine("not checked, since the output is not a terminal".into());
    }
    let Some(kind) =
        env.get("TERM").or(cfg!(windows).then_some("a Windows console")).filter(|kind| !matches!(*kind, "" | "dumb"))
    else {
        let fix = "set TERM, such as to xterm-256color, or use `crush run`";
        return Finding::warning("TERM names no terminal that can show the interface", fix);
    };
    let Some((columns, rows)) = output::terminal_size() else {
        return Finding::warning("the terminal reports no size", "set one, as with `stty cols 100 rows 30`");
    };
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| env.get(name).filter(|value| !value.is_empty()));
    if let Some(locale) = locale.filter(|locale| !locale.to_lowercase().replace('-', "").contains("utf8")) {
        let fix = "choose a UTF-8 locale, such as C.UTF-8";
        return Finding::warning(format!("the locale is {locale}, and the interface writes UTF-8"), fix);
    }
    let colours = match output::appearance(env).colors {
        Colors::None => "no colour",
        Colors::Basic => "16 colours",
        Colors::Indexed => "256 colours",
        Colors::True => "true colour",
    };
    Finding::Fine(format!("{kind}, {columns} by {rows}, {colours}"))
}
