//! The pattern in `bash(cargo test *)`.

use super::access::ShellCommand;
use super::word::{Word, base_name};

/// Programs whose first argument says what they do, so that one approval can cover its later uses.
const HAS_SUBCOMMANDS: [&str; 20] = [
    "bun", "bundle", "cargo", "cmake", "composer", "deno", "dotnet", "git", "go", "gradle", "just", "make", "mix",
    "mvn", "npm", "pnpm", "poetry", "swift", "uv", "yarn",
];
/// Git's other subcommands have forms that discard work, so approving `git clean -n` must not cover `git clean -f`.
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
/// Subcommands that say nothing until the word after them.
const RUNNERS: [&str; 5] = ["dlx", "exec", "run", "tool", "x"];

/// Words to match one for one. A lone `*` stands for any number of words, as does a `*` at the very end.
#[derive(Debug, Clone)]
pub(super) struct CommandPattern {
    words: Vec<String>,
    /// Whether it also restricts as Claude Code's patterns do, in which `*` spans words.
    spans_words: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It depends on what a variable, a substitution or a glob turns into.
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

    /// Compares the command as typed, variables in front included.
    pub(super) fn allows(&self, command: &ShellCommand) -> bool {
        let words: Vec<_> = command.assignments.iter().chain(&command.words).map(Word::literal).collect();
        matches!(command.words.first(), Some(Word::Literal(_))) && align(&self.words, &words, false)
    }

    /// Compares the program by its base name, and git also without the options before its subcommand.
    pub(super) fn denies(&self, command: &ShellCommand) -> Match {
        let mut pattern = self.words.clone();
        pattern[0] = base_name(&self.words[0]).to_owned();
        let mut words: Vec<_> = command.words.iter().map(Word::literal).collect();
        let Some(program) = words.first_mut() else { return Match::No };
        *program = program.map(base_name);
        let judge = |words: &[Option<&str>]| match (align(&pattern, words, false), align(&pattern, words, true)) {
            (true, _) => Match::Yes,
            (_, true) => Match::Maybe,
            _ => Match::No,
        };
        if self.spans_words && self.matches_text(command) {
            return Match::Yes;
        }
        judge(&words).max(judge(&without_git_options(&words)))
    }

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

/// Whether the words fit the pattern. A dynamic word, `None`, fits only a lone `*`, unless
/// `for_some_value`, when it may stand for any run of words.
fn align(pattern: &[String], words: &[Option<&str>], for_some_value: bool) -> bool {
    // `reached[n]`: the words so far can use up the first n pattern words.
    let skip_stars = |reached: &mut [bool]| {
        for (index, wanted) in pattern.iter().enumerate() {
            reached[index + 1] |= reached[index] && wanted == "*";
        }
    };
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    skip_stars(&mut reached);
    for word in words {
        let mut next = vec![false; reached.len()];
        for index in (0..reached.len()).filter(|&index| reached[index]) {
            match (word, pattern.get(index)) {
                (None, _) if for_some_value => next[index..].fill(true),
                (_, Some(wanted)) if wanted == "*" => next[index] = true,
                (Some(word), Some(wanted)) if wildcard_matches(wanted, word) => next[index + 1] = true,
                // Claude Code writes `git push:*` for `git push *`.
                (Some(word), Some(wanted)) if wanted.strip_suffix(":*") == Some(word) => next[index + 1] = true,
                _ => {}
            }
        }
        skip_stars(&mut next);
        reached = next;
    }
    reached[pattern.len()]
}

/// `*` stands for any text.
pub(super) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// The pattern that a lasting approval of `command` adds: its subcommand with any arguments for a
/// build tool, and otherwise the command itself, since `rm a` says nothing about `rm b`.
pub(super) fn suggested_pattern(command: &ShellCommand) -> Option<String> {
    let assignments: Vec<_> = command.assignments.iter().map(Word::literal).collect::<Option<_>>()?;
    let known: Vec<_> = command.words.iter().map_while(Word::literal).collect();
    let is_name = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '=', ' ']);
    let prefix_length = match known[..] {
        [] => return None,
        ["git", subcommand, ..] => SAFE_IN_GIT.contains(&subcommand).then_some(2),
        [program, runner, script, ..] if HAS_SUBCOMMANDS.contains(&program) && RUNNERS.contains(&runner) => {
            is_name(script).then_some(3)
        }
        [program, subcommand, ..] if HAS_SUBCOMMANDS.contains(&program) && !RUNNERS.contains(&subcommand) => {
            is_name(subcommand).then_some(2)
        }
        _ => None,
    };
    if prefix_length.is_none() && known.len() < command.words.len() {
        return None;
    }
    let words = assignments.iter().chain(&known[..prefix_length.unwrap_or(known.len())]);
    let quoted = words.map(|word| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
        match word {
            _ if word.contains('*') || word.contains(char::is_control) => None,
            _ if is_plain => Some((*word).into()),
            _ => shlex::try_quote(word).ok(),
        }
    });
    let pattern = quoted.collect::<Option<Vec<_>>>()?.join(" ");
    Some(if prefix_length.is_some() { pattern + " *" } else { pattern })
}
