//! Reads response bodies within limits, because a server may send too much or never finish.

use std::io;
use std::time::Duration;

use reqwest::Response;
use tokio::time::timeout;

use crate::error::error_without_url;

/// How long [`read_start`] waits in all.
const READ_TIMEOUT: Duration = Duration::from_secs(2);
/// The most that is read of an unwanted body in order to reuse its connection.
const MAX_RELEASE_BYTES: usize = 64 * 1024;

/// Reads as much of a body as arrives promptly, up to `max_bytes`.
pub async fn read_start(mut response: Response, max_bytes: usize) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < max_bytes
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk.iter().take(max_bytes - body.len()));
        }
    };
    let _ = timeout(READ_TIMEOUT, read).await;
    body
}

/// Reads a whole body, and fails if it is over `max_bytes`. The request's own timeout bounds the wait. An error never
/// quotes the URL.
pub async fn read_all(mut response: Response, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(error_without_url)? {
        if body.len() + chunk.len() > max_bytes {
            return Err(io::Error::other(format!("the answer is over {} MiB", max_bytes >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Reads the body's end in the background, since only then can the connection be used again.
pub fn drain_in_background(response: Response) {
    tokio::spawn(read_start(response, MAX_RELEASE_BYTES));
}
