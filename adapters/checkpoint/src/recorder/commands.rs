//! Steps that may write anywhere in the workspace, and whose changes a scan must find.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{HeadMove, Node, PathChange};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::worktree;
use crush_files::Checkout;
use crush_ports::checkpoints::{CallReport, Coverage, NewStep};

use super::operands::{self, Operand};
use super::scanning::ScanLock;
use super::{Recorder, Running, ShouldStop, Work, worktrees};
use crate::disk;
use crate::error::Error;
use crate::facts::{CLOCK_TICK, Facts};
use crate::git::head;
use crate::tree::Tree;
use crate::vault::{OpenRow, StepStart, Vault};

/// A scan that finds the workspace too large is not repeated for this many times as long as it took.
const RETRY_FACTOR: u32 = 30;
/// A scan that is quicker than this is always repeated.
const QUICK_SCAN: Duration = Duration::from_millis(300);
/// A repository with a larger index, of roughly 40,000 files, is not scanned whole for a session in a subfolder.
const MAX_WHOLE_INDEX_BYTES: u64 = 4 << 20;

impl Recorder {
    pub(super) fn begin_command(
        &self,
        step: &NewStep,
        moved: &[PathBuf],
        should_stop: ShouldStop<'_>,
    ) -> Result<(i64, Work, Coverage), Error> {
        let cwd = &self.settings.cwd;
        let mut scan_lock = self.lock_scans(should_stop)?;
        if scan_lock.scanner.too_large_until.is_some_and(|until| Instant::now() < until) {
            return Err(Error::TooLarge);
        }
        let mut root = scan_lock.scanner.root.clone().unwrap_or_else(|| self.widest_root());
        let started = Instant::now();
        let mut scanned = self.scan_before_command(&mut scan_lock, &root, should_stop);
        let ignores_workspace =
            scan_lock.scanner.tree.as_ref().is_some_and(|(tree, _)| !tree.covers(&cwd.join("file")));
        if root != *cwd && (ignores_workspace || matches!(scanned, Err(Error::TooLarge))) {
            root.clone_from(cwd);
            scan_lock.scanner.tree = None;
            scanned = self.scan_before_command(&mut scan_lock, &root, should_stop);
        }
        if matches!(scanned, Err(Error::TooLarge)) {
            let pause = started.elapsed().saturating_sub(QUICK_SCAN) * RETRY_FACTOR;
            scan_lock.scanner.too_large_until = Some(Instant::now() + pause);
        }
        let first_unscanned = scanned?;
        let Some((tree, _)) = &scan_lock.scanner.tree else { return Err(Error::Cancelled) };

        // Removing the link to a worktree loses nothing.
        let mut unscanned = worktrees::list(cwd);
        unscanned.retain(|worktree| !worktree.is_symlink());
        unscanned.extend_from_slice(moved);
        let operands = operands::read_all(&unscanned, |path| self.is_unscanned(tree, path));
        let heads = self.read_heads(tree);
        let start =
            StepStart { root: Some(&root), first_unscanned, ..StepStart::by_name(&step.id, &step.summary, cwd) };
        let row = self.vault.transaction(|vault| {
            let row = vault.open_step(&start)?;
            vault.set_head_moves(row, &heads)?;
            self.leases.take(row)?;
            Ok(row)
        })?;
        Ok((row, Work::Command(operands), self.coverage(tree)))
    }

    /// A command that starts in a subfolder can change the rest of the checkout too. A checkout that holds our own
    /// state is a home folder, and not a project.
    fn widest_root(&self) -> PathBuf {
        let is_project = |checkout: &Checkout| {
            let index_bytes = Facts::at(&checkout.git_dir.join("index")).map_or(0, |index| index.bytes);
            index_bytes <= MAX_WHOLE_INDEX_BYTES && !self.folder.starts_with(&checkout.top)
        };
        let checkout = Checkout::containing(&self.settings.cwd).filter(is_project);
        checkout.map_or_else(|| self.settings.cwd.clone(), |checkout| checkout.top)
    }

    fn scan_before_command(
        &self,
        scan_lock: &mut ScanLock<'_>,
        root: &Path,
        should_stop: ShouldStop<'_>,
    ) -> Result<i64, Error> {
        scan_lock.scanner.root = Some(root.to_owned());
        // Only a scan of its own folder closes a step, and until then that step shares all of our changes.
        let is_outer =
            |open: &OpenRow| open.root.as_ref().is_some_and(|other| other != root && root.starts_with(other));
        for outer in self.roots_of(|open| is_outer(open) && self.has_ended(open))? {
            self.scan(scan_lock, &outer, None, should_stop)?;
        }
        self.scan(scan_lock, root, None, should_stop)
    }

    fn coverage(&self, tree: &Tree) -> Coverage {
        if tree.uncopied_count() == 0 {
            return Coverage::Whole;
        }
        let failure = Failure::new(format!(
            "the workspace is too large to checkpoint whole, so undo cannot bring back its largest files: only {} MiB \
             are copied",
            self.retention().workspace_bytes().div_ceil(1 << 20)
        ));
        Coverage::Partial(failure.hint("list folders in .crushignore, or raise options.checkpoint_megabytes"))
    }

    /// Whether `path` is the user's, and lies where no scan looks.
    fn is_unscanned(&self, tree: &Tree, path: &Path) -> bool {
        let is_ours = self.left_out.iter().any(|own| path.starts_with(own) && !self.settings.cwd.starts_with(own));
        let is_worktree = path.parent().is_some_and(|parent| parent.ends_with(worktree::folder_inside(Path::new(""))));
        !tree.covers(path) && (is_worktree || !is_ours) && !path.iter().any(|name| name == ".git")
    }

    fn read_heads(&self, tree: &Tree) -> Vec<HeadMove> {
        let mut repositories = tree.repositories().clone();
        repositories.extend(Checkout::containing(&self.settings.cwd).map(|checkout| checkout.top));
        let mut heads = Vec::new();
        for repository in repositories {
            if let Some(before) = head::read(&repository, &self.settings) {
                heads.push(HeadMove { repository, after: before.clone(), before, is_commit: false });
            }
        }
        heads
    }

    pub(super) fn finish_command(
        &self,
        step: &Running,
        operands: &[Operand],
        report: &CallReport,
    ) -> Result<(), Error> {
        let mut scan_lock = self.lock_scans(&|| false)?;
        let mut own = self.vault.with(Vault::open_steps)?;
        own.retain(|open| open.id.session == step.id.session);
        let root = own.iter().find(|open| open.row == step.row).and_then(|open| open.root.as_ref());
        self.scan(&mut scan_lock, root.unwrap_or(&self.settings.cwd), Some(step.row), &|| false)?;
        if let Some((tree, _)) = &scan_lock.scanner.tree
            && !operands.is_empty()
        {
            let is_wanted = |path: &Path| self.is_unscanned(tree, path);
            self.vault.transaction(|vault| operands::record(vault, step.row, operands, is_wanted))?;
        }
        // The command's count of writes says nothing about hooks, or about the session's background jobs.
        if let [only] = &own[..]
            && report.has_only_printed
            && !report.has_hooks
            && self.roots_of(|open| open.id.session == step.id.session)?.is_empty()
        {
            self.vault.transaction(|vault| {
                doubt_new_contents(vault, only)?;
                disclaim_head_moves(vault, only.row)
            })?;
        }
        Ok(())
    }

    /// Brings up to date those of a session's commands that no process is waiting for.
    pub(super) fn update_unattended_commands(&self, session: &SessionId) -> Result<(), Error> {
        let roots = self.roots_of(|open| open.id.session == *session && (open.is_job || self.has_ended(open)))?;
        for root in roots {
            self.scan(&mut self.lock_scans(&|| false)?, &root, None, &|| false)?;
        }
        Ok(())
    }

    pub(crate) fn end_orphans(&self, session: &SessionId, replies: &[MessageId]) -> Result<(), Error> {
        if !self.vault.exists() {
            return Ok(());
        }
        let is_wanted = |open: &OpenRow| open.id.session == *session && replies.contains(&open.id.reply);
        if self.roots_of(is_wanted)?.is_empty() {
            return Ok(());
        }
        // Another process's scan would otherwise hand the commands on to a new step while they are being looked for.
        let _scan_lock = self.lock_scans(&|| false)?;
        for open in self.vault.with(Vault::open_steps)? {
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

    fn roots_of(&self, is_wanted: impl Fn(&OpenRow) -> bool) -> Result<BTreeSet<PathBuf>, Error> {
        Ok(self.vault.with(Vault::open_steps)?.into_iter().filter(is_wanted).filter_map(|open| open.root).collect())
    }
}

/// A command that wrote no bytes can remove, rename and link files, but a file with new content is somebody else's
/// work. That is a conflict and not a certainty, since a server may have written the file for the command.
fn doubt_new_contents(vault: &mut Vault, step: &OpenRow) -> Result<(), Error> {
    let observations = vault.observations(step.row)?;
    let old_contents: HashSet<_> = observations.iter().filter_map(|seen| seen.alteration.before.content()).collect();
    for seen in observations {
        let PathChange { path, before, after, .. } = &seen.alteration;
        let Some(facts) = Facts::at(path) else { continue };
        let has_new_content = matches!(after, Node::File { content, .. } if !old_contents.contains(content));
        let is_written = facts.bytes > 0 && facts.modified_at >= step.began_at - CLOCK_TICK;
        if !has_new_content || !is_written || !disk::counts_every_write(path) {
            continue;
        }
        let old = match before.content() {
            Some(id) => vault.content(id, usize::MAX)?,
            None if *before == Node::Absent => Some(Vec::new()),
            None => None,
        };
        if old.is_some_and(|old| needs_a_write(&old, &disk::snapshot(path).content)) {
            vault.mark_doubtful(step.row, path)?;
        }
    }
    Ok(())
}

/// Git cannot move `HEAD` or begin a merge without writing, so during a command that wrote no bytes somebody else
/// has done that, and may have made any change in that repository. Dropping a stash entry can go without a write.
fn disclaim_head_moves(vault: &mut Vault, row: i64) -> Result<(), Error> {
    let observations = vault.observations(row)?;
    let has_other_writer = observations.iter().any(|seen| seen.alteration.is_doubtful);
    let mut own_moves = Vec::new();
    for moved in vault.head_moves(row)? {
        if moved.is_checkout() {
            for seen in observations.iter().filter(|seen| seen.alteration.path.starts_with(&moved.repository)) {
                vault.mark_doubtful(row, &seen.alteration.path)?;
            }
        } else if !moved.changes_commit() && !has_other_writer {
            own_moves.push(moved);
        }
    }
    vault.set_head_moves(row, &own_moves)
}

/// Neither truncating a file nor changing it in place through a mapping is always counted as writing.
fn needs_a_write(old: &[u8], new: &[u8]) -> bool {
    let is_extended = new.strip_prefix(old).is_some_and(|added| added.iter().all(|byte| *byte == 0));
    old.len() != new.len() && !old.starts_with(new) && !is_extended
}
