//! Remembering the worktree of each session, so that it goes on there and never in the main checkout.
//!
//! Worktrees belong to one clone, so the records lie in its git directory and not in the session store.

use std::path::{Path, PathBuf};

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::{self, Session, SessionId};
use crush_domain::worktree;
use crush_files::{Checkout, Visibility};
use crush_ports::worktrees::Worktrees;

use crate::args::{Global, Start};
use crate::{storage, wiring};

pub(crate) struct WorktreeSessions {
    /// Holds a file for each session, with the name of its worktree. It is `None` outside git.
    folder: Option<PathBuf>,
    /// The worktree that this workspace is in.
    current: Option<String>,
}

impl WorktreeSessions {
    pub(crate) fn new(cwd: &Path) -> Self {
        let checkout = Checkout::containing(&worktree::in_main_checkout(cwd));
        Self {
            folder: checkout.map(|checkout| checkout.our_folder().join("worktree-sessions")),
            current: worktree::name_of(cwd).map(str::to_owned),
        }
    }

    pub(crate) fn worktree_of(&self, session: &SessionId) -> Option<String> {
        let name = std::fs::read_to_string(self.folder.as_ref()?.join(session.hash())).ok()?;
        worktree::check_name(&name).is_ok().then_some(name)
    }

    fn record(&self, session: &SessionId, name: &str) -> std::io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        crush_files::create_private_dir(folder)?;
        crush_files::replace(&folder.join(session.hash()), name.as_bytes(), Visibility::OwnerOnly)
    }
}

impl Worktrees for WorktreeSessions {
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
pub(crate) fn folder_of(session: &SessionId, cwd: &Path) -> Option<PathBuf> {
    let name = WorktreeSessions::new(cwd).worktree_of(session)?;
    let main_checkout = Checkout::containing(&worktree::in_main_checkout(cwd))?;
    Some(crate::worktree_location::find(&main_checkout.top, &name))
}

/// Adds `--worktree` to flags that continue a session of a worktree, and picks that worktree's latest session for
/// `--continue`. An error is left for the workspace to report, which refuses such a session in the main checkout.
pub(crate) async fn follow_session(global: &Global, start: &mut Start) {
    if start.session.is_none() && !start.continue_latest {
        return;
    }
    let Ok(cwd) = crush_files::canonical(global.cwd.as_deref().unwrap_or(Path::new("."))) else { return };
    let records = WorktreeSessions::new(&cwd);
    if !records.folder.as_deref().is_some_and(Path::is_dir) {
        return;
    }
    let Ok(sessions) = list_sessions(global).await else { return };
    let wanted = start.worktree.clone().flatten().or(records.current.clone());
    let chosen = match &start.session {
        Some(typed) => session::find(&sessions, typed).ok(),
        None if wanted.is_some() => sessions.iter().find(|session| records.worktree_of(&session.id) == wanted),
        None => sessions.first(),
    };
    let Some(chosen) = chosen else { return };
    start.session = Some(chosen.id.0.clone());
    let recorded = records.worktree_of(&chosen.id);
    if start.worktree.is_none() && recorded.is_some() && recorded != records.current {
        start.worktree = Some(recorded);
    }
}

async fn list_sessions(global: &Global) -> Result<Vec<Session>, Failure> {
    let config = match wiring::config(global, &Start::default()).await {
        Ok(config) => config,
        Err(_) => crate::commands::config_without_project(global).await?,
    };
    storage::or_memory(storage::existing_archive(&config)?).list().await
}
