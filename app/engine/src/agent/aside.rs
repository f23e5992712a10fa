//! A request beside the turn, of which nothing is shown.

use crush_domain::cost::Usage;
use crush_domain::failure::Failure;
use crush_domain::message::Delta;
use crush_ports::model::{ModelError, ModelEvent, ModelRequest};
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::workspace::Shared;

impl Shared {
    pub(super) async fn ask_aside(&self, request: &ModelRequest<'_>) -> Result<(String, Option<Usage>), Failure> {
        let (patience, failed) = (self.config.settings().idle_timeout, |error: ModelError| Failure::new(error.message));
        let stalled = |_| Failure::new(format!("nothing arrived for {} s", patience.as_secs()));
        let mut stream = timeout(patience, self.models.stream(request)).await.map_err(stalled)?.map_err(failed)?;
        let mut answer = String::new();
        while let Some(event) = timeout(patience, stream.next()).await.map_err(stalled)? {
            match event.map_err(failed)? {
                ModelEvent::Delta(Delta::Text(more)) => answer.push_str(&more),
                ModelEvent::Finished { usage, .. } => return Ok((answer, usage)),
                _ => {}
            }
        }
        Err(Failure::new("the stream ended early"))
    }
}
