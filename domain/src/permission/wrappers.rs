//! Looks inside wrappers, which are commands such as `sudo`, `xargs` and `sh -c` that run other commands. Rules must
//! apply to what they start.

use super::word::{Word, base_name};

/// What a wrapper starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Inner {
    Command {
        assignments: Vec<Word>,
        words: Vec<Word>,
    },
    /// A shell line, which must be parsed too.
    Script(String),
    /// Something that cannot be known without running the line.
    Unknown,
}

/// The command-line syntax of a wrapper, which tells where the inner command begins.
struct Wrapper {
    name: &'static str,
    /// Short options without a value.
    flags: &'static str,
    /// Short options that take a value.
    valued: &'static str,
    /// How many arguments of its own come before the command, such as the duration for `timeout`.
    operands: usize,
}

const fn wrapper(name: &'static str, flags: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { name, flags, valued, operands }
}

const WRAPPERS: [Wrapper; 16] = [
    wrapper("builtin", "", "", 0),
    wrapper("busybox", "", "", 0),
    wrapper("command", "p", "", 0),
    wrapper("doas", "n", "u", 0),
    wrapper("env", "i", "u", 0),
    wrapper("exec", "cl", "a", 0),
    wrapper("ionice", "t", "cn", 0),
    wrapper("nice", "0123456789", "n", 0),
    wrapper("nohup", "", "", 0),
    wrapper("setsid", "cfw", "", 0),
    wrapper("stdbuf", "", "eio", 0),
    wrapper("sudo", "EHSkn", "gu", 0),
    wrapper("time", "pv", "f", 0),
    wrapper("timeout", "v", "ks", 1),
    wrapper("watch", "bcdegt", "n", 0),
    wrapper("xargs", "0rtx", "EILPdns", 0),
];
/// Long options of those wrappers that leave the command as it is written.
const LONG_OPTIONS: [&str; 10] = [
    "--adjustment=",
    "--foreground",
    "--ignore-environment",
    "--kill-after=",
    "--max-args=",
    "--max-procs=",
    "--no-run-if-empty",
    "--null",
    "--preserve-status",
    "--signal=",
];
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "ksh", "sh", "zsh"];

/// Wrappers that add no power of their own, so that only what they start needs allowing.
const TRANSPARENT: [&str; 13] =
    ["bash", "builtin", "command", "env", "eval", "exec", "nice", "nohup", "sh", "stdbuf", "time", "timeout", "xargs"];

/// Returns what the command starts. The list is empty if it is not a wrapper, or is given nothing to start.
pub fn inner_commands(words: &[Word]) -> Vec<Inner> {
    let [Word::Literal(program), arguments @ ..] = words else { return Vec::new() };
    match (base_name(program), arguments) {
        ("command", [Word::Literal(option), ..]) if option == "-v" || option == "-V" => Vec::new(),
        ("eval", _) => vec![script(arguments)],
        ("trap", [handler, _, ..]) => vec![script(std::slice::from_ref(handler))],
        ("find", _) => commands_of_find(arguments),
        (name, _) if SHELLS.contains(&name) => script_of_shell(arguments).into_iter().collect(),
        (name, _) => {
            let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == name);
            wrapper.and_then(|wrapper| wrapper.inner(arguments)).into_iter().collect()
        }
    }
}

/// Whether the command is one of the [`TRANSPARENT`] wrappers, and starts something.
pub(crate) fn is_transparent(words: &[Word]) -> bool {
    let is_listed = words.first().and_then(Word::literal).is_some_and(|program| TRANSPARENT.contains(&program));
    is_listed && !inner_commands(words).is_empty()
}

impl Wrapper {
    /// Returns what the wrapper starts with these arguments, or `None` if it starts nothing.
    fn inner(&self, arguments: &[Word]) -> Option<Inner> {
        let Some((rest, placeholder)) = self.after_options(arguments) else { return Some(Inner::Unknown) };
        let (own, rest) = rest.split_at_checked(self.operands)?;
        if own.iter().any(|word| word.literal().is_none()) {
            return Some(Inner::Unknown);
        }
        let assigns =
            |word: &&Word| matches!(self.name, "env" | "sudo") && word.literal().is_some_and(|text| text.contains('='));
        let (assignments, words) = rest.split_at(rest.iter().take_while(assigns).count());
        let words = match (self.name, placeholder) {
            _ if words.is_empty() => return None,
            ("watch", _) => return Some(script(words)),
            ("xargs", Some(placeholder)) => with_dynamic_placeholders(words, placeholder),
            ("xargs", None) => [words, &[Word::Dynamic]].concat(),
            _ => words.to_vec(),
        };
        Some(Inner::Command { assignments: assignments.to_vec(), words })
    }

    /// Returns the words after the options, and the placeholder that `-I` sets. Returns `None` if an option is unknown.
    fn after_options<'a>(&self, mut words: &'a [Word]) -> Option<(&'a [Word], Option<&'a str>)> {
        let mut placeholder = None;
        while let [Word::Literal(word), rest @ ..] = words {
            let Some(letters) = word.strip_prefix('-') else { break };
            words = rest;
            if letters == "-" {
                break;
            }
            if LONG_OPTIONS.iter().any(|known| word == known || (known.ends_with('=') && word.starts_with(known))) {
                continue;
            }
            let mut tail = letters.trim_start_matches(|letter| self.flags.contains(letter)).chars();
            let Some(option) = tail.next() else { continue };
            if !self.valued.contains(option) {
                return None;
            }
            let value = if tail.as_str().is_empty() { words.split_off_first()?.literal()? } else { tail.as_str() };
            if option == 'I' {
                placeholder = Some(value);
            }
        }
        Some((words, placeholder))
    }
}

/// Joins words into the shell line that `eval` would run.
fn script(words: &[Word]) -> Inner {
    let words: Option<Vec<_>> = words.iter().map(Word::literal).collect();
    words.map_or(Inner::Unknown, |words| Inner::Script(words.join(" ")))
}

/// Replaces each word that holds `placeholder` with [`Word::Dynamic`], since the wrapper fills it in as it runs.
fn with_dynamic_placeholders(words: &[Word], placeholder: &str) -> Vec<Word> {
    let fill = |word: &Word| {
        if word.literal().is_some_and(|text| text.contains(placeholder)) { Word::Dynamic } else { word.clone() }
    };
    words.iter().map(fill).collect()
}

/// Returns what a shell runs with these arguments. A shell that runs a file gives `None`, and is judged like any other
/// program.
fn script_of_shell(mut arguments: &[Word]) -> Option<Inner> {
    let mut has_script = false;
    loop {
        // A shell that is given nothing to run reads commands from its input.
        let Some(word) = arguments.split_off_first().and_then(Word::literal) else { return Some(Inner::Unknown) };
        match word.strip_prefix(['-', '+']) {
            None if has_script => return Some(Inner::Script(word.to_owned())),
            None => return None,
            Some("-version" | "-help") => return None,
            Some(letters) if !letters.is_empty() && letters.chars().all(|letter| "ceilnoux".contains(letter)) => {
                has_script |= letters.contains('c');
                // Each `-o` takes the next word as its value.
                arguments = arguments.get(letters.matches('o').count()..).unwrap_or_default();
            }
            Some(_) => return Some(Inner::Unknown),
        }
    }
}

/// Returns the commands that `find` runs for `-exec` and its relatives.
fn commands_of_find(arguments: &[Word]) -> Vec<Inner> {
    let is_any = |word: &Word, texts: &[&str]| word.literal().is_some_and(|word| texts.contains(&word));
    let mut commands = Vec::new();
    for clause in arguments.split(|word| is_any(word, &[";", "+"])) {
        if let Some(action) = clause.iter().position(|word| is_any(word, &["-exec", "-execdir", "-ok", "-okdir"])) {
            let words = with_dynamic_placeholders(&clause[action + 1..], "{}");
            commands.push(Inner::Command { assignments: Vec::new(), words });
        }
    }
    commands
}
