//! Takes a shell line apart into the commands that it runs and the files that it touches.
//!
//! Whatever is not understood marks the line, so a mistake here costs a prompt and not a file.

mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod words;

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use brush_parser::ParserOptions;
use crush_domain::permission::{Inner, Place, ShellCommand, ShellLine, Word, inner_commands, paths_read};

/// The parser takes exponential time on malformed nesting, and recurses without a limit of its own.
const MAX_NESTING: usize = 16;
const MAX_OPENERS: usize = 2000;
const PARSER_STACK: usize = 256 << 20;
const PARSER_PATIENCE: Duration = Duration::from_secs(2);

/// Each `cd` can double the folders that a later command may run in.
const MAX_DIRS: usize = 32;
const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

pub(crate) fn analyse(command: &str, dir: &Path, home: Option<&str>) -> ShellLine {
    let opaque = ShellLine { opaque: true, ..ShellLine::default() };
    if is_too_nested(command) {
        return opaque;
    }
    let mut reader = Reader { dirs: vec![dir.to_owned()], home: home.map(str::to_owned), ..Reader::default() };
    let command = command.to_owned();
    let (sender, receiver) = mpsc::channel();
    // Quotes can fool the count of nesting, so the parser also gets a deep stack and a deadline.
    let spawned = std::thread::Builder::new().stack_size(PARSER_STACK).spawn(move || {
        reader.script(&command);
        sender.send(reader.line)
    });
    spawned.ok().and_then(|_| receiver.recv_timeout(PARSER_PATIENCE).ok()).unwrap_or(opaque)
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
    depth: usize,
    options: ParserOptions,
}

impl Reader {
    fn script(&mut self, text: &str) {
        let is_gap = |between: &str| {
            !between.is_empty() && between.trim_matches(|c: char| c.is_whitespace() || c == '\\').is_empty()
        };
        self.has_spaced_parentheses |= text.split(['(', ')']).any(is_gap);
        self.nested(|reader| match parse::program(text, &reader.options) {
            Some(program) => program.complete_commands.iter().for_each(|list| reader.list(list)),
            None => reader.line.opaque = true,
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
        let operands = paths_read(&words).unwrap_or_default().into_iter().flat_map(|path| self.places(path)).collect();
        let inner = inner_commands(&words);
        let dirs = self.dirs.clone();
        self.follow_cd(&words);
        self.line.commands.push(ShellCommand { assignments: self.inherited.clone(), words, dirs, operands });
        for inner in inner {
            match inner {
                Inner::Command { assignments, words } => self.nested(|reader| reader.command(assignments, words)),
                Inner::Script(text) => self.script(&text),
                Inner::Unknown => self.line.opaque = true,
            }
        }
        self.inherited.truncate(outer);
    }

    fn follow_cd(&mut self, words: &[Word]) {
        match words.iter().map(Word::literal).collect::<Vec<_>>()[..] {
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
            }
            _ => {}
        }
    }

    fn redirect_to(&mut self, target: &Word, writes: bool) {
        match target.literal() {
            Some(path) if HARMLESS_DEVICES.contains(&path) => {}
            Some(path) if !self.is_lost || path.starts_with('/') => {
                let places = self.places(path);
                if writes { &mut self.line.writes } else { &mut self.line.reads }.extend(places);
            }
            _ => self.line.opaque = true,
        }
    }

    /// Everywhere that `path` may lead.
    fn places(&mut self, path: &str) -> Vec<Place> {
        let resolve = |dir: &PathBuf| {
            let named = dir.join(path);
            Some(Place { real: crush_files::resolve(&named).ok()?, named })
        };
        let places: Option<Vec<_>> = self.dirs.iter().map(resolve).collect();
        self.line.opaque |= places.is_none();
        places.unwrap_or_default()
    }
}
