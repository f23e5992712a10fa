//! Takes a shell line apart into the commands that it runs and the files that it touches.
//!
//! Whatever is not understood marks the line, so a mistake here costs a prompt and not a file.

mod glob;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use brush_parser::ParserOptions;
use crush_domain::environment::Environment;
use crush_domain::permission::{
    Expansion, GitCommand, Inner, Mention, ResolvedPath, Role, ShellCommand, ShellLine, Word, inner_commands,
    paths_named, paths_read,
};

/// The parser takes exponential time on malformed nesting, and recurses without a limit of its own.
const MAX_NESTING: usize = 16;
const MAX_OPENERS: usize = 2000;
const PARSER_STACK: usize = 256 << 20;
const PARSER_TIMEOUT: Duration = Duration::from_secs(2);

/// Each `cd` can double the folders that a later command may run in.
const MAX_DIRS: usize = 32;
const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];
/// The variables with which a command is likely to name our config or a secret.
const FOLDER_VARIABLES: [&str; 7] = [
    "CLAUDE_CONFIG_DIR",
    "CRUSH_GLOBAL_CONFIG",
    "CRUSH_GLOBAL_DATA",
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

pub(crate) fn analyse(command: &str, dir: &Path, env: &Environment) -> ShellLine {
    let opaque = ShellLine { opaque: true, has_unknown_paths: true, ..ShellLine::default() };
    if is_too_nested(command) {
        return opaque;
    }
    let mut reader =
        Reader { dirs: vec![dir.to_owned()], home: env.get("HOME").map(str::to_owned), ..Reader::default() };
    reader.variables.insert("PWD".to_owned(), ".".to_owned());
    for name in FOLDER_VARIABLES {
        reader.variables.extend(env.get(name).map(|value| (name.to_owned(), glob::escape(value))));
    }
    let command = command.to_owned();
    let (sender, receiver) = mpsc::channel();
    // Quotes can fool the count of nesting, so the parser also gets a deep stack and a deadline.
    let spawned = std::thread::Builder::new().stack_size(PARSER_STACK).spawn(move || {
        reader.script(&command);
        sender.send(reader.finish())
    });
    spawned.ok().and_then(|_| receiver.recv_timeout(PARSER_TIMEOUT).ok()).unwrap_or(opaque)
}

fn is_too_nested(command: &str) -> bool {
    let mut depths = command.bytes().scan(0_usize, |depth, byte| {
        *depth = if b"({".contains(&byte) { *depth + 1 } else { depth.saturating_sub(b")}".contains(&byte).into()) };
        Some(*depth)
    });
    let opens = |word: &&str| ["if", "while", "until", "for", "case", "select", "coproc", "function"].contains(word);
    let keywords = command.split(|c: char| !c.is_ascii_alphabetic()).filter(opens).count();
    depths.any(|depth| depth > MAX_NESTING) || keywords + command.matches(['(', '{', '[', '!']).count() > MAX_OPENERS
}

#[derive(Default)]
struct Reader {
    line: ShellLine,
    /// Every folder that the next command may run in. A `cd` may fail or be skipped, so none is ever removed.
    dirs: Vec<PathBuf>,
    /// Set after a `cd` to a place that cannot be told.
    is_lost: bool,
    has_spaced_parentheses: bool,
    /// The variables that enclosing wrappers have set.
    inherited: Vec<Word>,
    home: Option<String>,
    /// The likely value of each variable, as a glob.
    variables: HashMap<String, String>,
    depth: usize,
    options: ParserOptions,
}

impl Reader {
    fn finish(mut self) -> ShellLine {
        // A command that writes can make a later glob match other files, or a name that looks like an option.
        if !self.line.only_reads() {
            for command in &mut self.line.commands {
                command.only_reads &= command.words.iter().all(|word| word.literal().is_some());
            }
        }
        self.line
    }

    fn script(&mut self, text: &str) {
        let is_gap = |between: &str| {
            !between.is_empty() && between.trim_matches(|c: char| c.is_whitespace() || c == '\\').is_empty()
        };
        self.has_spaced_parentheses |= text.split(['(', ')']).any(is_gap);
        self.nested(|reader| match parse::program(text, &reader.options) {
            Some(program) => program.complete_commands.iter().for_each(|list| reader.list(list)),
            None => {
                reader.line.opaque = true;
                reader.line.has_unknown_paths = true;
            }
        });
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.line.opaque = true;
        } else {
            read(self);
        }
        self.depth -= 1;
    }

    fn command(&mut self, assignments: Vec<Word>, words: Vec<Word>) {
        let outer = self.inherited.len();
        self.inherited.extend(assignments);
        let inner = inner_commands(&words);
        let command = self.describe(words);
        self.follow_cd(&command);
        self.line.commands.push(command);
        for inner in inner {
            match inner {
                Inner::Command { assignments, words } => self.nested(|reader| reader.command(assignments, words)),
                Inner::Script(text) => self.script(&text),
                Inner::Unknown => self.line.opaque = true,
            }
        }
        self.inherited.truncate(outer);
    }

    fn describe(&mut self, words: Vec<Word>) -> ShellCommand {
        let is_certain =
            matches!(words.first(), Some(Word::Literal(_))) && !words.iter().any(|word| matches!(word, Word::Guess(_)));
        let mut command = ShellCommand {
            only_reads: is_certain && self.inherited.is_empty(),
            assignments: self.inherited.clone(),
            words,
            dirs: self.dirs.clone(),
            ..ShellCommand::default()
        };
        for dir in command.dirs.clone() {
            let words = self.expand(&command.words, &dir);
            let paths = paths_read(&words);
            command.only_reads &= paths.is_some();
            for path in paths.unwrap_or_default() {
                command.operands.extend(self.place(&dir, path));
            }
            self.note_mentions(&words, &dir);
            command.expansions.push(Expansion { dir, words });
        }
        command
    }

    fn expand(&mut self, words: &[Word], dir: &Path) -> Vec<Word> {
        let mut expanded = Vec::new();
        for word in words {
            let (Word::Glob(pattern) | Word::Guess(pattern)) = word else {
                expanded.push(word.clone());
                continue;
            };
            match glob::expand(pattern, dir) {
                Some(matches) => expanded.extend(matches.into_iter().map(Word::Literal)),
                None => {
                    self.line.has_unknown_paths = true;
                    expanded.push(Word::Dynamic);
                }
            }
        }
        expanded
    }

    /// Most arguments are not paths, so one counts as read only if there is such a file.
    fn note_mentions(&mut self, words: &[Word], dir: &Path) {
        let reads_history = GitCommand::parse(words).is_some();
        let is_known_reader = paths_read(words).is_some();
        let mut last_written = PathBuf::new();
        for (path, mut role) in paths_named(words) {
            let named = dir.join(path);
            if role == Role::Writes {
                // A copy lands inside its target only if that is a folder.
                if named.parent() == Some(&last_written) && !last_written.is_dir() {
                    continue;
                }
                last_written.clone_from(&named);
            } else if !reads_history && !named.exists() {
                if !is_known_reader {
                    continue;
                }
                role = Role::Lists;
            }
            if let Ok(real) = crush_files::resolve(&named) {
                self.line.mentions.push(Mention { place: ResolvedPath { named, real }, role });
            }
        }
    }

    fn follow_cd(&mut self, command: &ShellCommand) {
        match command.words.iter().map(Word::literal).collect::<Vec<_>>()[..] {
            [Some("cd" | "pushd"), Some(folder)] if !folder.starts_with(['-', '+']) && self.dirs.len() < MAX_DIRS => {
                let reached = self.places(folder);
                // Bash takes `..` from the path as typed, and the kernel from where its links lead.
                self.line.scripted |= folder.contains("..") && reached.iter().any(|place| place.named != place.real);
                self.dirs.extend(reached.into_iter().map(|place| place.real));
                self.dirs.sort();
                self.dirs.dedup();
            }
            [Some("cd" | "pushd" | "popd"), ..] => {
                self.is_lost = true;
                self.line.scripted = true;
                self.guess_dirs(command);
            }
            _ => {}
        }
    }

    /// Adds the folders that a `cd` with a glob or a variable is likely to reach.
    fn guess_dirs(&mut self, command: &ShellCommand) {
        for Expansion { dir, words } in &command.expansions {
            let folder = words.get(1).map_or(self.home.as_deref(), Word::literal);
            let reached = folder.and_then(|folder| crush_files::resolve(&dir.join(folder)).ok());
            if let Some(reached) = reached
                && self.dirs.len() < MAX_DIRS
                && !self.dirs.contains(&reached)
            {
                self.dirs.push(reached);
            }
        }
    }

    fn redirect_to(&mut self, target: &Word, writes: bool) {
        match target.literal() {
            Some(path) if HARMLESS_DEVICES.contains(&path) => return,
            Some(path) if !self.is_lost || path.starts_with('/') => {}
            _ => self.line.opaque = true,
        }
        for dir in self.dirs.clone() {
            for path in self.expand(std::slice::from_ref(target), &dir).iter().filter_map(Word::literal) {
                let place = self.place(&dir, path);
                if writes { &mut self.line.writes } else { &mut self.line.reads }.extend(place);
            }
        }
    }

    /// Everywhere that `path` may lead.
    fn places(&mut self, path: &str) -> Vec<ResolvedPath> {
        let mut places = Vec::new();
        for dir in self.dirs.clone() {
            places.extend(self.place(&dir, path));
        }
        places
    }

    fn place(&mut self, dir: &Path, path: &str) -> Option<ResolvedPath> {
        let named = dir.join(path);
        let real = crush_files::resolve(&named).ok();
        self.line.opaque |= real.is_none();
        Some(ResolvedPath { named, real: real? })
    }
}
