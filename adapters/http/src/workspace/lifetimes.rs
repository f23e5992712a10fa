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
    pub role: Role,
}

/// Why a server is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The user has started it. It waits for its first client for ever.
    Standalone,
    /// A client has started it. It also exits if no workspace is ever opened.
    OnDemand,
    /// It runs beside a front end, so that other processes can reach that front end's turns. It opens no workspace,
    /// and ends only when it is told to.
    Embedded,
}
