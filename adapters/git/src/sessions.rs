//! Remembers the worktree of each session, so that the session continues there and never in the main checkout.
//!
//! Worktrees belong to one clone, so the records lie in its git directory and not in the session store.

use std::path::{Path, PathBuf};
use std::{fs, io};

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_domain::project::apply::Applied;
use crush_domain::session::SessionId;
use crush_domain::worktree;
use crush_files::{Checkout, Visibility};
use crush_ports::worktrees::{WorktreeChanges, Worktrees};

use crate::command::off_thread;
use crate::origin::Origin;
use crate::{changes, location};

/// The records of one clone, as seen from one of its folders.
pub struct WorktreeSessions {
    /// This folder has a file for each session, which holds the name of its worktree. It is `None` outside git.
    folder: Option<PathBuf>,
    current: Option<String>,
    /// The top folder of the main checkout.
    repository: Option<PathBuf>,
}

impl WorktreeSessions {
    pub fn new(cwd: &Path) -> Self {
        let checkout = Checkout::containing(&worktree::in_main_checkout(cwd));
        Self {
            repository: checkout.as_ref().map(|checkout| checkout.top.clone()),
            folder: checkout.map(|checkout| checkout.our_folder().join("worktree-sessions")),
            current: worktree::name_of(cwd).map(str::to_owned),
        }
    }

    /// The name of the worktree that the working directory is in, or `None` in the main checkout.
    pub fn current(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// Whether any session of this clone has ever worked in a worktree.
    pub fn has_records(&self) -> bool {
        self.folder.as_deref().is_some_and(Path::is_dir)
    }

    /// The top folder of the main checkout, once `name` has been checked for use in a path.
    fn repository_for(&self, name: &str) -> Result<&Path, Failure> {
        worktree::check_name(name).map_err(Failure::new)?;
        self.repository.as_deref().ok_or_else(|| Failure::new("this folder is in no git repository"))
    }

    fn record(&self, session: &SessionId, name: &str) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        crush_files::create_private_dir(folder)?;
        crush_files::replace(&folder.join(session.hash()), name.as_bytes(), Visibility::OwnerOnly)
    }
}

#[async_trait]
impl Worktrees for WorktreeSessions {
    /// A record that holds no valid name is ignored.
    fn worktree_of(&self, session: &SessionId) -> Option<String> {
        let name = fs::read_to_string(self.folder.as_ref()?.join(session.hash())).ok()?;
        worktree::check_name(&name).ok()?;
        Some(name)
    }

    fn applies(&self, name: &str) -> Vec<Applied> {
        self.repository_for(name).map(|repository| Origin::read(repository, name).applies).unwrap_or_default()
    }

    fn record_apply(&self, name: &str, applied: Applied) -> Result<(), Failure> {
        let repository = self.repository_for(name)?;
        let mut origin = Origin::read(repository, name);
        origin.applies.push(applied);
        origin.write(repository, name)
    }

    async fn changes(&self, name: String, since: Option<String>) -> Result<WorktreeChanges, Failure> {
        let repository = self.repository_for(&name)?.to_owned();
        off_thread(move || changes::find(&repository, &name, since)).await
    }

    fn admit(&self, session: &SessionId) -> Result<(), Failure> {
        match (&self.current, self.worktree_of(session)) {
            (None, None) => Ok(()),
            (Some(current), Some(recorded)) if *current == recorded => Ok(()),
            (Some(current), _) => self.record(session, current).map_err(|error| {
                Failure::new(format!("cannot record the session's worktree: {error}"))
                    .hint("check the permissions and free space of the git directory")
            }),
            (None, Some(recorded)) => Err(Failure::new(format!("this session works in the worktree {recorded}"))
                .hint(format!("open it with `crush -s {}`, or fork it to go on here", session.short()))
                .of(Kind::Conflict)),
        }
    }
}

/// The top folder of the worktree in which a session works, if it has one. The folder may have been removed.
pub fn folder_of_session(session: &SessionId, cwd: &Path) -> Option<PathBuf> {
    let name = WorktreeSessions::new(cwd).worktree_of(session)?;
    let main_checkout = Checkout::containing(&worktree::in_main_checkout(cwd))?;
    Some(location::find(&main_checkout.top, &name))
}
