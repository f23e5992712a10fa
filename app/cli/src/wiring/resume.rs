//! Finds the session that `--session` or `--continue` means, and the worktree in which it must continue.

use crush_domain::failure::Failure;
use crush_domain::session::{self, Session, SessionId};
use crush_git::WorktreeSessions;
use crush_ports::protocol::Connection;
use crush_ports::worktrees::Worktrees;

use super::{agents, config, storage};
use crate::args::{GlobalArgs, StartArgs};

/// Asks an open workspace for the session to continue. Returns `None` if the flags name none, or if there is none yet.
pub(crate) async fn find_session(connection: &dyn Connection, start: &StartArgs) -> Result<Option<SessionId>, Failure> {
    if let Some(typed) = &start.session {
        // A session that another process keeps in memory is not in this project's list.
        if let Some(agent) = agents::files()?.read(&SessionId(typed.clone()))
            && agent.outcome.is_none()
        {
            return Ok(Some(agent.session));
        }
        let sessions = connection.sessions().await?.sessions;
        return Ok(Some(session::find(&sessions, typed)?.id.clone()));
    }
    if !start.continue_latest {
        return Ok(None);
    }
    Ok(connection.latest_session().await?.map(|session| session.id))
}

/// Adds `--worktree` to flags that continue a session of a worktree. In a worktree, `--continue` then means the latest
/// session of that worktree.
///
/// This runs before a workspace is open, and ignores errors. The workspace reports them later, and refuses to continue
/// such a session in the main checkout.
pub(crate) async fn follow_session_to_worktree(global: &GlobalArgs, start: &mut StartArgs) {
    if start.session.is_none() && !start.continue_latest {
        return;
    }
    let Ok(cwd) = crush_files::canonical(global.folder()) else { return };
    let records = WorktreeSessions::new(&cwd);
    if !records.has_records() {
        return;
    }
    let Ok(sessions) = list_sessions(global).await else { return };
    let Some(session) = pick_session(&sessions, start, &records) else { return };
    start.session = Some(session.id.0.clone());
    if start.worktree.is_none()
        && let Some(name) = records.worktree_of(&session.id)
        && records.current() != Some(name.as_str())
    {
        start.worktree = Some(Some(name));
    }
}

/// `sessions` must be sorted with the latest first.
fn pick_session<'a>(sessions: &'a [Session], start: &StartArgs, records: &WorktreeSessions) -> Option<&'a Session> {
    if let Some(typed) = &start.session {
        return session::find(sessions, typed).ok();
    }
    let worktree = match &start.worktree {
        Some(Some(name)) => Some(name.as_str()),
        _ => records.current(),
    };
    if worktree.is_none() {
        return sessions.first();
    }
    sessions.iter().find(|session| records.worktree_of(&session.id).as_deref() == worktree)
}

async fn list_sessions(global: &GlobalArgs) -> Result<Vec<Session>, Failure> {
    let config = match config::load(global).await {
        Ok(config) => config,
        Err(_) => config::load_without_project(global).await?,
    };
    storage::existing_store(&config)?.list().await
}
