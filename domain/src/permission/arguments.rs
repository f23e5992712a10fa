//! Works out which arguments of a command may be paths, and what the command does with them.

use super::access::Role;
use super::dry_run::GitCommand;
use super::read_only::{PURE, path_after_revision, paths_read};
use super::word::{Word, base_name};
use super::wrappers::inner_commands;

/// Programs that look at names and sizes, but print no content.
const LISTERS: [&str; 9] = ["[", "cd", "du", "find", "ls", "readlink", "realpath", "stat", "test"];
/// Programs that change none of the files that they are given, unless they edit in place.
const VIEWERS: [&str; 16] = [
    "awk", "base64", "bat", "cat", "diff", "file", "grep", "head", "jq", "less", "perl", "rg", "sed", "tail", "xxd",
    "yq",
];
/// Programs that change every file that they are given.
const CHANGERS: [&str; 11] =
    ["chmod", "chown", "mkdir", "rm", "rmdir", "shred", "sponge", "tee", "touch", "truncate", "unlink"];
/// Programs that read their sources and write to the last argument.
const COPIERS: [&str; 6] = ["cp", "install", "ln", "mv", "rsync", "scp"];
/// Programs with the options whose value is a file that they write.
const OUTPUT_OPTIONS: [(&str, &str, &str); 3] =
    [("curl", "-o", "--output"), ("sort", "-o", "--output"), ("wget", "-O", "--output-document")];
/// Programs that take a script as an argument, whose quoted strings may be paths.
const INTERPRETERS: [&str; 6] = ["node", "perl", "php", "python", "python3", "ruby"];

/// Returns the texts in a command that may be paths, each with its role. Words that are not literal are skipped.
pub fn paths_named(words: &[Word]) -> Vec<(String, Role)> {
    let Some(program) = words.first().and_then(Word::literal).map(base_name) else { return Vec::new() };
    let arguments: Vec<_> = words[1..].iter().filter_map(Word::literal).collect();
    // What a wrapper starts is a command of its own.
    let is_wrapper = program != "find" && !inner_commands(words).is_empty();
    if PURE.contains(&program) || program == "printf" || is_wrapper {
        return Vec::new();
    }
    if let Some(git) = GitCommand::parse(words) {
        return named_by_git(&git, paths_read(words));
    }
    let known_role = if LISTERS.contains(&program) { Role::Lists } else { Role::Reads };
    if let Some(paths) = paths_read(words) {
        return with_role(&paths, known_role);
    }
    let operands: Vec<_> = arguments.iter().copied().filter(|argument| !argument.starts_with('-')).collect();
    if CHANGERS.contains(&program) {
        return with_role(&operands, Role::Writes);
    }
    if COPIERS.contains(&program) {
        return named_by_copier(program, &operands);
    }
    let is_known = LISTERS.contains(&program) || VIEWERS.contains(&program);
    let mut named = with_role(&possible_paths(program, &arguments), if is_known { known_role } else { Role::Unknown });
    if edits_in_place(program, &arguments) {
        // The first operand is the script.
        named.extend(with_role(&operands, Role::Writes).into_iter().skip(1));
    }
    named.extend(with_role(&outputs(program, &arguments), Role::Writes));
    named
}

/// Whether the command prints files and has an argument that is unknown until it runs, as it does after `xargs`.
pub fn prints_unnamed_files(words: &[Word]) -> bool {
    let program = words.first().and_then(Word::literal).map(base_name).unwrap_or_default();
    VIEWERS.contains(&program) && words.contains(&Word::Dynamic)
}

/// Whether the command changes files that its words do not name, as it does after `xargs` or with `find -delete`.
pub fn changes_unnamed_files(words: &[Word]) -> bool {
    let program = words.first().and_then(Word::literal).map(base_name).unwrap_or_default();
    let arguments: Vec<_> = words.iter().skip(1).filter_map(Word::literal).collect();
    if program == "find" {
        return arguments.contains(&"-delete");
    }
    let changes_files = CHANGERS.contains(&program) || program == "mv" || edits_in_place(program, &arguments);
    changes_files && words.contains(&Word::Dynamic)
}

fn with_role(paths: &[&str], role: Role) -> Vec<(String, Role)> {
    paths.iter().filter(|path| !path.is_empty()).map(|path| ((*path).to_owned(), role)).collect()
}

/// Returns each argument, or the path inside it in `--file=PATH`, `@PATH` or a script's `open("PATH")`. Values that
/// exclude files are left out.
fn possible_paths<'a>(program: &str, arguments: &[&'a str]) -> Vec<&'a str> {
    let mut paths = Vec::new();
    let mut follows_exclusion = false;
    for argument in arguments {
        let is_exclusion = argument.starts_with("--exclude") || argument.starts_with("--ignore");
        if !is_exclusion && !follows_exclusion {
            let value = argument.split_once('=').map_or(*argument, |(_, value)| value);
            paths.push(value.trim_start_matches('@'));
        }
        follows_exclusion = argument == &"--exclude";
        if INTERPRETERS.contains(&program) {
            paths.extend(argument.split(['"', '\'']).skip(1).filter(|text| text.contains(['/', '.'])));
        }
    }
    paths
}

/// Returns the paths that one of the [`COPIERS`] reads and writes.
fn named_by_copier(program: &str, operands: &[&str]) -> Vec<(String, Role)> {
    let Some((target, sources)) = operands.split_last() else { return Vec::new() };
    let mut named = with_role(sources, Role::Reads);
    if program == "mv" {
        named.extend(with_role(sources, Role::Writes));
    }
    named.push(((*target).to_owned(), Role::Writes));
    // The target may be a folder, in which each source keeps its name.
    for source in sources {
        named.push((format!("{target}/{}", base_name(source)), Role::Writes));
    }
    named
}

fn edits_in_place(program: &str, arguments: &[&str]) -> bool {
    let is_in_place_option = |argument: &&str| match argument.strip_prefix("--") {
        Some(option) => option.starts_with("in-place") || option == "inplace",
        None => argument.starts_with('-') && argument.contains('i'),
    };
    matches!(program, "perl" | "sed" | "yq") && arguments.iter().any(is_in_place_option)
}

/// Returns the files that the command's options tell it to write.
fn outputs<'a>(program: &str, arguments: &[&'a str]) -> Vec<&'a str> {
    if program == "dd" {
        return arguments.iter().filter_map(|argument| argument.strip_prefix("of=")).collect();
    }
    let Some((_, short, long)) = OUTPUT_OPTIONS.iter().find(|(name, ..)| *name == program) else { return Vec::new() };
    let separate = arguments.windows(2).filter(|pair| pair[0] == *short || pair[0] == *long).map(|pair| pair[1]);
    let joined = arguments.iter().filter_map(|argument| argument.strip_prefix(long)?.strip_prefix('='));
    separate.chain(joined).collect()
}

/// Returns the paths that a git command names. What a diff or a search shows is found by its dry run, so their plain
/// operands count only as listed, not as read.
fn named_by_git(git: &GitCommand<'_>, paths_read: Option<Vec<&str>>) -> Vec<(String, Role)> {
    let arguments: Vec<_> = git.arguments.iter().filter_map(Word::literal).collect();
    let operands: Vec<_> = arguments.iter().copied().filter(|argument| !argument.starts_with('-')).collect();
    let mut named = match (git.subcommand, paths_read) {
        ("annotate" | "blame", _) | ("diff", None) => with_role(&operands, Role::Reads),
        ("mv" | "restore" | "rm", _) => with_role(&operands, Role::Writes),
        (_, Some(mut paths)) => {
            paths.retain(|path| !path.starts_with(':'));
            with_role(&paths, Role::Lists)
        }
        (_, None) => Vec::new(),
    };
    if matches!(git.subcommand, "cat-file" | "diff" | "log" | "show") {
        let in_history: Vec<_> = arguments.iter().filter_map(|argument| path_after_revision(argument)).collect();
        named.extend(with_role(&in_history, Role::Reads));
    }
    for folder in git.folders.iter().rev() {
        for (path, _) in &mut named {
            *path = std::path::Path::new(folder).join(&*path).to_string_lossy().into_owned();
        }
    }
    named
}
