//! Turns the HTTP client's errors into short messages that do not quote the URL, which may hold a key.

use std::error::Error;
use std::io;

/// The innermost reason, such as `Connection refused`. The outer layers say less, and quote the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let mut cause = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

pub(crate) fn error_without_url(error: reqwest::Error) -> io::Error {
    io::Error::other(root_cause(&error.without_url()))
}
