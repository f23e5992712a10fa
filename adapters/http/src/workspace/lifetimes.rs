//! The timeouts that decide how long a workspace, and the server itself, stay up without clients.

use std::time::Duration;

/// How long the server waits for clients before it closes a workspace or exits.
#[derive(Debug, Clone, Copy)]
pub struct Lifetimes {
    /// How long a client that has joined a workspace has to open its event stream.
    pub create_grace: Duration,
    /// How long a client keeps a workspace open after its last event stream has ended.
    pub detach_grace: Duration,
    /// How long the server keeps running after its last workspace has closed.
    pub idle: Duration,
    /// Whether a client started the server. Such a server also exits if no workspace is ever opened.
    pub is_on_demand: bool,
}
