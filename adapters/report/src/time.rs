//! Formats stored times in the local time zone.

use crush_domain::session::Timestamp;
use jiff::tz::TimeZone;

/// Formats `time` with a `strftime` pattern. A time that is beyond the calendar is shown as its number.
pub fn local(time: Timestamp, pattern: &str) -> String {
    match jiff::Timestamp::from_second(time) {
        Ok(instant) => instant.to_zoned(TimeZone::system()).strftime(pattern).to_string(),
        Err(_) => time.to_string(),
    }
}

/// Formats `time` as RFC 3339 with the local offset, which is written `Z` for UTC.
pub fn rfc_3339(time: Timestamp) -> String {
    local(time, "%Y-%m-%dT%H:%M:%S%:z").replace("+00:00", "Z")
}
