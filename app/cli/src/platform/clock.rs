//! Implements the `Clock` port with the machine's clock.

use crush_domain::session::Timestamp;
use crush_ports::clock::Clock;

/// The real time, in the machine's time zone.
pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        jiff::Timestamp::now().as_second()
    }

    fn today(&self) -> String {
        jiff::Zoned::now().date().to_string()
    }
}
