//! The steps that are under way, and whose work each change is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::checkpoint::{self, Alteration, Node, Reach, Retention, Step, StepId};
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_walk::Walker;

use crate::disk::MAX_NAMED_BYTES;
use crate::error::Error;
use crate::facts::Facts;
use crate::tree::{MAX_ENTRIES, Surroundings, Tree};
use crate::vault::{self, Vault};

pub(crate) struct Recorder {
    pub settings: Arc<Settings>,
    /// `None` for one that goes with the process.
    file: Option<PathBuf>,
    left_out: Vec<PathBuf>,
    vault: Option<Vault>,
    tree: Option<Tree>,
    is_too_large: bool,
    has_pruned: bool,
    open: Vec<Open>,
}

struct Open {
    id: StepId,
    row: i64,
    is_scanned: bool,
    /// For named files, as they were. Otherwise, what scans have found so far.
    alterations: Vec<Alteration>,
}

impl Recorder {
    pub(crate) fn new(settings: Arc<Settings>, file: Option<PathBuf>, left_out: Vec<PathBuf>) -> Self {
        Self {
            settings,
            file,
            left_out,
            vault: None,
            tree: None,
            is_too_large: false,
            has_pruned: false,
            open: Vec::new(),
        }
    }

    fn retention(&self) -> Retention {
        self.settings.checkpoints.unwrap_or_default()
    }

    /// Half is left for history.
    fn max_megabytes(&self) -> u64 {
        u64::from(self.retention().megabytes.div_ceil(2))
    }

    pub(crate) fn vault(&mut self) -> Result<&mut Vault, Error> {
        let vault = match self.vault.take().filter(|_| self.file.as_deref().is_none_or(Path::exists)) {
            Some(vault) => vault,
            None => {
                (self.tree, self.open) = (None, Vec::new());
                Vault::open(self.file.as_deref(), self.retention())?
            }
        };
        Ok(self.vault.insert(vault))
    }

    /// Without making one.
    pub(crate) fn existing(&mut self) -> Result<Option<&mut Vault>, Error> {
        (self.vault.is_some() || self.file.as_deref().is_some_and(Path::exists)).then(|| self.vault()).transpose()
    }

    pub(crate) fn begin(
        &mut self,
        id: StepId,
        reach: Reach,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        if reach == Reach::Workspace && self.is_too_large {
            return Err(Error::TooLarge);
        }
        self.settle(should_stop)?;
        let (root, alterations) = match reach {
            Reach::Workspace => {
                self.scan(should_stop)?;
                (Some(self.settings.cwd.clone()), Vec::new())
            }
            Reach::Files(files) => (None, self.vault()?.transaction(|vault| named(vault, &files))?),
        };
        let row = self.vault()?.begin_step(&id, root.as_deref(), &alterations)?;
        self.open.push(Open { id, row, is_scanned: root.is_some(), alterations });
        Ok(())
    }

    pub(crate) fn finish(&mut self, id: &StepId) -> Result<bool, Error> {
        let is_scanned = self.open.iter().any(|open| open.id == *id && open.is_scanned);
        let scanned = if is_scanned { self.scan(&|| false) } else { Ok(()) };
        let Some(Open { row, mut alterations, .. }) = self.open.extract_if(.., |open| open.id == *id).next() else {
            return scanned.map(|()| true);
        };
        if scanned.is_err() {
            return self.vault()?.drop_step(row).and(scanned).map(|()| true);
        }
        let has_changed = self.vault()?.transaction(|vault| {
            for it in alterations.iter_mut().filter(|_| !is_scanned) {
                (it.after, it.is_doubtful) = (capture(vault, &it.path)?, false);
            }
            let mut alterations = checkpoint::combined(&alterations);
            let others = if is_scanned { vault.written_by_name_since(row)? } else { Default::default() };
            alterations.retain(|it| !others.contains(&(it.path.clone(), it.after)));
            vault.finish_step(row, &alterations).map(|()| !alterations.is_empty())
        })?;
        // Open steps hold content that no row names yet.
        if self.open.is_empty() {
            let is_first = !std::mem::replace(&mut self.has_pruned, true);
            self.vault()?.prune(is_first)?;
            self.file.iter().filter(|_| is_first).for_each(|file| vault::remove_expired_beside(file, self.retention()));
        }
        Ok(has_changed)
    }

    pub(crate) fn steps(&mut self, session: &SessionId) -> Result<Vec<Step>, Error> {
        if self.existing()?.is_none() {
            return Ok(Vec::new());
        }
        self.settle(&|| false)?;
        self.vault()?.steps(session)
    }

    pub(crate) fn forget(&mut self, session: &SessionId) -> Result<(), Error> {
        let is_idle = self.open.is_empty();
        self.existing()?.map_or(Ok(()), |vault| vault.forget(session, is_idle))
    }

    fn scan(&mut self, should_stop: &(dyn Fn() -> bool + Sync)) -> Result<(), Error> {
        let (tree, root) = (self.tree.take(), self.settings.cwd.clone());
        let scanned = self.scan_tree(tree, root, should_stop);
        self.is_too_large |= matches!(scanned, Err(Error::TooLarge));
        let (tree, found) = scanned?;
        self.tree = Some(tree);
        self.open.iter_mut().filter(|open| open.is_scanned).for_each(|open| open.alterations.extend_from_slice(&found));
        Ok(())
    }

    fn scan_tree(
        &mut self,
        tree: Option<Tree>,
        root: PathBuf,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Tree, Vec<Alteration>), Error> {
        let (settings, left_out) = (self.settings.clone(), self.left_out.clone());
        let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let walker = Walker { workspace: &root, ignore_file: settings.global_ignore_file.as_deref(), env, should_stop };
        let around = Surroundings { walker, left_out: &left_out, max_bytes: self.max_megabytes() << 20 };
        let vault = self.vault()?;
        let mut tree = match tree {
            Some(tree) => tree,
            None => Tree::new(root.clone(), vault.entries(&root)?),
        };
        let found = tree.scan(vault, &around)?;
        Ok((tree, found))
    }

    /// Ends the steps that other processes have left open, with all that has changed since as doubtful. A process
    /// that is still running replaces that with what it finds itself.
    fn settle(&mut self, should_stop: &(dyn Fn() -> bool + Sync)) -> Result<(), Error> {
        let mut unfinished = self.vault()?.unfinished()?;
        unfinished.retain(|(row, _)| self.open.iter().all(|open| open.row != *row));
        let mut by_root = HashMap::new();
        for (row, root) in unfinished {
            let Some(root) = root else {
                self.vault()?.transaction(|vault| {
                    let mut named = vault.alterations(row)?;
                    named.iter_mut().try_for_each(|it| capture(vault, &it.path).map(|after| it.after = after))?;
                    vault.settle_step(row, &checkpoint::combined(&named))
                })?;
                continue;
            };
            if !by_root.contains_key(&root) {
                let found = match self.scan_tree(None, root.clone(), should_stop) {
                    Err(Error::TooLarge) => None,
                    scanned => Some(scanned?.1),
                };
                by_root.insert(root.clone(), found);
            }
            match &by_root[&root] {
                Some(found) => {
                    let doubtful: Vec<_> =
                        found.iter().map(|it| Alteration { is_doubtful: true, ..it.clone() }).collect();
                    self.vault()?.transaction(|vault| vault.settle_step(row, &doubtful))?;
                }
                None => self.vault()?.drop_step(row)?,
            }
        }
        Ok(())
    }

    pub(crate) fn explain(&mut self, error: Error) -> Failure {
        let place = self.file.as_deref().map_or("a temporary file".into(), Path::to_string_lossy).into_owned();
        match error {
            Error::Explained(failure) => failure,
            Error::Cancelled => Failure::new("the checkpoint was cancelled"),
            Error::TooLarge => Failure::new(format!(
                "the workspace is too large to checkpoint, with over {MAX_ENTRIES} files or {} MiB, so undo covers \
                 file tools and not commands",
                self.max_megabytes()
            ))
            .hint("work in a smaller folder, list folders in .crushignore, or raise options.checkpoint_megabytes"),
            error if error.is_damage() => {
                self.vault = None;
                self.file.iter().for_each(|file| vault::remove(file));
                Failure::new(format!("the checkpoints in {place} were damaged and have been dropped"))
                    .hint("new ones are kept from now on")
            }
            Error::Database(cause) => {
                // It may name content that was never stored.
                self.tree = None;
                Failure::new(format!("cannot use the checkpoints in {place}: {cause}"))
                    .hint("check the folder's permissions and free space")
            }
        }
    }
}

fn capture(vault: &mut Vault, path: &Path) -> Result<Node, Error> {
    Facts::at(path).map_or(Ok(Node::Absent), |facts| vault.capture(path, &facts, MAX_NAMED_BYTES))
}

/// The files as they are, with the folders that writing them would make. What they become is not known yet.
fn named(vault: &mut Vault, files: &[PathBuf]) -> Result<Vec<Alteration>, Error> {
    let missing_above =
        files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|above| Facts::at(above).is_none()));
    let paths: std::collections::BTreeSet<_> = missing_above.chain(files.iter().map(PathBuf::as_path)).collect();
    let as_it_is = |path: &Path| {
        Ok(Alteration {
            path: path.to_owned(),
            before: capture(vault, path)?,
            after: Node::Unkept,
            is_doubtful: true,
            is_by_name: true,
        })
    };
    paths.into_iter().map(as_it_is).collect()
}
