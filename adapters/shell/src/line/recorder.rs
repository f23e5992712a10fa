//! Builds a [`ShellLine`] from a line's commands and redirections, and resolves the paths that they name on disk.

use std::path::{Path, PathBuf};
use std::slice;

use crush_domain::permission::{
    Expansion, GitCommand, Mention, ResolvedPath, Role, ShellCommand, ShellLine, Word, paths_named, paths_read,
};

use super::dirs::WorkingDirs;
use super::glob;

const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// What a redirection does with its file.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Read,
    Write,
}

/// Takes the commands of a line in the order in which they run, and follows each `cd` among them.
pub(super) struct Recorder {
    line: ShellLine,
    dirs: WorkingDirs,
}

impl Recorder {
    pub(super) fn new(dir: &Path) -> Self {
        Self { line: ShellLine::default(), dirs: WorkingDirs::new(dir) }
    }

    pub(super) fn finish(mut self) -> ShellLine {
        // A command that writes can make a later glob match other files, or a name that looks like an option.
        if !self.line.only_reads() {
            for command in &mut self.line.commands {
                command.only_reads &= command.words.iter().all(|word| word.literal().is_some());
            }
        }
        self.line
    }

    /// Records that the line may run commands or touch files that are not listed.
    pub(super) fn mark_opaque(&mut self) {
        self.line.opaque = true;
    }

    /// Records that shell features may change what the listed commands do.
    pub(super) fn mark_scripted(&mut self) {
        self.line.scripted = true;
    }

    /// Records that the line may touch paths that are not listed.
    pub(super) fn mark_unknown_paths(&mut self) {
        self.line.has_unknown_paths = true;
    }

    /// Returns the number of folders that the next command may run in.
    pub(super) fn dir_count(&self) -> usize {
        self.dirs.all().len()
    }

    /// Records one command. `assignments` are the variables that are set for it, and `home` is where a bare `cd` leads.
    pub(super) fn add_command(&mut self, assignments: Vec<Word>, words: Vec<Word>, home: Option<&str>) {
        let command = self.describe(assignments, words);
        self.follow_cd(&command, home);
        self.line.commands.push(command);
    }

    pub(super) fn add_redirect(&mut self, target: &Word, direction: Direction) {
        let is_certain = match target.literal() {
            Some(path) if HARMLESS_DEVICES.contains(&path) => return,
            Some(path) => !self.dirs.is_uncertain() || path.starts_with('/'),
            None => false,
        };
        if !is_certain {
            self.mark_opaque();
        }
        for dir in self.dirs.all().to_vec() {
            let expanded = self.expand(slice::from_ref(target), &dir);
            for path in expanded.iter().filter_map(Word::literal) {
                let Some(file) = self.resolve(&dir, path) else { continue };
                match direction {
                    Direction::Read => self.line.reads.push(file),
                    Direction::Write => self.line.writes.push(file),
                }
            }
        }
    }

    /// Expands the command in each folder that it may run in, and works out whether it only reads.
    fn describe(&mut self, assignments: Vec<Word>, words: Vec<Word>) -> ShellCommand {
        let has_literal_program = matches!(words.first(), Some(Word::Literal(_)));
        let has_guess = words.iter().any(|word| matches!(word, Word::Guess(_)));
        let mut command = ShellCommand {
            only_reads: has_literal_program && !has_guess && assignments.is_empty(),
            assignments,
            words,
            dirs: self.dirs.all().to_vec(),
            ..ShellCommand::default()
        };
        for dir in command.dirs.clone() {
            let words = self.expand(&command.words, &dir);
            let paths = paths_read(&words);
            command.only_reads &= paths.is_some();
            for path in paths.unwrap_or_default() {
                if let Some(operand) = self.resolve(&dir, path) {
                    command.operands.push(operand);
                }
            }
            self.add_mentions(&words, &dir);
            command.expansions.push(Expansion { dir, words });
        }
        command
    }

    /// Replaces each glob with the words that it becomes in `dir`.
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
                    self.mark_unknown_paths();
                    expanded.push(Word::Dynamic);
                }
            }
        }
        expanded
    }

    /// Records the paths among a command's arguments. Most arguments are not paths, so one counts as read only if
    /// there is such a file. Git is the exception, since it can show a file from history.
    fn add_mentions(&mut self, words: &[Word], dir: &Path) {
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

    fn follow_cd(&mut self, command: &ShellCommand, home: Option<&str>) {
        let literals: Vec<_> = command.words.iter().map(Word::literal).collect();
        match literals[..] {
            [Some("cd" | "pushd"), Some(folder)] if !folder.starts_with(['-', '+']) && self.dirs.has_room() => {
                self.follow_literal_cd(folder);
            }
            [Some("cd" | "pushd" | "popd"), ..] => self.follow_uncertain_cd(command, home),
            _ => {}
        }
    }

    fn follow_literal_cd(&mut self, folder: &str) {
        let mut reached = Vec::new();
        for dir in self.dirs.all().to_vec() {
            if let Some(target) = self.resolve(&dir, folder) {
                reached.push(target);
            }
        }
        // Bash takes `..` from the path as typed, and the kernel from where its links lead, so the two may differ.
        if folder.contains("..") && reached.iter().any(|target| target.named != target.real) {
            self.mark_scripted();
        }
        self.dirs.add_reached(reached.into_iter().map(|target| target.real));
    }

    /// Adds the folders that a `cd` with a glob, a variable or no argument is likely to reach.
    fn follow_uncertain_cd(&mut self, command: &ShellCommand, home: Option<&str>) {
        self.dirs.mark_uncertain();
        self.mark_scripted();
        for Expansion { dir, words } in &command.expansions {
            let folder = words.get(1).map_or(home, Word::literal);
            if let Some(folder) = folder
                && let Ok(reached) = crush_files::resolve(&dir.join(folder))
            {
                self.dirs.add_guess(reached);
            }
        }
    }

    /// Resolves a path from `dir`. If its links cannot be followed, the line is marked as opaque instead.
    fn resolve(&mut self, dir: &Path, path: &str) -> Option<ResolvedPath> {
        let named = dir.join(path);
        let Ok(real) = crush_files::resolve(&named) else {
            self.mark_opaque();
            return None;
        };
        Some(ResolvedPath { named, real })
    }
}
