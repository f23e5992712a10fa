//! Finds out which files a search or a git command would show.
//!
//! A dry run is the same command with the options that make it print only the names of those files.

use super::read_only::{self, path_after_revision, paths_read};
use super::search_command::{SearchCommand, Searcher};
use super::word::{Word, base_name};

/// Options with which `git log` prints the content of files.
const PATCH_OPTIONS: [&str; 14] = [
    "--binary",
    "--cc",
    "--check",
    "--color-words",
    "--dd",
    "--diff-merges",
    "--function-context",
    "--patch",
    "--remerge-diff",
    "--unified",
    "--word-diff",
    "-L",
    "-U",
    "-W",
];
/// Options with which `git diff` and `git show` print no content, unless one of the above is given too.
const SUMMARY_OPTIONS: [&str; 9] =
    ["--name-only", "--name-status", "--no-patch", "--numstat", "--quiet", "--raw", "--shortstat", "--stat", "-s"];
/// Options that would put other text among the names, or change how they are written.
const LAYOUT_OPTIONS: [&str; 11] = [
    "--check",
    "--color",
    "--format",
    "--graph",
    "--line-prefix",
    "--oneline",
    "--pretty",
    "--relative",
    "--find-renames",
    "-M",
    "-C",
];
/// Options that make git print just the paths of the changed files, without running any helper program.
const NAMES_ONLY: [&str; 6] = ["--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--no-textconv"];
/// Subcommands that can print any tracked file, and for which we have no dry run.
const OTHER_PRINTERS: [&str; 6] =
    ["diff-files", "diff-index", "diff-tree", "format-patch", "range-diff", "whatchanged"];

/// How to learn which files a command would show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DryRun {
    /// The command shows no file that its arguments do not name.
    Unneeded,
    /// With these arguments, the program lists the files, each followed by a NUL.
    Arguments(Vec<String>),
    /// There is no safe dry run, so the command may show any file that it can reach.
    Impossible,
}

/// Returns the program and the dry run for `grep`, `rg` or `diff -r`, and `None` for any other command.
pub fn search_dry_run(words: &[Word]) -> Option<(&'static str, DryRun)> {
    let (program, arguments) = words.split_first()?;
    match base_name(program.literal()?) {
        // `-I` skips binary files, of which grep prints only the name unless a later option says otherwise.
        "grep" => Some(("grep", dry_run_of_search(Searcher::Grep, &["-I", "-l", "--null"], arguments))),
        "egrep" => Some(("grep", dry_run_of_search(Searcher::Grep, &["-E", "-I", "-l", "--null"], arguments))),
        "fgrep" => Some(("grep", dry_run_of_search(Searcher::Grep, &["-F", "-I", "-l", "--null"], arguments))),
        "rg" => Some(("rg", dry_run_of_search(Searcher::Ripgrep, &["-l", "--null"], arguments))),
        "diff" if has_option(arguments, 'r', "--recursive") && !has_option(arguments, 'q', "--brief") => {
            Some(("diff", DryRun::Impossible))
        }
        _ => None,
    }
}

fn has_option(arguments: &[Word], short: char, long: &str) -> bool {
    arguments.iter().filter_map(Word::literal).any(|argument| argument == long || has_letter(argument, short))
}

/// Returns a read-only command that prints the file names that this one prints, deletes or passes to `-exec`.
pub fn file_listing(words: &[Word]) -> Option<Vec<&str>> {
    let is_action = |word: &Word| word.literal().is_some_and(|word| ["-delete", "-exec", "-execdir"].contains(&word));
    let words = words.split(is_action).next()?;
    // What is left must only read, because it is run before the user is asked.
    paths_read(words)?;
    let words: Vec<_> = words.iter().filter_map(Word::literal).collect();
    let lists_files = match words[..] {
        ["find" | "ls", ..] | ["git", "ls-files", ..] => true,
        ["grep", ..] => SearchCommand::parse(Searcher::Grep, &words[1..]).prints_only_names,
        ["rg", ..] => SearchCommand::parse(Searcher::Ripgrep, &words[1..]).prints_only_names,
        _ => false,
    };
    if lists_files { Some(words) } else { None }
}

/// Builds the dry run of a search by putting `own_options` before its arguments.
fn dry_run_of_search(searcher: Searcher, own_options: &[&str], words: &[Word]) -> DryRun {
    let arguments: Vec<_> = words.iter().filter_map(Word::literal).collect();
    let search = SearchCommand::parse(searcher, &arguments);
    if !search.is_recursive || search.prints_only_names {
        return DryRun::Unneeded;
    }
    let prints_other_files = arguments.iter().any(|argument| starts_with_any(argument, &["--json", "--passthr"]));
    if arguments.len() < words.len() || search.runs_a_program || prints_other_files {
        return DryRun::Impossible;
    }
    DryRun::Arguments(own_options.iter().chain(&arguments).map(|word| (*word).to_owned()).collect())
}

/// A git command, without the options that come before its subcommand.
#[derive(Debug, Clone)]
pub struct GitCommand<'a> {
    /// The values of the `-C` options, each relative to the one before.
    pub folders: Vec<&'a str>,
    pub subcommand: &'a str,
    pub(super) arguments: &'a [Word],
}

impl<'a> GitCommand<'a> {
    /// Returns `None` if the command is not git, or if its subcommand is not literal.
    pub fn parse(words: &'a [Word]) -> Option<Self> {
        let (program, mut rest) = words.split_first()?;
        if base_name(program.literal()?) != "git" {
            return None;
        }
        let mut folders = Vec::new();
        loop {
            match rest.split_off_first()?.literal()? {
                "-C" => folders.push(rest.split_off_first()?.literal()?),
                "-c" | "--git-dir" | "--work-tree" => rest = rest.get(1..)?,
                option if option.starts_with('-') => {}
                subcommand => return Some(Self { folders, subcommand, arguments: rest }),
            }
        }
    }

    /// Whether the command searches the folder in which it runs, as `git grep` and `git ls-files` do.
    pub fn is_search(&self) -> bool {
        read_only::GIT_SEARCHES.contains(&self.subcommand)
    }

    /// Whether the command records changes of the work tree, which a later command of the same line could then show.
    pub fn records_changes(&self) -> bool {
        let action = self.arguments.first().and_then(Word::literal);
        self.subcommand == "add" || (self.subcommand == "stash" && !matches!(action, Some("list" | "show")))
    }

    /// Returns the command's dry run. The paths that it prints start at the top of the work tree, and may follow a
    /// revision and a colon.
    pub fn dry_run(&self) -> DryRun {
        let arguments: Vec<_> = self.arguments.iter().filter_map(Word::literal).collect();
        let has_patch = arguments.iter().any(|argument| is_patch_option(argument));
        let has_summary = arguments.iter().any(|argument| starts_with_any(argument, &SUMMARY_OPTIONS));
        let is_verbose = |argument: &&str| argument.starts_with("--verb") || has_letter(argument, 'v');
        match (self.subcommand, &arguments[..]) {
            ("grep", _) => {
                let own_options = ["grep", "-I", "-l", "-z", "--full-name", "--no-color"];
                dry_run_of_search(Searcher::Git, &own_options, self.arguments)
            }
            ("diff" | "show", _) if has_summary && !has_patch => DryRun::Unneeded,
            ("diff", _) => self.dry_run_of_diff(&["diff"], &arguments),
            ("show", _) => self.dry_run_of_show(&arguments),
            // `-L` names its file.
            ("log", _) if arguments.iter().any(|argument| argument.starts_with("-L") && argument.contains(':')) => {
                DryRun::Unneeded
            }
            ("log", _) if has_patch => self.dry_run_of_diff(&["log", "--format="], &arguments),
            ("stash", ["show", rest @ ..]) if has_patch => self.dry_run_of_diff(&["stash", "show"], rest),
            ("stash", ["list", rest @ ..]) if has_patch => self.dry_run_of_diff(&["stash", "list", "--format="], rest),
            ("status", _) if arguments.iter().any(is_verbose) => self.dry_run_of_diff(&["diff"], &["HEAD"]),
            (subcommand, _) if OTHER_PRINTERS.contains(&subcommand) => DryRun::Impossible,
            _ => DryRun::Unneeded,
        }
    }

    /// Builds the dry run of `git show`. An argument like `REVISION:PATH` already names its file, and is left out.
    fn dry_run_of_show(&self, arguments: &[&str]) -> DryRun {
        let names_a_file = |argument: &&str| !argument.starts_with('-') && path_after_revision(argument).is_some();
        let (files, others): (Vec<&str>, Vec<&str>) = arguments.iter().copied().partition(names_a_file);
        if !files.is_empty() && others.iter().all(|argument| argument.starts_with('-')) {
            return DryRun::Unneeded;
        }
        self.dry_run_of_diff(&["show", "--format="], &others)
    }

    /// Builds the dry run of a subcommand that prints a diff. `start` is the subcommand with any options that it needs.
    fn dry_run_of_diff(&self, start: &[&str], arguments: &[&str]) -> DryRun {
        let is_all_known = self.arguments.iter().all(|word| word.literal().is_some());
        // An option such as `--output` would have its effect in the dry run too.
        if !is_all_known || read_only::git(&[&["diff"], arguments].concat()).is_none() {
            return DryRun::Impossible;
        }
        let kept = arguments.iter().filter(|argument| {
            !starts_with_any(argument, &LAYOUT_OPTIONS) && !starts_with_any(argument, &SUMMARY_OPTIONS)
        });
        DryRun::Arguments(start.iter().chain(&NAMES_ONLY).chain(kept).map(|word| (*word).to_owned()).collect())
    }
}

fn is_patch_option(argument: &str) -> bool {
    starts_with_any(argument, &PATCH_OPTIONS) || ['c', 'p', 'u'].into_iter().any(|letter| has_letter(argument, letter))
}

/// Whether `argument` is a group of short options that holds `letter`. The text of a search, as in `-Stext`, does not
/// count.
fn has_letter(argument: &str, letter: char) -> bool {
    argument.starts_with('-') && !starts_with_any(argument, &["--", "-G", "-S"]) && argument.contains(letter)
}

fn starts_with_any(argument: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| argument.starts_with(start))
}
