//! The conventions of Go's JSON encoder, which the API's clients rely on.

use crush_domain::session::Timestamp;

/// Go writes a time that is not set as the start of the year 1.
const ZERO_TIME: &str = "0001-01-01T00:00:00Z";

/// Formats a time as Go does, in RFC 3339.
pub(crate) fn format_time(seconds: Option<Timestamp>) -> String {
    match seconds.map(jiff::Timestamp::from_second) {
        Some(Ok(time)) => time.to_string(),
        Some(Err(_)) | None => ZERO_TIME.into(),
    }
}

/// Whether Go's `omitempty` would leave this value out.
pub(crate) fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
