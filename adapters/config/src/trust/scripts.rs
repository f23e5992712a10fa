//! Finds the project's scripts that its config runs, because they need trust as much as the config does.
//!
//! Data that a command only reads or writes is left out. Otherwise each new line of a log would end trust.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crush_domain::extension::hook::script::SCRIPT_ENDINGS;
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use crate::dirs::{Dirs, real_path};
use crate::json::{self, Object};
use crate::{expand, file};

/// A file that follows one of these words is run, even if it is not executable.
const INTERPRETERS: [&str; 12] =
    [".", "source", "sh", "bash", "zsh", "python", "python3", "node", "deno", "bun", "ruby", "perl"];
/// The most folders in which the words of one line are looked up.
const MAX_FOLDERS: usize = 64;
/// A variable with a longer value holds no path.
const MAX_PATH_BYTES: usize = 1024;
/// No more variables are put into a line that has grown longer than this.
const MAX_EXPANDED_BYTES: usize = 16_000;
/// The keys whose value is a command.
const COMMAND_KEYS: [&str; 4] = ["command", "aws_auth_refresh", "verify_command", "worktree_setup"];

/// The scripts that a layer's commands run in the workspace.
pub(crate) fn run_by(layer: &Object, dirs: &Dirs) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    for command in commands_in_object(layer) {
        scripts.extend(named_in(&with_variables(command, layer), &dirs.cwd, dirs));
    }
    with_sourced(scripts, dirs)
}

/// The scripts that a layer's hooks run in `dir`. In a worktree, a hook takes a script that is missing there from the
/// main checkout.
pub(crate) fn run_by_hooks(layer: &Object, dir: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let Some(hooks) = layer.get("hooks") else { return Vec::new() };
    let bases = BTreeSet::from([dir.to_owned(), in_main_checkout(dir)]);
    let mut scripts = Vec::new();
    for command in commands_in(hooks) {
        let command = with_variables(command, layer);
        for base in &bases {
            scripts.extend(named_in(&command, base, dirs));
        }
    }
    with_sourced(scripts, dirs)
}

/// The scripts that the crushrc at `path` names outside its comments.
pub(crate) fn run_by_crushrc(path: &Path, text: &str, dirs: &Dirs) -> Vec<PathBuf> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut scripts = with_sourced(named_in_lines(lines, path, dirs), dirs);
    let itself = real_path(path);
    scripts.retain(|script| *script != itself);
    scripts
}

/// Adds the files that `scripts` source, and those that they source in turn.
fn with_sourced(mut scripts: Vec<PathBuf>, dirs: &Dirs) -> Vec<PathBuf> {
    let mut next = 0;
    while next < scripts.len() {
        for sourced in sourced_by(&scripts[next], dirs) {
            if !scripts.contains(&sourced) {
                scripts.push(sourced);
            }
        }
        next += 1;
    }
    scripts
}

fn sourced_by(script: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let text = file::read_lossy(script, file::MAX_BYTES);
    let lines = text.lines().filter(|line| line.split([' ', '\t', ';']).any(|word| word == "." || word == "source"));
    named_in_lines(lines, script, dirs)
}

/// The scripts that some lines of `script` name, sorted. A path may start at the script's own folder, where a crushrc
/// runs, or at the workspace, where the commands that it configures run.
fn named_in_lines<'a>(lines: impl Iterator<Item = &'a str>, script: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let bases = BTreeSet::from([&dirs.cwd, script.parent().unwrap_or(script)]);
    let mut named = BTreeSet::new();
    for line in lines {
        for base in &bases {
            named.extend(named_in(line, base, dirs));
        }
    }
    named.into_iter().collect()
}

/// The command lines in a part of the config, at any depth.
fn commands_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if expand::has_command(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(commands_in).collect(),
        Value::Object(object) => commands_in_object(object),
        _ => Vec::new(),
    }
}

fn commands_in_object(object: &Object) -> Vec<String> {
    let mut commands = Vec::new();
    for key in COMMAND_KEYS {
        let Some(Value::String(program)) = object.get(key) else { continue };
        let mut line = program.clone();
        for argument in json::items_at(object, &["args"]).iter().filter_map(Value::as_str) {
            line.push_str(&format!(" '{argument}'"));
        }
        commands.push(with_variables(line, object));
    }
    commands.extend(object.values().flat_map(commands_in));
    commands
}

/// Adds what a command reads like with the variables in the `env` of `object`. Each folder that those put on the `PATH`
/// is added as a `cd`, since a bare name is looked up there.
fn with_variables(command: String, object: &Object) -> String {
    let Some(Value::Object(variables)) = object.get("env") else { return command };
    let mut folders = String::new();
    let mut expanded = command.clone();
    for (name, value) in variables {
        let value = value.as_str().unwrap_or_default().replace("\\$", "$");
        if name == "PATH" {
            folders.extend(value.split(':').take(MAX_FOLDERS).map(|folder| format!("cd {folder}; ")));
        } else if value.len() <= MAX_PATH_BYTES && expanded.len() <= MAX_EXPANDED_BYTES {
            expanded = expanded.replace(&format!("${{{name}}}"), &value).replace(&format!("${name}"), &value);
        }
    }
    if expanded == command { folders + &command } else { format!("{folders}{command}; {expanded}") }
}

/// The project's files that a command line may run, if its relative paths start at `base`.
fn named_in(command: &str, base: &Path, dirs: &Dirs) -> Vec<PathBuf> {
    let mut runnable = Vec::new();
    let is_interpreter = |word: &str| INTERPRETERS.contains(&word.rsplit('/').next().unwrap_or(word));
    let words = command.split(|c: char| c.is_whitespace() || "()`;&|<>=\"'".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let has_interpreter = words.iter().any(|word| is_interpreter(word));
    // A `cd` may hold for only a part of the line, so the folders before it still count.
    let mut folders = vec![base.to_owned()];
    let mut is_after_cd = false;
    let mut follows_interpreter = false;
    let mut previous = "";
    for word in words {
        let before = std::mem::replace(&mut previous, word);
        if word.starts_with('-') {
            continue;
        }
        // Splitting makes two words of `"$PWD"/x`.
        is_after_cd = before == "cd" || before == "pushd" || (is_after_cd && word.starts_with('/'));
        if is_after_cd && folders.len() < MAX_FOLDERS {
            let entered: Vec<_> = folders.iter().flat_map(|folder| paths_named_by(word, folder)).collect();
            folders.extend(entered.into_iter().filter(|path| path.is_dir()));
        }
        for folder in &folders {
            let mut files = files_named_by(word, folder);
            if before == "-m" && follows_interpreter {
                let module = word.replace('.', "/");
                for ending in [".py", "/__init__.py", "/__main__.py"] {
                    files.extend(files_named_by(&format!("{module}{ending}"), folder));
                }
            }
            if follows_interpreter || (before == "in" && has_interpreter) {
                files.extend(files_matching(word, folder));
            }
            runnable.extend(files.into_iter().filter(|path| follows_interpreter || is_program(path)));
        }
        follows_interpreter = is_interpreter(word);
    }
    // A path in quotes may hold spaces, so it may not be among the words.
    for quoted in command.split(['"', '\'']) {
        runnable.extend(files_named_by(quoted, base).into_iter().filter(|path| is_program(path)));
    }
    runnable.iter().filter_map(|path| copy_in_use(real_path(path), dirs)).collect()
}

fn files_named_by(word: &str, base: &Path) -> Vec<PathBuf> {
    paths_named_by(word, base).into_iter().filter(|path| path.is_file()).collect()
}

/// The files that a word with a `*` in its last part stands for.
fn files_matching(word: &str, base: &Path) -> Vec<PathBuf> {
    let (folder, pattern) = word.rsplit_once('/').unwrap_or((".", word));
    let (Some((start, _)), Some((_, end))) = (pattern.split_once('*'), pattern.rsplit_once('*')) else {
        return Vec::new();
    };
    let mut files: Vec<_> =
        paths_named_by(&format!("{folder}/"), base).iter().flat_map(|dir| file::list(dir)).collect();
    files.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(start) && name.ends_with(end) && path.is_file()
    });
    files
}

/// The paths that a word may stand for. A variable in front of a path, as in `$PWD/x`, is taken for `base`.
/// So is a leading slash, which is what splitting leaves of `"$PWD"/x`.
fn paths_named_by(word: &str, base: &Path) -> Vec<PathBuf> {
    let mut paths = vec![base.join(word)];
    if let Some((start, rest)) = word.split_once('/')
        && (start.is_empty() || start.starts_with('$'))
    {
        paths.push(base.join(rest));
    }
    paths
}

/// The copy of a file that would run. A worktree uses its own copy of a file in the main checkout, if it has one.
/// It is `None` for a file outside the project.
fn copy_in_use(path: PathBuf, dirs: &Dirs) -> Option<PathBuf> {
    if path.starts_with(dirs.root()) {
        return Some(path);
    }
    let relative = path.strip_prefix(in_main_checkout(dirs.root())).ok()?;
    let own_copy = dirs.root().join(relative);
    Some(if own_copy.is_file() { real_path(&own_copy) } else { path })
}

fn is_program(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SCRIPT_ENDINGS.iter().any(|known| extension == *known))
        || crush_files::is_program(path)
}
