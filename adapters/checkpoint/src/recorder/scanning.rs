//! Scans the workspace on behalf of all open commands.
//!
//! All processes scan under one lock and share one stored tree. Whichever of them finds a change adds it to every step
//! that is open, so a step's record is complete even if its own process dies.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{self, HeadMove, Observation, OpenStep, PathChange, Writer};
use crush_files::Checkout;
use crush_process::ProcessRecord;
use crush_walk::Walker;
use parking_lot::{Mutex, MutexGuard};

use super::file_tools::FileToolRecorder;
use super::leases::Leases;
use crate::database::{Database, OpenStepRow, SharedDatabase, StepStart};
use crate::disk::LOCK_TIMEOUT;
use crate::error::Error;
use crate::file_stat::FileStat;
use crate::git::{self, head};
use crate::project::Project;
use crate::tree::{Change, ScanOptions, Tree};

/// Tells a long operation whether it has been cancelled.
pub(super) type ShouldStop<'a> = &'a (dyn Fn() -> bool + Sync);

/// What this process remembers between scans. It is reached only through a `ScanLock`.
#[derive(Default)]
pub(super) struct ScanState {
    /// The folder that this process scans around its commands. The first command chooses it.
    pub root: Option<PathBuf>,
    /// The tree of `root`, as the last scan left it.
    pub tree: Option<CachedTree>,
    /// Until this time, commands fail without a scan, because the workspace has turned out too large.
    pub too_large_until: Option<Instant>,
}

/// A tree, and the generation of the database that it was read from.
pub(super) struct CachedTree {
    pub tree: Tree,
    generation: u64,
}

/// While this is held, no other thread or process scans, prunes, or opens or closes a command's step.
pub(super) struct ScanLock<'a> {
    pub state: MutexGuard<'a, ScanState>,
    _file: Option<File>,
}

/// An open step that a scan's changes may be credited to, with its state just before the scan.
struct Candidate {
    stored: OpenStepRow,
    step: OpenStep,
    is_ending: bool,
    /// The processes that outlive the step, if it is ending.
    survivors: Vec<ProcessRecord>,
}

/// Owns the scan lock and the cached tree, and credits what a scan finds to the open commands.
pub(crate) struct Scanner {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    leases: Arc<Leases>,
    file_tools: Arc<FileToolRecorder>,
    state: Mutex<ScanState>,
}

impl Scanner {
    pub(crate) fn new(
        project: Arc<Project>,
        database: Arc<SharedDatabase>,
        leases: Arc<Leases>,
        file_tools: Arc<FileToolRecorder>,
    ) -> Self {
        Self { project, database, leases, file_tools, state: Mutex::default() }
    }

    /// Waits for the scan lock, until `should_stop` or a timeout.
    pub(super) fn lock(&self, should_stop: ShouldStop<'_>) -> Result<ScanLock<'_>, Error> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            if let Some(scan_lock) = self.try_lock()? {
                return Ok(scan_lock);
            }
            if should_stop() {
                return Err(Error::Cancelled);
            }
            if Instant::now() > deadline {
                let failure = Failure::new("another Crush process is holding this project's checkpoints");
                return Err(Error::Explained(failure.hint("resume or end it, if it is suspended")));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Takes the scan lock, or returns `None` if another thread or process holds it.
    pub(super) fn try_lock(&self) -> Result<Option<ScanLock<'_>>, Error> {
        let Some(state) = self.state.try_lock() else { return Ok(None) };
        if self.database.file().is_none() {
            return Ok(Some(ScanLock { state, _file: None }));
        }
        crush_files::create_private_dir(&self.project.folder)?;
        let file = crush_files::try_lock(&self.project.folder.join("scan.lock"))?.ok();
        Ok(file.map(|file| ScanLock { state, _file: Some(file) }))
    }

    /// Adds what has changed below `root` to the open steps, and closes those that have ended and `finished`.
    /// Returns the id of the first file tool's step whose writes this scan may have missed.
    pub(super) fn scan(
        &self,
        scan_lock: &mut ScanLock<'_>,
        root: &Path,
        finished: Option<i64>,
        should_stop: ShouldStop<'_>,
    ) -> Result<i64, Error> {
        self.file_tools.close_abandoned()?;
        self.leases.forget_removed();
        let first_unscanned = self.database.with(|database| database.steps().first_unfinished())?;
        let candidates = self.candidates(root, finished)?;

        let generation = self.database.generation()?;
        let is_own_root = scan_lock.state.root.as_deref() == Some(root);
        let kept = if is_own_root { scan_lock.state.tree.take() } else { None };
        let mut tree = match kept {
            Some(cached) if cached.generation == generation => cached.tree,
            _ => Tree::new(root.to_owned()),
        };
        tree.load(self.database.with(|database| database.folders().folders_since(tree.version))?);
        // While a command runs, a file that it has removed with `git rm` must still count as tracked.
        if candidates.is_empty() {
            let index = Checkout::containing(root).and_then(|checkout| FileStat::at(&checkout.git_dir.join("index")));
            tree.note_index(index.map(|stat| stat.stamp()));
        }
        let changes = tree.scan(&self.database, &self.scan_options(root, !candidates.is_empty(), should_stop))?;
        let updates = tree.take_updates();
        tree.version = self.database.transaction(|database| {
            credit_all(database, &candidates, &changes)?;
            for candidate in candidates.iter().filter(|candidate| candidate.step.root.starts_with(root)) {
                database.steps().mark_scanned(candidate.stored.row, first_unscanned)?;
            }
            database.folders().save_folders(&updates)
        })?;
        if is_own_root {
            scan_lock.state.tree = Some(CachedTree { tree, generation });
        }
        for candidate in candidates.into_iter().filter(|candidate| candidate.is_ending) {
            self.close_command(candidate, first_unscanned)?;
        }
        Ok(first_unscanned)
    }

    /// Returns the open steps that work in `root`, above it or below it.
    fn candidates(&self, root: &Path, finished: Option<i64>) -> Result<Vec<Candidate>, Error> {
        let mut candidates = Vec::new();
        for stored in self.database.with(|database| database.steps().open_steps())? {
            let Some(own_root) = stored.root.clone() else { continue };
            if !own_root.starts_with(root) && !root.starts_with(&own_root) {
                continue;
            }
            let has_ended = self.leases.has_ended(&stored);
            let is_ending = own_root.starts_with(root) && (has_ended || finished == Some(stored.row));
            // Survivors are looked for before the scan, so that none can write unnoticed just before it ends.
            let survivors = if is_ending { self.leases.running_processes(&stored) } else { Vec::new() };
            let session = stored.id.session.clone();
            let is_abandoned = has_ended && !stored.is_job;
            let step = OpenStep { session, root: own_root, is_job: stored.is_job, is_abandoned };
            candidates.push(Candidate { stored, step, is_ending, survivors });
        }
        Ok(candidates)
    }

    fn scan_options<'a>(&'a self, root: &'a Path, is_recorded: bool, should_stop: ShouldStop<'a>) -> ScanOptions<'a> {
        let env = git::in_folder(root, &self.project.settings).env;
        ScanOptions {
            walker: Walker {
                workspace: root,
                ignore_file: self.project.settings.global_ignore_file.as_deref(),
                env,
                should_stop,
            },
            excluded_dirs: &self.project.excluded_dirs,
            retention: self.project.retention(),
            git: Checkout::containing(root).map(|checkout| git::in_folder(&checkout.top, &self.project.settings)),
            is_recorded,
        }
    }

    /// Closes a command's step. If some of its processes still run, a job's step is opened for them.
    fn close_command(&self, candidate: Candidate, first_unscanned: i64) -> Result<(), Error> {
        let Candidate { stored, step, survivors, .. } = candidate;
        let mut head_moves = Vec::new();
        for HeadMove { repository, before, .. } in
            self.database.with(|database| database.heads().head_moves(stored.row))?
        {
            if let Some(after) = head::read(&repository, &self.project.settings)
                && after.differs_from(&before)
            {
                let is_commit = after.commit != before.commit
                    && head::has_only_committed(&repository, &before, &self.project.settings);
                head_moves.push(HeadMove { repository, before, after, is_commit });
            }
        }
        self.database.transaction(|database| {
            database.heads().set_head_moves(stored.row, &head_moves)?;
            database.steps().close_step(stored.row)?;
            if survivors.is_empty() {
                return Ok(());
            }
            let start = StepStart::by_name(&stored.id, &stored.summary, &step.root);
            let job = database.steps().open_step(&StepStart {
                root: Some(&step.root),
                is_job: true,
                first_unscanned,
                ..start
            })?;
            self.leases.take(job)?;
            for process in survivors {
                self.leases.add_process(job, process);
            }
            if step.is_abandoned {
                self.leases.abandon(job);
            }
            Ok(())
        })?;
        self.leases.remove(stored.row);
        Ok(())
    }
}

/// Adds each change to the open steps that may have made it.
fn credit_all(database: &mut Database, candidates: &[Candidate], changes: &[Change]) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    for Candidate { stored, step, .. } in candidates {
        let writes = database.changes().known_writes(stored.first_unscanned)?;
        for found in changes {
            let writer = writes.writer_of(&found.change);
            let open = candidates.iter().map(|candidate| &candidate.step);
            let Some(certainty) = checkpoint::attribute_change(step, open, &found.change.path, writer) else {
                continue;
            };
            let change = PathChange {
                is_shared: certainty.is_shared,
                is_doubtful: certainty.is_doubtful,
                ..found.change.clone()
            };
            let seen = Observation {
                change,
                before_id: found.before_id,
                after_id: found.after.map(|stat| stat.file_id()),
                is_older: found.after.is_some_and(|stat| stat.is_older_than(stored.began_at)),
            };
            let awaited = if let Writer::Awaited(row) = writer { Some(row) } else { None };
            database.changes().add_observation(stored.row, &seen, awaited)?;
        }
    }
    Ok(())
}
