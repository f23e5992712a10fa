//! Records commands. A command may write anywhere in the workspace, so scans must find its changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::HeadMove;
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::worktree;
use crush_files::Checkout;
use crush_ports::checkpoints::{CallReport, Coverage, NewStep};

use super::leases::Leases;
use super::operands::{self, Operand};
use super::scanning::{CachedTree, ScanLock, Scanner, ShouldStop};
use super::{other_writers, worktrees};
use crate::database::{OpenStepRow, SharedDatabase, StepStart};
use crate::error::Error;
use crate::file_stat::FileStat;
use crate::git::head;
use crate::project::Project;
use crate::tree::Tree;

/// A scan that finds the workspace too large is not repeated for this many times as long as it took.
const RETRY_FACTOR: u32 = 30;
/// A scan that is quicker than this is always repeated.
const QUICK_SCAN: Duration = Duration::from_millis(300);
/// A repository with a larger index, of roughly 40,000 files, is not scanned whole for a session in a subfolder.
const MAX_WHOLE_INDEX_BYTES: u64 = 4 << 20;

/// A command's step between its beginning and its end.
pub(super) struct StartedCommand {
    pub row: i64,
    operands: Vec<Operand>,
}

/// Records the steps of commands, by a scan before and after each.
pub(crate) struct CommandRecorder {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    leases: Arc<Leases>,
    scanner: Arc<Scanner>,
}

impl CommandRecorder {
    pub(crate) fn new(
        project: Arc<Project>,
        database: Arc<SharedDatabase>,
        leases: Arc<Leases>,
        scanner: Arc<Scanner>,
    ) -> Self {
        Self { project, database, leases, scanner }
    }

    /// Scans the workspace and opens the command's step. `moved` holds the paths that the command names to `mv`.
    pub(super) fn begin(
        &self,
        step: &NewStep,
        moved: &[PathBuf],
        should_stop: ShouldStop<'_>,
    ) -> Result<(StartedCommand, Coverage), Error> {
        let cwd = &self.project.settings.cwd;
        let mut scan_lock = self.scanner.lock(should_stop)?;
        let (root, first_unscanned) = self.choose_root_and_scan(&mut scan_lock, should_stop)?;
        let Some(CachedTree { tree, .. }) = &scan_lock.state.tree else { return Err(Error::Cancelled) };

        // Removing the link to a worktree loses nothing.
        let mut unscanned = worktrees::list(cwd);
        unscanned.retain(|worktree| !worktree.is_symlink());
        unscanned.extend_from_slice(moved);
        let operands = operands::read_all(&unscanned, |path| self.is_unscanned(tree, path));
        let heads = self.read_heads(tree);
        let start =
            StepStart { root: Some(&root), first_unscanned, ..StepStart::by_name(&step.id, &step.summary, cwd) };
        let row = self.database.transaction(|database| {
            let row = database.steps().open_step(&start)?;
            database.heads().set_head_moves(row, &heads)?;
            self.leases.take(row)?;
            Ok(row)
        })?;
        Ok((StartedCommand { row, operands }, self.coverage(tree)))
    }

    /// Scans the widest root, or only the working folder if that root is too large or ignores it. Returns the folder
    /// that was scanned and the result of `Scanner::scan`.
    fn choose_root_and_scan(
        &self,
        scan_lock: &mut ScanLock<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<(PathBuf, i64), Error> {
        let cwd = &self.project.settings.cwd;
        if scan_lock.state.too_large_until.is_some_and(|until| Instant::now() < until) {
            return Err(Error::TooLarge);
        }
        let mut root = scan_lock.state.root.clone().unwrap_or_else(|| self.widest_root());
        let started = Instant::now();
        let mut scanned = self.scan_before_command(scan_lock, &root, should_stop);
        let ignores_workspace =
            scan_lock.state.tree.as_ref().is_some_and(|cached| !cached.tree.covers(&cwd.join("file")));
        if root != *cwd && (ignores_workspace || matches!(scanned, Err(Error::TooLarge))) {
            root.clone_from(cwd);
            scan_lock.state.tree = None;
            scanned = self.scan_before_command(scan_lock, &root, should_stop);
        }
        if matches!(scanned, Err(Error::TooLarge)) {
            let pause = started.elapsed().saturating_sub(QUICK_SCAN) * RETRY_FACTOR;
            scan_lock.state.too_large_until = Some(Instant::now() + pause);
        }
        Ok((root, scanned?))
    }

    /// Returns the folder to scan. That is the whole checkout if possible, because a command that starts in a subfolder
    /// can change the rest of it too. A checkout that holds Crush's own state is a home folder, and not a project.
    fn widest_root(&self) -> PathBuf {
        let is_project = |checkout: &Checkout| {
            let index_bytes = FileStat::at(&checkout.git_dir.join("index")).map_or(0, |index| index.bytes);
            index_bytes <= MAX_WHOLE_INDEX_BYTES && !self.project.folder.starts_with(&checkout.top)
        };
        let checkout = Checkout::containing(&self.project.settings.cwd).filter(is_project);
        checkout.map_or_else(|| self.project.settings.cwd.clone(), |checkout| checkout.top)
    }

    /// Scans `root`, and before it each folder above in which a step has ended without being closed.
    fn scan_before_command(
        &self,
        scan_lock: &mut ScanLock<'_>,
        root: &Path,
        should_stop: ShouldStop<'_>,
    ) -> Result<i64, Error> {
        scan_lock.state.root = Some(root.to_owned());
        // Only a scan of its own folder closes a step, and until then that step shares all of our changes.
        let is_outer =
            |open: &OpenStepRow| open.root.as_ref().is_some_and(|other| other != root && root.starts_with(other));
        for outer in self.roots_of(|open| is_outer(open) && self.leases.has_ended(open))? {
            self.scanner.scan(scan_lock, &outer, None, should_stop)?;
        }
        self.scanner.scan(scan_lock, root, None, should_stop)
    }

    /// Tells whether every file that should have a copy has one.
    fn coverage(&self, tree: &Tree) -> Coverage {
        if tree.uncopied_count() == 0 {
            return Coverage::Whole;
        }
        let failure = Failure::new(format!(
            "the workspace is too large to checkpoint whole, so undo cannot bring back its largest files: only {} MiB \
             are copied",
            self.project.retention().workspace_bytes().div_ceil(1 << 20)
        ));
        Coverage::Partial(failure.hint("list folders in .crushignore, or raise options.checkpoint_megabytes"))
    }

    /// Whether `path` is the user's, and lies where no scan looks.
    fn is_unscanned(&self, tree: &Tree, path: &Path) -> bool {
        let cwd = &self.project.settings.cwd;
        let is_ours = self.project.excluded_dirs.iter().any(|own| path.starts_with(own) && !cwd.starts_with(own));
        let is_worktree = path.parent().is_some_and(|parent| parent.ends_with(worktree::folder_inside(Path::new(""))));
        !tree.covers(path) && (is_worktree || !is_ours) && !path.iter().any(|name| name == ".git")
    }

    /// Reads the state of each repository in or around the workspace. `after` is filled in when the step closes.
    fn read_heads(&self, tree: &Tree) -> Vec<HeadMove> {
        let mut repositories = tree.repositories().clone();
        if let Some(checkout) = Checkout::containing(&self.project.settings.cwd) {
            repositories.insert(checkout.top);
        }
        let mut heads = Vec::new();
        for repository in repositories {
            if let Some(before) = head::read(&repository, &self.project.settings) {
                heads.push(HeadMove { repository, after: before.clone(), before, is_commit: false });
            }
        }
        heads
    }

    /// Scans again, which closes the step, and then adds the changes that no scan sees.
    pub(super) fn finish(
        &self,
        session: &SessionId,
        command: &StartedCommand,
        report: &CallReport,
    ) -> Result<(), Error> {
        let operands = &command.operands;
        let mut scan_lock = self.scanner.lock(&|| false)?;
        let mut own = self.database.with(|database| database.steps().open_steps())?;
        own.retain(|open| open.id.session == *session);
        let root = own.iter().find(|open| open.row == command.row).and_then(|open| open.root.as_ref());
        self.scanner.scan(&mut scan_lock, root.unwrap_or(&self.project.settings.cwd), Some(command.row), &|| false)?;
        if let Some(CachedTree { tree, .. }) = &scan_lock.state.tree
            && !operands.is_empty()
        {
            let is_wanted = |path: &Path| self.is_unscanned(tree, path);
            self.database.transaction(|database| operands::record(database, command.row, operands, is_wanted))?;
        }
        // The command's count of writes says nothing about hooks, or about the session's background jobs.
        if let [only] = &own[..]
            && report.has_only_printed
            && !report.has_hooks
            && self.roots_of(|open| open.id.session == *session)?.is_empty()
        {
            self.database.transaction(|database| {
                other_writers::doubt_new_contents(database, only)?;
                other_writers::disclaim_head_moves(database, only.row)
            })?;
        }
        Ok(())
    }

    /// Brings up to date those of a session's commands that no process is waiting for.
    pub(super) fn update_unattended_commands(&self, session: &SessionId) -> Result<(), Error> {
        let roots =
            self.roots_of(|open| open.id.session == *session && (open.is_job || self.leases.has_ended(open)))?;
        for root in roots {
            self.scanner.scan(&mut self.scanner.lock(&|| false)?, &root, None, &|| false)?;
        }
        Ok(())
    }

    /// Ends the processes that these replies' commands left running when their Crush process died.
    pub(crate) fn end_orphans(&self, session: &SessionId, replies: &[MessageId]) -> Result<(), Error> {
        if !self.database.exists() {
            return Ok(());
        }
        let is_wanted = |open: &OpenStepRow| open.id.session == *session && replies.contains(&open.id.reply);
        if self.roots_of(is_wanted)?.is_empty() {
            return Ok(());
        }
        // Another process's scan would otherwise hand the commands on to a new step while they are being looked for.
        let _scan_lock = self.scanner.lock(&|| false)?;
        for open in self.database.with(|database| database.steps().open_steps())? {
            if !is_wanted(&open) || self.leases.is_held(open.row) {
                continue;
            }
            for process in self.leases.running_processes(&open) {
                if let Err(id) = process.end() {
                    let message = format!("nothing was done, since `{}` still runs and cannot be ended", open.summary);
                    let hint = format!("end process group {id} and try again");
                    return Err(Error::Explained(Failure::new(message).hint(hint).of(Kind::Conflict)));
                }
            }
        }
        Ok(())
    }

    /// Returns the folders that are scanned for the open steps that `is_wanted` accepts.
    fn roots_of(&self, is_wanted: impl Fn(&OpenStepRow) -> bool) -> Result<BTreeSet<PathBuf>, Error> {
        let open_steps = self.database.with(|database| database.steps().open_steps())?;
        Ok(open_steps.into_iter().filter(is_wanted).filter_map(|open| open.root).collect())
    }
}
