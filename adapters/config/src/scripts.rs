//! The project's files that its config runs.
//!
//! Data that a command only reads or writes is left out, or a log would end trust with every line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crush_domain::extension::hook::script::SCRIPT_ENDINGS;
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::json::Object;

const INTERPRETERS: [&str; 12] =
    [".", "source", "sh", "bash", "zsh", "python", "python3", "node", "deno", "bun", "ruby", "perl"];

pub(crate) fn run_by(layer: &Object, dirs: &Dirs) -> Vec<PathBuf> {
    with_sourced(commands(layer).iter().flat_map(|command| named_in(command, &dirs.cwd, dirs)).collect(), dirs)
}

/// Hooks run in `dir`, and in a worktree they take a script that is missing there from the main checkout.
pub(crate) fn run_by_hooks(layer: &Object, dir: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let bases = BTreeSet::from([dir.to_owned(), in_main_checkout(dir)]);
    let mut scripts = Vec::new();
    for command in layer.get("hooks").map(nested_commands).unwrap_or_default() {
        scripts.extend(bases.iter().flat_map(|base| named_in(&command, base, dirs)));
    }
    with_sourced(scripts, dirs)
}

/// The crushrc runs in its own folder, and the commands that it configures run in the workspace.
pub(crate) fn run_by_crushrc(path: &Path, text: &str, dirs: &Dirs) -> Vec<PathBuf> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut scripts = with_sourced(named_by_lines(lines, path, dirs), dirs);
    let itself = real_path(path);
    scripts.retain(|script| *script != itself);
    scripts
}

fn with_sourced(mut scripts: Vec<PathBuf>, dirs: &Dirs) -> Vec<PathBuf> {
    let mut next = 0;
    while let Some(script) = scripts.get(next).cloned() {
        let sourced: Vec<_> = sourced_by(&script, dirs).into_iter().filter(|path| !scripts.contains(path)).collect();
        scripts.extend(sourced);
        next += 1;
    }
    scripts
}

fn sourced_by(script: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let text = file::read_lossy(script, file::MAX_BYTES);
    let lines = text.lines().filter(|line| line.split([' ', '\t', ';']).any(|word| word == "." || word == "source"));
    named_by_lines(lines, script, dirs)
}

/// A script may name files from the workspace or from its own folder.
fn named_by_lines<'a>(lines: impl Iterator<Item = &'a str>, script: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let bases = BTreeSet::from([&dirs.cwd, script.parent().unwrap_or(script)]);
    let named = lines.flat_map(|line| bases.iter().flat_map(move |base| named_in(line, base, dirs)));
    named.collect::<BTreeSet<_>>().into_iter().collect()
}

fn commands(object: &Object) -> Vec<String> {
    let arguments = object.get("args").and_then(Value::as_array).into_iter().flatten();
    let own = ["command", "aws_auth_refresh", "verify_command"].iter().filter_map(|key| object.get(*key)?.as_str());
    let line = own.map(|program| {
        arguments.clone().filter_map(Value::as_str).fold(program.to_owned(), |line, word| format!("{line} '{word}'"))
    });
    line.chain(object.values().flat_map(nested_commands)).collect()
}

fn nested_commands(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if text.contains("$(") || text.contains('`') => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(nested_commands).collect(),
        Value::Object(object) => commands(object),
        _ => Vec::new(),
    }
}

fn named_in(command: &str, base: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let words = command.split(|c: char| c.is_whitespace() || "()`;&|<>=\"'".contains(c));
    let words = words.filter(|word| !word.is_empty() && !word.starts_with('-'));
    let follows_interpreter = words.clone().map(|word| INTERPRETERS.contains(&word.rsplit('/').next().unwrap_or(word)));
    let quoted = command.split(['"', '\'']).map(|text| (text, false));
    let mut scripts = Vec::new();
    for (word, is_interpreted) in words.zip(std::iter::once(false).chain(follows_interpreter)).chain(quoted) {
        // A variable in front of a path is taken for `base`.
        let after_variable = word.split_once('/').filter(|(start, _)| start.is_empty() || start.starts_with('$'));
        let paths = std::iter::once(word).chain(after_variable.map(|(_, rest)| rest)).map(|path| base.join(path));
        let found =
            paths.filter(|path| path.is_file() && (is_interpreted || is_program(path))).map(|path| real_path(&path));
        scripts.extend(found.filter_map(|path| copy_in_use(path, dirs)));
    }
    scripts
}

/// `None` for a file outside the project. Of a file in the main checkout, a worktree uses its own copy if it has one.
fn copy_in_use(path: PathBuf, dirs: &Dirs) -> Option<PathBuf> {
    if path.starts_with(dirs.root()) {
        return Some(path);
    }
    let own_copy = dirs.root().join(path.strip_prefix(in_main_checkout(dirs.root())).ok()?);
    Some(if own_copy.is_file() { real_path(&own_copy) } else { path })
}

fn is_program(path: &Path) -> bool {
    path.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|known| ending == *known))
        || crush_files::is_program(path)
}
