//! Reading a body from a server that may never end it.

use std::io;
use std::time::Duration;

use reqwest::Response;
use tokio::time::timeout;

const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// As much of the body as arrives promptly, up to `max_bytes`.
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

/// The whole body, which the request's own timeout bounds. An error never quotes the URL.
pub async fn read_all(mut response: Response, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| io::Error::other(crate::root_cause(&error.without_url())))?
    {
        if body.len() + chunk.len() > max_bytes {
            return Err(io::Error::other(format!("the answer is over {} MiB", max_bytes >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Reads the body's end in the background, since only then can the connection be used again.
pub fn release(response: Response) {
    tokio::spawn(read_start(response, 64 * 1024));
}
