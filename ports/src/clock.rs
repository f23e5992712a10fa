//! The port to the time of day, which lets tests fix the time.

use crush_domain::session::Timestamp;

/// Tells the time and the date.
pub trait Clock: Send + Sync {
    /// The current time.
    fn now(&self) -> Timestamp;

    /// The local date, as `YYYY-MM-DD`.
    fn today(&self) -> String;
}
