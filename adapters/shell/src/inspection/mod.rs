//! Finds out, before a line is judged, what its text does not say: which guarded files its searches and git commands
//! would show, and whether a repository would make git run a program.
//!
//! A file is guarded if it is a secret, or a deny or ask rule covers it. The programs that are run here are known
//! to only read, and get arguments that make them list names. Nothing that they print reaches the model.

mod guarded_files;
mod repository;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::permission::{
    DryRun, Expansion, GitCommand, Mention, ResolvedPath, Role, ShellLine, Word, changes_unnamed_files, file_listing,
    is_guarded, is_write_guarded, prints_unnamed_files, search_dry_run,
};
use crush_domain::settings::Settings;
use crush_process::{Tree, UNATTENDED};
use tokio::io::AsyncReadExt;

pub(crate) use self::guarded_files::untracked_guarded_files;
use self::repository::Repository;

const TOOL: &str = "bash";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 128 << 20;

/// Adds what is found to `line`.
pub(crate) async fn inspect(line: &mut ShellLine, settings: &Arc<Settings>) {
    let mut inspector = Inspector { settings, repositories: HashMap::new(), mentions: Vec::new(), has_staged: false };
    for command in &mut line.commands {
        for expansion in &command.expansions {
            if let Some(git) = GitCommand::parse(&expansion.words) {
                let program = inspector.inspect_git(&git, &expansion.dir, command.only_reads).await;
                if command.only_reads && program.is_some() {
                    command.only_reads = false;
                    command.repository_program = program;
                }
            } else if let Some((program, dry_run)) = search_dry_run(&expansion.words) {
                inspector.inspect_search(program, dry_run, expansion).await;
            }
        }
    }
    let expansions = || line.commands.iter().flat_map(|command| &command.expansions);
    let printers: Vec<_> = expansions().filter(|expansion| prints_unnamed_files(&expansion.words)).collect();
    let changes_files = expansions().any(|expansion| changes_unnamed_files(&expansion.words));
    let mut files = if changes_files || !printers.is_empty() { listed_paths(line, settings).await } else { Vec::new() };
    if changes_files {
        for file in files.iter().filter(|file| is_write_guarded(TOOL, file, settings.for_permissions())) {
            inspector.mentions.push(Mention { place: ResolvedPath::at(file), role: Role::MayWrite });
        }
    }
    files.retain(|file| is_guarded(TOOL, file, settings.for_permissions()) && file.is_file());
    for printer in printers {
        inspector.inspect_printer(printer, &files).await;
    }
    line.mentions.extend(inspector.mentions);
}

/// The paths that the line's `find`, `ls` and similar commands list.
async fn listed_paths(line: &ShellLine, settings: &Settings) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for command in &line.commands {
        for Expansion { dir, words } in &command.expansions {
            let listed = match file_listing(words).as_deref() {
                Some(["git", arguments @ ..]) if command.only_reads => repository::git(arguments, dir, settings).await,
                Some([program, arguments @ ..]) if *program != "git" => run(program, arguments, dir, settings).await,
                _ => None,
            };
            let names = listed.iter().flat_map(|listed| listed.text.split(['\n', '\0']));
            files.extend(names.map(|name| dir.join(name).components().collect::<PathBuf>()));
        }
    }
    files
}

struct Inspector<'a> {
    settings: &'a Arc<Settings>,
    /// By the folder in which git runs.
    repositories: HashMap<PathBuf, Arc<Repository>>,
    mentions: Vec<Mention>,
    /// Whether an earlier command of the line is `git add` or `git stash`, whose effect a dry run cannot see.
    has_staged: bool,
}

impl Inspector<'_> {
    /// Returns the repository's setting that names a program, if it has one.
    async fn inspect_git(&mut self, git: &GitCommand<'_>, dir: &Path, only_reads: bool) -> Option<String> {
        self.has_staged |= git.records_changes();
        let mut dry_run = git.dry_run();
        if dry_run == DryRun::Unneeded && !only_reads {
            return None;
        }
        let dir = git.folders.iter().fold(dir.to_owned(), |dir, folder| dir.join(folder));
        let repository = self.repository_at(&dir).await;
        if repository.program.is_some() && dry_run != DryRun::Unneeded {
            // The dry run would start that program.
            dry_run = DryRun::Impossible;
        }
        let listed = match &dry_run {
            DryRun::Unneeded => return repository.program.clone(),
            DryRun::Arguments(arguments) => repository::git(arguments, &dir, self.settings).await,
            DryRun::Impossible => None,
        };
        match listed.filter(|listed| listed.code <= 1) {
            Some(listed) => {
                for name in listed.text.split('\0').map(|name| name.trim_start_matches('\n')) {
                    self.note(ResolvedPath::at(repository.top.join(name)), Role::Reads);
                    // `git grep` puts a revision before the name.
                    if let Some((_, path)) = name.split_once(':') {
                        self.note(ResolvedPath::at(repository.top.join(path)), Role::Reads);
                    }
                }
            }
            None => self.note_possible(repository.tracked_files()),
        }
        if self.has_staged {
            let unstaged = repository.unstaged_files(self.settings).await;
            self.note_possible(unstaged.into_iter());
        }
        repository.program.clone()
    }

    async fn repository_at(&mut self, dir: &Path) -> Arc<Repository> {
        if let Some(known) = self.repositories.get(dir) {
            return known.clone();
        }
        let repository = Arc::new(Repository::read(dir, self.settings).await);
        self.repositories.insert(dir.to_owned(), repository.clone());
        repository
    }

    async fn inspect_search(&mut self, program: &str, dry_run: DryRun, Expansion { dir, words }: &Expansion) {
        let listed = match &dry_run {
            DryRun::Unneeded => return,
            DryRun::Arguments(arguments) => run(program, arguments, dir, self.settings).await,
            DryRun::Impossible => None,
        };
        if let Some(listed) = listed {
            for name in listed.text.split_terminator('\0') {
                let named: PathBuf = dir.join(name).components().collect();
                let real = crush_files::resolve(&named).unwrap_or_else(|_| named.clone());
                self.note(ResolvedPath { named, real }, Role::Reads);
            }
            return;
        }
        let named = words
            .iter()
            .skip(1)
            .filter_map(Word::literal)
            .filter_map(|word| crush_files::resolve(&dir.join(word)).ok());
        let mut folders: Vec<_> = named.filter(|path| path.is_dir()).collect();
        if folders.is_empty() {
            folders.push(dir.clone());
        }
        let found = guarded_files::find(folders, self.settings.clone()).await;
        self.note_possible(found.into_iter());
    }

    /// `files` may be what a command such as `xargs cat` is given. Of those, `grep` shows only the ones that match.
    async fn inspect_printer(&mut self, printer: &Expansion, files: &[PathBuf]) {
        let Some((Word::Dynamic, known)) = printer.words.split_last().filter(|_| !files.is_empty()) else {
            return self.note_possible(files.iter().cloned());
        };
        let mut words = known.to_vec();
        if known.first().and_then(Word::literal) == Some("grep") {
            // Only a recursive search has a dry run, and `-r` makes no difference to files.
            words.insert(1, Word::Literal("-r".to_owned()));
        }
        words.extend(files.iter().map(|file| Word::Literal(file.to_string_lossy().into_owned())));
        match search_dry_run(&words) {
            Some((program, dry_run)) => {
                self.inspect_search(program, dry_run, &Expansion { dir: printer.dir.clone(), words }).await;
            }
            None => self.note_possible(files.iter().cloned()),
        }
    }

    fn note_possible(&mut self, files: impl Iterator<Item = PathBuf>) {
        for file in files {
            self.note(ResolvedPath::at(file), Role::MayRead);
        }
    }

    fn note(&mut self, place: ResolvedPath, role: Role) {
        let is_link = place.named != place.real;
        if is_guarded(TOOL, &place.real, self.settings.for_permissions())
            || (is_link && is_guarded(TOOL, &place.named, self.settings.for_permissions()))
        {
            self.mentions.push(Mention { place, role });
        }
    }
}

struct Printed {
    code: i32,
    text: String,
}

/// `None` if the program takes too long, prints too much, or prints names in colour. One that is missing prints
/// nothing, here or in the line.
async fn run(program: &str, arguments: &[impl AsRef<str>], dir: &Path, settings: &Settings) -> Option<Printed> {
    let mut command = crush_process::command_for(program, settings.env.path("PATH").as_deref(), dir);
    command.args(arguments.iter().map(AsRef::as_ref)).env_clear().envs(settings.env.iter()).envs(UNATTENDED);
    // Git must not refresh the index, which would run a hook.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    // Given no path, rg would search its input if that were a pipe.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut tree = match Tree::spawn(command) {
        Ok(tree) => tree,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Some(Printed { code: 0, text: String::new() }),
        Err(_) => return None,
    };
    let collect = async {
        let mut bytes = Vec::new();
        tree.child.stdout.take()?.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok()?;
        if bytes.len() as u64 == MAX_OUTPUT_BYTES || bytes.starts_with(b"\x1b") {
            return None;
        }
        let code = crush_process::exit_code(tree.child.wait().await.ok()?);
        Some(Printed { code, text: String::from_utf8_lossy(&bytes).into_owned() })
    };
    tokio::time::timeout(TIME_LIMIT, collect).await.ok()?
}
