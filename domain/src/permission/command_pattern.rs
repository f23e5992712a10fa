//! Matches commands against the pattern in a rule such as `bash(cargo test *)`, and suggests a pattern for a command
//! that the user approves.

use super::access::ShellCommand;
use super::word::{Word, base_name};

/// Programs whose first argument says what they do, so that one approval can cover its later uses.
const HAS_SUBCOMMANDS: [&str; 20] = [
    "bun", "bundle", "cargo", "cmake", "composer", "deno", "dotnet", "git", "go", "gradle", "just", "make", "mix",
    "mvn", "npm", "pnpm", "poetry", "swift", "uv", "yarn",
];
/// The subcommands of git for which one approval covers any arguments. The others have forms that discard work:
/// approving `git clean -n` must not cover `git clean -f`.
const SAFE_IN_GIT: [&str; 13] = [
    "add",
    "blame",
    "commit",
    "describe",
    "diff",
    "fetch",
    "grep",
    "log",
    "ls-files",
    "pull",
    "rev-parse",
    "show",
    "status",
];
/// Subcommands that run whatever the next word names, so an approval must include that word.
const RUNNERS: [&str; 5] = ["dlx", "exec", "run", "tool", "x"];

/// A pattern whose words match a command's words one for one. A lone `*` stands for any number of words, as does a `*`
/// at the very end.
#[derive(Debug, Clone)]
pub(super) struct CommandPattern {
    words: Vec<String>,
    /// Whether the pattern also restricts as Claude Code's do, in which `*` spans words.
    spans_words: bool,
}

/// Whether a rule applies to a call. The variants go from weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// The answer depends on what a variable, a substitution or a glob expands to.
    Maybe,
    Yes,
}

impl CommandPattern {
    pub(super) fn parse(text: &str, is_claude_syntax: bool) -> Result<Self, String> {
        // Text that is pasted from a web page often has no-break spaces.
        let text = text.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ");
        let mut words = match shlex::split(&text) {
            Some(words) if !words.is_empty() => words,
            _ if is_claude_syntax => text.split_whitespace().map(str::to_owned).collect(),
            _ => return Err("a quote is not closed".into()),
        };
        if words.last().is_some_and(|last| last.ends_with('*') && last != "*") {
            words.push("*".into());
        }
        Ok(Self { words, spans_words: is_claude_syntax })
    }

    /// Whether the pattern covers `command` in an allow rule. The command is compared as typed, including the variables
    /// in front of it.
    pub(super) fn allows(&self, command: &ShellCommand) -> bool {
        let words: Vec<_> = command.assignments.iter().chain(&command.words).map(Word::literal).collect();
        matches!(command.words.first(), Some(Word::Literal(_))) && fits(&self.words, &words, UnknownWords::FitOnlyStar)
    }

    /// Tells whether the pattern covers `command` in a deny or ask rule. The program is compared by its base name, and
    /// git also without the options before its subcommand.
    pub(super) fn denies(&self, command: &ShellCommand) -> Match {
        let mut pattern = self.words.clone();
        pattern[0] = base_name(&self.words[0]).to_owned();
        let mut words: Vec<_> = command.words.iter().map(Word::literal).collect();
        let Some(program) = words.first_mut() else { return Match::No };
        *program = program.map(base_name);
        if self.spans_words && self.matches_text(command) {
            return Match::Yes;
        }
        match_words(&pattern, &words).max(match_words(&pattern, &without_git_options(&words)))
    }

    /// Compares the command as one line of text, as Claude Code does.
    fn matches_text(&self, command: &ShellCommand) -> bool {
        let as_typed = |word: &Word| match word {
            Word::Literal(text) | Word::Glob(text) | Word::Guess(text) => text.clone(),
            Word::Dynamic => "$".to_owned(),
        };
        let text = command.words.iter().map(as_typed).collect::<Vec<_>>().join(" ");
        let pattern = self.words.join(" ");
        // A final ` *` also matches nothing.
        wildcard_matches(&pattern, &text) || wildcard_matches(&pattern, &(text + " "))
    }
}

fn without_git_options<'a>(words: &[Option<&'a str>]) -> Vec<Option<&'a str>> {
    let [Some("git"), arguments @ ..] = words else { return words.to_vec() };
    let mut arguments = arguments;
    loop {
        arguments = match arguments {
            [Some("-C" | "-c" | "--git-dir" | "--work-tree"), _, rest @ ..] => rest,
            [Some(option), rest @ ..] if option.starts_with('-') => rest,
            _ => return [&[Some("git")], arguments].concat(),
        }
    }
}

/// How [`fits`] treats a word whose text is unknown until the command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnknownWords {
    /// The word fits only a lone `*`, so the command fits whatever the word expands to.
    FitOnlyStar,
    /// The word may stand for any run of words, so the command fits for some expansion.
    FitAnything,
}

fn match_words(pattern: &[String], words: &[Option<&str>]) -> Match {
    if fits(pattern, words, UnknownWords::FitOnlyStar) {
        Match::Yes
    } else if fits(pattern, words, UnknownWords::FitAnything) {
        Match::Maybe
    } else {
        Match::No
    }
}

/// Whether `words` fit `pattern`. A word of `None` is unknown.
fn fits(pattern: &[String], words: &[Option<&str>], unknown_words: UnknownWords) -> bool {
    // `reached[n]` is true if the words so far can match the first n words of the pattern.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    skip_stars(pattern, &mut reached);
    for word in words {
        let mut next = vec![false; reached.len()];
        for index in (0..reached.len()).filter(|&index| reached[index]) {
            match (word, pattern.get(index)) {
                (None, _) if unknown_words == UnknownWords::FitAnything => next[index..].fill(true),
                (_, Some(wanted)) if wanted == "*" => next[index] = true,
                (Some(word), Some(wanted)) if wildcard_matches(wanted, word) => next[index + 1] = true,
                // Claude Code writes `git push:*` for `git push *`.
                (Some(word), Some(wanted)) if wanted.strip_suffix(":*") == Some(word) => next[index + 1] = true,
                _ => {}
            }
        }
        skip_stars(pattern, &mut next);
        reached = next;
    }
    reached[pattern.len()]
}

/// A lone `*` may match no word at all, so reaching it also reaches the position after it.
fn skip_stars(pattern: &[String], reached: &mut [bool]) {
    for (index, wanted) in pattern.iter().enumerate() {
        if reached[index] && wanted == "*" {
            reached[index + 1] = true;
        }
    }
}

/// Whether `text` matches `pattern`, in which `*` stands for any text.
pub(super) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut remaining) = text.strip_prefix(start).and_then(|text| text.strip_suffix(end)) else { return false };
    for piece in middle.split('*') {
        let Some((_, after)) = remaining.split_once(piece) else { return false };
        remaining = after;
    }
    true
}

/// Returns the pattern that a lasting approval of `command` adds. For a build tool, that is its subcommand with any
/// arguments. For other programs it is the exact command, since approving `rm a` says nothing about `rm b`.
pub(super) fn suggested_pattern(command: &ShellCommand) -> Option<String> {
    let assignments: Vec<_> = command.assignments.iter().map(Word::literal).collect::<Option<_>>()?;
    let known: Vec<_> = command.words.iter().map_while(Word::literal).collect();
    if let Some(prefix) = subcommand_prefix(&known) {
        return Some(join_as_pattern(&assignments, prefix)? + " *");
    }
    if known.is_empty() || known.len() < command.words.len() {
        return None;
    }
    join_as_pattern(&assignments, &known)
}

/// Returns the leading words that say what a command does, if one approval can cover any arguments after them.
fn subcommand_prefix<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_name = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '=', ' ']);
    match words {
        ["git", subcommand, ..] if SAFE_IN_GIT.contains(subcommand) => Some(&words[..2]),
        ["git", ..] => None,
        [program, ..] if !HAS_SUBCOMMANDS.contains(program) => None,
        [_, runner, script, ..] if RUNNERS.contains(runner) && is_name(script) => Some(&words[..3]),
        [_, subcommand, ..] if !RUNNERS.contains(subcommand) && is_name(subcommand) => Some(&words[..2]),
        _ => None,
    }
}

/// Writes words as a pattern that matches only them. Returns `None` if a word cannot be written literally.
fn join_as_pattern(assignments: &[&str], words: &[&str]) -> Option<String> {
    let mut quoted = Vec::new();
    for &word in assignments.iter().chain(words) {
        if word.contains('*') || word.contains(char::is_control) {
            return None;
        }
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
        quoted.push(if is_plain { word.into() } else { shlex::try_quote(word).ok()? });
    }
    Some(quoted.join(" "))
}
