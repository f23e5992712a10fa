//! Tells the domain's tally on which local day and hour a message falls.

use crush_domain::session::Timestamp;
use crush_domain::session::stats::Calendar;
use jiff::tz::TimeZone;

const SECONDS_PER_DAY: i64 = 86_400;

/// The calendar of this machine's time zone.
pub struct LocalCalendar {
    zone: TimeZone,
}

impl LocalCalendar {
    pub fn system() -> Self {
        Self { zone: TimeZone::system() }
    }
}

impl Calendar for LocalCalendar {
    fn offset(&self, at: Timestamp) -> i64 {
        let Ok(instant) = jiff::Timestamp::from_second(at) else { return 0 };
        self.zone.to_offset(instant).seconds().into()
    }

    fn date(&self, day: i64) -> String {
        // The tally has already added the offset, so the day is read as UTC.
        let Ok(midnight) = jiff::Timestamp::from_second(day * SECONDS_PER_DAY) else { return String::new() };
        TimeZone::UTC.to_datetime(midnight).date().to_string()
    }
}
