//! One client's event stream. Sending never waits, and a client that falls too far behind is dropped.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::lock;

/// A client is dropped once more than this waits, and has waited for longer than a burst explains.
const MAX_BACKLOG_BYTES: usize = 4 << 20;
const MAX_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct EventStream {
    backlog: Mutex<Backlog>,
    arrived: Notify,
    /// What is already waiting is still sent.
    pub ended: CancellationToken,
}

#[derive(Default)]
struct Backlog {
    chunks: VecDeque<(Instant, Bytes)>,
    bytes: usize,
}

/// Appends one server-sent event, or nothing if `data` cannot be JSON.
pub(crate) fn encode(chunk: &mut Vec<u8>, data: &impl Serialize) -> serde_json::Result<()> {
    let start = chunk.len();
    chunk.extend(b"data: ");
    serde_json::to_writer(&mut *chunk, data).inspect(|()| chunk.extend(b"\n\n")).inspect_err(|_| chunk.truncate(start))
}

impl EventStream {
    /// `chunk` is whole events.
    pub(crate) fn send(&self, chunk: Bytes) {
        let mut backlog = lock(&self.backlog);
        if backlog.bytes > MAX_BACKLOG_BYTES && backlog.chunks.front().is_some_and(|(at, _)| at.elapsed() > MAX_DELAY) {
            tracing::warn!("dropped a client that had stopped reading");
            *backlog = Backlog::default();
            self.ended.cancel();
        }
        if !self.ended.is_cancelled() && !chunk.is_empty() {
            backlog.bytes += chunk.len();
            backlog.chunks.push_back((Instant::now(), chunk));
            self.arrived.notify_one();
        }
    }

    async fn next(&self) -> Option<Bytes> {
        loop {
            {
                let mut backlog = lock(&self.backlog);
                if let Some((_, chunk)) = backlog.chunks.pop_front() {
                    backlog.bytes -= chunk.len();
                    return Some(chunk);
                }
            }
            self.ended
                .run_until_cancelled(self.arrived.notified())
                .await
                .or_else(|| lock(&self.backlog).chunks.front().map(drop))?;
        }
    }

    /// The stream ends if the body is dropped, as it is when the client goes.
    pub(crate) fn body(self: &Arc<Self>) -> Body {
        let state = (self.clone(), self.ended.clone().drop_guard());
        let next = async |state: (Arc<Self>, _)| Some((Ok::<_, Infallible>(state.0.next().await?), state));
        Body::from_stream(futures_util::stream::unfold(state, next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_kept_and_a_stalled_client_is_dropped() {
        let (outlet, large) = (EventStream::default(), Bytes::from(vec![b'x'; MAX_BACKLOG_BYTES]));
        (0..3).for_each(|_| outlet.send(large.clone()));
        assert_eq!(outlet.next().await, Some(large.clone()));
        tokio::time::advance(MAX_DELAY * 2).await;
        outlet.send(large);
        assert_eq!((outlet.next().await, lock(&outlet.backlog).bytes), (None, 0));
    }
}
