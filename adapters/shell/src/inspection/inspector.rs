//! Finds the guarded files that a line would show or change without naming them. It does so with dry runs: variants
//! of the line's own commands that list file names instead of content.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::permission::{
    DryRun, Expansion, GitCommand, Mention, ResolvedPath, Role, ShellCommand, ShellLine, Word, changes_unnamed_files,
    file_listing, is_guarded, is_write_guarded, prints_unnamed_files, search_dry_run,
};
use crush_domain::settings::Settings;

use super::guarded_files::{self, TOOL};
use super::program;
use super::repository::Repository;

/// Adds the guarded files to the line's mentions. A git command stops counting as read-only if its repository would
/// make it run a program.
pub(crate) async fn inspect(line: &mut ShellLine, settings: &Arc<Settings>) {
    let mut inspector = Inspector { settings, repositories: HashMap::new(), mentions: Vec::new(), has_staged: false };
    for command in &mut line.commands {
        inspector.inspect_command(command).await;
    }
    inspector.inspect_unnamed_files(line).await;
    line.mentions.extend(inspector.mentions);
}

/// The state of one line's inspection.
struct Inspector<'a> {
    settings: &'a Arc<Settings>,
    /// The repositories that have been read, by the folder in which git runs.
    repositories: HashMap<PathBuf, Arc<Repository>>,
    /// The guarded files that have been found.
    mentions: Vec<Mention>,
    /// Whether an earlier command of the line is `git add` or `git stash`, whose effect a dry run cannot see.
    has_staged: bool,
}

impl Inspector<'_> {
    async fn inspect_command(&mut self, command: &mut ShellCommand) {
        for expansion in &command.expansions {
            if let Some(git) = GitCommand::parse(&expansion.words) {
                let program = self.inspect_git(&git, &expansion.dir, command.only_reads).await;
                if command.only_reads && program.is_some() {
                    command.only_reads = false;
                    command.repository_program = program;
                }
                if command.only_reads && git.is_search() && self.enters_other_repository(&git, &expansion.dir).await {
                    command.only_reads = false;
                }
            } else if let Some((program, dry_run)) = search_dry_run(&expansion.words) {
                self.inspect_search(program, dry_run, expansion).await;
            }
        }
    }

    /// Notes the guarded files that a git command would show. Returns the repository's setting that names a program,
    /// if it has one.
    async fn inspect_git(&mut self, git: &GitCommand<'_>, dir: &Path, only_reads: bool) -> Option<String> {
        self.has_staged |= git.records_changes();
        let dry_run = git.dry_run();
        if dry_run == DryRun::Unneeded && !only_reads {
            return None;
        }
        let dir = folder_of(git, dir);
        let repository = self.repository_at(&dir).await;
        let listed = match &dry_run {
            DryRun::Unneeded => return repository.program.clone(),
            DryRun::Impossible => None,
            // The dry run would start the repository's program.
            DryRun::Arguments(_) if repository.program.is_some() => None,
            DryRun::Arguments(arguments) => program::git(arguments, &dir, self.settings).await,
        };
        match listed {
            // An exit code of 1 only reports differences, or the lack of matches.
            Some(listed) if listed.code <= 1 => self.note_git_listing(&listed.text, &repository.top),
            _ => self.note_possible_reads(repository.tracked_files()),
        }
        if self.has_staged {
            let unstaged = repository.unstaged_files(self.settings).await;
            self.note_possible_reads(unstaged);
        }
        repository.program.clone()
    }

    /// Whether git would use another repository than the workspace's in one of its subfolders. Such a repository can
    /// point at files and history anywhere.
    async fn enters_other_repository(&mut self, git: &GitCommand<'_>, dir: &Path) -> bool {
        let workspace = &self.settings.cwd;
        if git.folders.is_empty() && (dir == workspace || !dir.starts_with(workspace)) {
            return false;
        }
        let own = self.repository_at(workspace).await;
        let entered = self.repository_at(&folder_of(git, dir)).await;
        own.git_dir.is_none() || entered.git_dir != own.git_dir
    }

    async fn repository_at(&mut self, dir: &Path) -> Arc<Repository> {
        if let Some(known) = self.repositories.get(dir) {
            return known.clone();
        }
        let repository = Arc::new(Repository::read(dir, self.settings).await);
        self.repositories.insert(dir.to_owned(), repository.clone());
        repository
    }

    fn note_git_listing(&mut self, listing: &str, top: &Path) {
        for name in listing.split('\0') {
            let name = name.trim_start_matches('\n');
            self.note_if_guarded(ResolvedPath::at(top.join(name)), Role::Reads);
            // `git grep` puts a revision before the name.
            if let Some((_, path)) = name.split_once(':') {
                self.note_if_guarded(ResolvedPath::at(top.join(path)), Role::Reads);
            }
        }
    }

    /// Notes the guarded files that a recursive search would show. Without a dry run, those are taken to be all that
    /// are in the folders that it searches.
    async fn inspect_search(&mut self, program: &str, dry_run: DryRun, search: &Expansion) {
        let listed = match &dry_run {
            DryRun::Unneeded => return,
            DryRun::Arguments(arguments) => program::run(program, arguments, &search.dir, self.settings).await,
            DryRun::Impossible => None,
        };
        let Some(listed) = listed else {
            let found = guarded_files::find(searched_folders(search), self.settings.clone()).await;
            self.note_possible_reads(found);
            return;
        };
        for name in listed.text.split_terminator('\0') {
            let named = join_normalized(&search.dir, name);
            let real = crush_files::resolve(&named).unwrap_or_else(|_| named.clone());
            self.note_if_guarded(ResolvedPath { named, real }, Role::Reads);
        }
    }

    /// Inspects commands such as `xargs cat` and `xargs rm`, whose files are not known until the line runs.
    /// Those files are taken to be all that the line's other commands list.
    async fn inspect_unnamed_files(&mut self, line: &ShellLine) {
        let expansions: Vec<_> = line.commands.iter().flat_map(|command| &command.expansions).collect();
        let printers: Vec<_> = expansions.iter().filter(|expansion| prints_unnamed_files(&expansion.words)).collect();
        let changes_files = expansions.iter().any(|expansion| changes_unnamed_files(&expansion.words));
        if !changes_files && printers.is_empty() {
            return;
        }
        let mut files = listed_paths(line, self.settings).await;
        if changes_files {
            for file in &files {
                if is_write_guarded(TOOL, file, self.settings.for_permissions()) {
                    self.mentions.push(Mention { place: ResolvedPath::at(file), role: Role::MayWrite });
                }
            }
        }
        files.retain(|file| is_guarded(TOOL, file, self.settings.for_permissions()) && file.is_file());
        if files.is_empty() {
            return;
        }
        for printer in printers {
            self.inspect_printer(printer, &files).await;
        }
    }

    /// Notes which of the guarded `files` a command would show if it were given them. That is all of them, unless it
    /// is a search, which shows only the ones that match.
    async fn inspect_printer(&mut self, printer: &Expansion, files: &[PathBuf]) {
        let Some((Word::Dynamic, known_words)) = printer.words.split_last() else {
            self.note_possible_reads(files.iter().cloned());
            return;
        };
        let mut words = known_words.to_vec();
        if known_words.first().and_then(Word::literal) == Some("grep") {
            // Only a recursive search has a dry run, and `-r` makes no difference to files.
            words.insert(1, Word::Literal("-r".to_owned()));
        }
        words.extend(files.iter().map(|file| Word::Literal(file.to_string_lossy().into_owned())));
        match search_dry_run(&words) {
            Some((program, dry_run)) => {
                self.inspect_search(program, dry_run, &Expansion { dir: printer.dir.clone(), words }).await;
            }
            None => self.note_possible_reads(files.iter().cloned()),
        }
    }

    fn note_possible_reads(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            self.note_if_guarded(ResolvedPath::at(file), Role::MayRead);
        }
    }

    fn note_if_guarded(&mut self, place: ResolvedPath, role: Role) {
        let is_link = place.named != place.real;
        if is_guarded(TOOL, &place.real, self.settings.for_permissions())
            || (is_link && is_guarded(TOOL, &place.named, self.settings.for_permissions()))
        {
            self.mentions.push(Mention { place, role });
        }
    }
}

/// Returns the folder in which git works when it is started in `dir`.
fn folder_of(git: &GitCommand<'_>, dir: &Path) -> PathBuf {
    let mut folder = dir.to_owned();
    folder.extend(&git.folders);
    folder
}

/// Returns the folders among a search's arguments, or else the folder that it runs in.
fn searched_folders(search: &Expansion) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for argument in search.words.iter().skip(1).filter_map(Word::literal) {
        if let Ok(path) = crush_files::resolve(&search.dir.join(argument))
            && path.is_dir()
        {
            folders.push(path);
        }
    }
    if folders.is_empty() {
        folders.push(search.dir.clone());
    }
    folders
}

/// Runs the line's `find`, `ls` and similar commands, and returns the paths that they list.
async fn listed_paths(line: &ShellLine, settings: &Settings) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for command in &line.commands {
        for Expansion { dir, words } in &command.expansions {
            let listed = match file_listing(words).as_deref() {
                Some(["git", arguments @ ..]) if command.only_reads => program::git(arguments, dir, settings).await,
                Some([name, arguments @ ..]) if *name != "git" => program::run(name, arguments, dir, settings).await,
                _ => None,
            };
            let Some(listed) = listed else { continue };
            paths.extend(listed.text.split(['\n', '\0']).map(|name| join_normalized(dir, name)));
        }
    }
    paths
}

/// Joins a printed name to its folder, without the `./` that programs often put before it.
fn join_normalized(dir: &Path, name: &str) -> PathBuf {
    dir.join(name).components().collect()
}
