//! The time of day.

use crush_domain::session::Timestamp;

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// The local date, as `YYYY-MM-DD`.
    fn today(&self) -> String;
}
