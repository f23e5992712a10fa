//! One client's stream of server-sent events. Sending never waits, and a client that falls too far behind is dropped.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// A client is dropped when its backlog is both larger than this and older than [`MAX_BACKLOG_AGE`].
const MAX_BACKLOG_BYTES: usize = 4 << 20;
/// A large backlog that is younger than this is taken for a burst, and not for a client that has stopped reading.
const MAX_BACKLOG_AGE: Duration = Duration::from_secs(1);

/// Appends one server-sent event to `chunk`. If `data` cannot be written as JSON, `chunk` is left as it was.
pub(crate) fn encode_event(chunk: &mut Vec<u8>, data: &impl Serialize) -> serde_json::Result<()> {
    let start = chunk.len();
    chunk.extend(b"data: ");
    if let Err(error) = serde_json::to_writer(&mut *chunk, data) {
        chunk.truncate(start);
        return Err(error);
    }
    chunk.extend(b"\n\n");
    Ok(())
}

/// The queue between the server's events and the body of one HTTP response.
#[derive(Default)]
pub(crate) struct EventStream {
    backlog: Mutex<Backlog>,
    arrived: Notify,
    ended: CancellationToken,
}

/// The chunks that the client has not read yet, each with the time at which it was queued.
#[derive(Default)]
struct Backlog {
    chunks: VecDeque<(Instant, Bytes)>,
    bytes: usize,
}

impl Backlog {
    fn push(&mut self, chunk: Bytes) {
        self.bytes += chunk.len();
        self.chunks.push_back((Instant::now(), chunk));
    }

    fn pop(&mut self) -> Option<Bytes> {
        let (_, chunk) = self.chunks.pop_front()?;
        self.bytes -= chunk.len();
        Some(chunk)
    }

    fn is_stalled(&self) -> bool {
        self.bytes > MAX_BACKLOG_BYTES
            && self.chunks.front().is_some_and(|(queued_at, _)| queued_at.elapsed() > MAX_BACKLOG_AGE)
    }
}

impl EventStream {
    /// Queues `chunk`, which must hold whole events.
    pub(crate) fn send(&self, chunk: Bytes) {
        let mut backlog = self.backlog.lock();
        if backlog.is_stalled() {
            tracing::warn!("dropped a client that had stopped reading");
            *backlog = Backlog::default();
            self.end();
        }
        if !self.has_ended() && !chunk.is_empty() {
            backlog.push(chunk);
            self.arrived.notify_one();
        }
    }

    /// Ends the stream. The client still gets what has already been queued.
    pub(crate) fn end(&self) {
        self.ended.cancel();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// The token that is cancelled when the stream ends.
    pub(crate) fn ended(&self) -> &CancellationToken {
        &self.ended
    }

    /// Waits for the next chunk. Returns `None` once the stream has ended and its backlog is empty.
    async fn next_chunk(&self) -> Option<Bytes> {
        loop {
            if let Some(chunk) = self.backlog.lock().pop() {
                return Some(chunk);
            }
            if self.ended.run_until_cancelled(self.arrived.notified()).await.is_none() {
                return self.backlog.lock().pop();
            }
        }
    }

    /// Makes the response's body. Dropping the body ends the stream, and axum drops it when the client hangs up.
    pub(crate) fn into_body(self: Arc<Self>) -> Body {
        let end_on_drop = self.ended.clone().drop_guard();
        let chunks = futures_util::stream::unfold((self, end_on_drop), |(stream, end_on_drop)| async move {
            let chunk = stream.next_chunk().await?;
            Some((Ok::<_, Infallible>(chunk), (stream, end_on_drop)))
        });
        Body::from_stream(chunks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_kept_and_a_stalled_client_is_dropped() {
        let stream = EventStream::default();
        let large = Bytes::from(vec![b'x'; MAX_BACKLOG_BYTES]);
        for _ in 0..3 {
            stream.send(large.clone());
        }
        assert_eq!(stream.next_chunk().await, Some(large.clone()));

        tokio::time::advance(MAX_BACKLOG_AGE * 2).await;
        stream.send(large);
        assert_eq!(stream.next_chunk().await, None);
        assert_eq!(stream.backlog.lock().bytes, 0);
    }
}
