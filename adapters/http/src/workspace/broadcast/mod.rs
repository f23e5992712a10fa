//! Translates a workspace's events into those of the REST API, once for all of its clients.
//!
//! The [`EventRelay`] reads the engine's events and asks the engine for what they lack. The [`Broadcaster`] holds the
//! subscribers, and the state that a client who subscribes in the middle of a turn must be told.

mod broadcaster;
mod relay;
mod turn;

pub(super) use self::broadcaster::Broadcaster;
pub(super) use self::relay::EventRelay;
