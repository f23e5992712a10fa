//! What the caller reads from the store for a trajectory.

use crush_domain::session::SessionId;
use crush_domain::session::request::RequestRecord;
use crush_ports::store::StoredSession;

/// A session with the records of its requests.
pub struct RecordedSession {
    pub stored: StoredSession,
    pub requests: Vec<RequestRecord>,
}

/// Lists the ids of the sessions that the calls of `stored` may have started. A call that was refused started none.
pub fn subagent_ids(stored: &StoredSession) -> Vec<SessionId> {
    let mut ids = Vec::new();
    for reply in &stored.messages {
        for call in reply.tool_calls() {
            let id = reply.id.session_for(&call.id);
            if starts_subagent(&call.name) && !ids.contains(&id) {
                ids.push(id);
            }
        }
    }
    ids
}

fn starts_subagent(tool: &str) -> bool {
    matches!(tool, "agent" | "agentic_fetch")
}
