//! Recognises commands that do nothing but read what their arguments name.
//!
//! A program that prints the environment, or has an option that we have not reviewed, is left out. Leaving out a
//! harmless command costs only one prompt.

use super::search_command::{SearchCommand, Searcher};
use super::word::Word;

/// Programs whose arguments are not paths.
pub(super) const PURE: [&str; 16] = [
    ":", "basename", "dirname", "echo", "false", "id", "nproc", "pwd", "seq", "sleep", "tr", "true", "type", "uname",
    "which", "whoami",
];

/// Programs that read their arguments, with the short and long options that make them do more.
const READERS: [(&str, &str, &[&str]); 17] = [
    ("[", "vR", &[]),
    ("cat", "", &[]),
    ("cmp", "", &[]),
    ("comm", "", &[]),
    ("cut", "", &[]),
    ("du", "LX", &["dereference", "exclude-from", "files0-from"]),
    ("head", "", &[]),
    ("ls", "L", &["dereference"]),
    ("nl", "", &[]),
    ("readlink", "", &[]),
    ("realpath", "", &[]),
    ("sort", "oT", &["output", "compress-program", "files0-from", "temporary-directory"]),
    ("stat", "", &[]),
    ("tac", "", &[]),
    ("tail", "", &[]),
    ("test", "vR", &[]),
    ("wc", "", &["files0-from"]),
];

/// The starts of the options that make `find` write, run a program, follow links or read a list of paths.
const FIND_ACTIONS: [&str; 8] = ["-exec", "-ok", "-delete", "-fprint", "-fls", "-L", "-follow", "-files0-from"];
/// The tests of `find` whose value is a pattern, and so names no file to read.
const FIND_PATTERN_TESTS: [&str; 6] = ["-iname", "-ipath", "-iregex", "-name", "-path", "-regex"];
/// Subcommands of git that search the folder in which they run.
pub(super) const GIT_SEARCHES: [&str; 2] = ["grep", "ls-files"];
/// Subcommands of git that only read, unless they are given one of [`GIT_RISKY_OPTIONS`].
const GIT_READERS: [&str; 9] =
    ["blame", "describe", "diff", "log", "ls-files", "rev-parse", "shortlog", "show", "status"];
/// Long options that make git write a file, run a program or read outside the repository.
const GIT_RISKY_OPTIONS: [&str; 7] =
    ["output", "ext-diff", "no-index", "textconv", "contents", "show-signature", "help"];
/// Options with which `git branch`, `git remote` and `git tag` only list.
const GIT_LISTING_OPTIONS: [&str; 8] = ["-a", "-r", "-v", "-vv", "--all", "--list", "--remotes", "--show-current"];

/// Returns the arguments that may be paths if the command only reads, or `None` if it may do more.
pub fn paths_read(words: &[Word]) -> Option<Vec<&str>> {
    let words: Vec<_> = words.iter().map(Word::literal).collect::<Option<_>>()?;
    match words[..] {
        [program, ..] if PURE.contains(&program) => Some(Vec::new()),
        ["command", "-v" | "-V", ..] | ["date"] => Some(Vec::new()),
        ["date", format] if format.starts_with('+') => Some(Vec::new()),
        // `-v` and `%n` assign to a variable, whose subscript can run a command.
        ["printf", format, ..] if !format.starts_with('-') && !format.replace("\\n", "").contains('n') => {
            Some(Vec::new())
        }
        ["cd", folder] if !folder.starts_with('-') => Some(vec![folder]),
        ["sed", "-n", script, ref files @ ..] if prints_lines(script) => {
            operands(files, "", &[]).filter(|all| all == files)
        }
        // `uniq` writes to its second operand.
        ["uniq", ref arguments @ ..] => operands(arguments, "", &[]).filter(|files| files.len() <= 1),
        ["find", ref arguments @ ..] => find(arguments),
        ["git", "-C", folder, subcommand, ref arguments @ ..] if GIT_SEARCHES.contains(&subcommand) => {
            // The paths start from `folder`, so judging it is enough as long as none of them leads out of it.
            let paths = git(&[&[subcommand], arguments].concat())?;
            let may_leave = |path: &&str| path.contains("..") || path.contains(':') || path.starts_with(['/', '\\']);
            if paths.iter().any(may_leave) { None } else { Some(vec![folder]) }
        }
        ["git", "--no-pager" | "-P", ref arguments @ ..] | ["git", ref arguments @ ..] => git(arguments),
        ["egrep" | "fgrep" | "grep", ref arguments @ ..] => {
            SearchCommand::parse(Searcher::Grep, arguments).paths_read()
        }
        ["rg", ref arguments @ ..] => SearchCommand::parse(Searcher::Ripgrep, arguments).paths_read(),
        [program, ref arguments @ ..] => {
            let (_, short, long) = READERS.iter().find(|(name, ..)| *name == program)?;
            operands(arguments, short, long)
        }
        [] => None,
    }
}

/// Does the same as [`paths_read`] for the arguments of `find`.
fn find<'a>(arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    let mut paths = Vec::new();
    let mut previous = "";
    for &word in arguments {
        if word != "-executable" && FIND_ACTIONS.iter().any(|action| word.starts_with(action)) {
            return None;
        }
        // A pattern that starts with a slash would otherwise pass for a path outside the workspace.
        if !(FIND_PATTERN_TESTS.contains(&previous) && word.starts_with('/')) {
            paths.push(word);
        }
        previous = word;
    }
    Some(paths)
}

/// Does the same as [`paths_read`] for the arguments of `git`.
pub(super) fn git<'a>(arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    match arguments {
        ["stash", "list"] => Some(Vec::new()),
        ["branch" | "remote" | "tag", options @ ..]
            if options.iter().all(|option| GIT_LISTING_OPTIONS.contains(option)) =>
        {
            Some(Vec::new())
        }
        ["grep", rest @ ..] => SearchCommand::parse(Searcher::Git, rest).paths_read(),
        [subcommand, rest @ ..] if GIT_READERS.contains(subcommand) => {
            let operands = operands(rest, "O", &GIT_RISKY_OPTIONS)?;
            let after_revision = operands.iter().filter_map(|operand| path_after_revision(operand));
            Some(after_revision.chain(operands.iter().copied()).collect())
        }
        _ => None,
    }
}

/// Returns the path in an argument such as `HEAD:src/main.rs`. A pathspec such as `:!src` and an option such as
/// `--format=x:y` have none.
pub(super) fn path_after_revision(argument: &str) -> Option<&str> {
    if [":!", ":^", ":(", "--"].iter().any(|start| argument.starts_with(start)) {
        return None;
    }
    Some(argument.rsplit_once(':')?.1)
}

/// Whether a `sed` script only prints a range of lines, as `10,20p` does.
fn prints_lines(script: &str) -> bool {
    script.strip_suffix('p').is_some_and(|range| range.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$'))
}

/// Returns the arguments that may be paths, or `None` if one of the risky `short` or `long` options is given.
fn operands<'a>(arguments: &[&'a str], short: &str, long: &[&str]) -> Option<Vec<&'a str>> {
    let mut operands = Vec::new();
    for (index, &argument) in arguments.iter().enumerate() {
        if argument == "--" {
            // The `--` may itself be an option's value, so what follows is checked both as paths and as options.
            operands.extend(arguments[index + 1..].iter().filter(|later| later.starts_with('-')));
        } else if let Some(option) = argument.strip_prefix("--") {
            let (name, value) = match option.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (option, None),
            };
            // Long options may be abbreviated.
            if long.iter().any(|risky| risky.starts_with(name)) {
                return None;
            }
            operands.extend(value);
        } else if let Some(letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            if letters.contains(|letter| short.contains(letter)) || letters.contains("..") || is_path(letters) {
                return None;
            }
        } else {
            operands.push(argument);
        }
    }
    Some(operands)
}

/// Whether short options end in a value that is a path, as in `-f/etc/x`. A lone slash is a delimiter.
fn is_path(letters: &str) -> bool {
    letters.trim_end_matches('/').contains('/')
}
