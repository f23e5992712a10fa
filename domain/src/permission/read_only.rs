//! Commands that are known to do nothing but read what their arguments name.
//!
//! Anything that prints the environment or has an option that we have not weighed is left out. The price of a gap
//! is one prompt.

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

const FIND_ACTIONS: [&str; 8] = ["-exec", "-ok", "-delete", "-fprint", "-fls", "-L", "-follow", "-files0-from"];
const GIT_READERS: [&str; 9] =
    ["blame", "describe", "diff", "log", "ls-files", "rev-parse", "shortlog", "show", "status"];
const GIT_EXTRAS: [&str; 7] = ["output", "ext-diff", "no-index", "textconv", "contents", "show-signature", "help"];
const GIT_LISTING: [&str; 8] = ["-a", "-r", "-v", "-vv", "--all", "--list", "--remotes", "--show-current"];

/// The arguments that may be paths, if the command only reads. `None` if it may do more.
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
        // A second operand is where it writes.
        ["uniq", ref arguments @ ..] => operands(arguments, "", &[]).filter(|files| files.len() <= 1),
        ["find", ref arguments @ ..] => {
            let acts = |word: &&str| FIND_ACTIONS.iter().any(|action| word.starts_with(action));
            (!arguments.iter().any(acts)).then(|| arguments.to_vec())
        }
        ["git", "--no-pager", ref arguments @ ..] | ["git", ref arguments @ ..] => git(arguments),
        ["grep", ref arguments @ ..] => SearchCommand::parse(Searcher::Grep, arguments).paths_read(),
        ["rg", ref arguments @ ..] => SearchCommand::parse(Searcher::Ripgrep, arguments).paths_read(),
        [program, ref arguments @ ..] => {
            let (_, short, long) = READERS.iter().find(|(name, ..)| *name == program)?;
            operands(arguments, short, long)
        }
        [] => None,
    }
}

pub(super) fn git<'a>(arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    match arguments {
        ["stash", "list"] => Some(Vec::new()),
        ["branch" | "remote" | "tag", options @ ..] => {
            options.iter().all(|option| GIT_LISTING.contains(option)).then(Vec::new)
        }
        ["grep", rest @ ..] => SearchCommand::parse(Searcher::Git, rest).paths_read(),
        [subcommand, rest @ ..] if GIT_READERS.contains(subcommand) => {
            let operands = operands(rest, "O", &GIT_EXTRAS)?;
            let after_revision = operands.iter().filter_map(|operand| path_after_revision(operand));
            Some(after_revision.chain(operands.iter().copied()).collect())
        }
        _ => None,
    }
}

/// The path in `HEAD:src/main.rs`. A pathspec such as `:!src` and an option such as `--format=x:y` have none.
pub(super) fn path_after_revision(argument: &str) -> Option<&str> {
    if [":!", ":^", ":(", "--"].iter().any(|start| argument.starts_with(start)) {
        return None;
    }
    Some(argument.rsplit_once(':')?.1)
}

fn prints_lines(script: &str) -> bool {
    script.strip_suffix('p').is_some_and(|range| range.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$'))
}

fn operands<'a>(arguments: &[&'a str], short: &str, long: &[&str]) -> Option<Vec<&'a str>> {
    let mut operands = Vec::new();
    for (index, &argument) in arguments.iter().enumerate() {
        if argument == "--" {
            // It may itself be an option's value, so what follows is checked as options too.
            operands.extend(arguments[index + 1..].iter().filter(|later| later.starts_with('-')));
        } else if let Some(option) = argument.strip_prefix("--") {
            let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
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
