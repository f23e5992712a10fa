//! Times and counts in the form in which the databases hold them.

use crush_domain::session::Timestamp;

/// Returns the current time in whole seconds.
pub(crate) fn now() -> Timestamp {
    jiff::Timestamp::now().as_second()
}

/// Converts a count for a column, which is signed. A count that is too large becomes the largest that fits.
pub(crate) fn to_column(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// Converts a stored count back. Another program may have written a negative one, which becomes zero.
pub(crate) fn from_column<T: TryFrom<i64> + Default>(stored: i64) -> T {
    T::try_from(stored).unwrap_or_default()
}
