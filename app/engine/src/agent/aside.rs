//! A request beside the turn, of which nothing is shown.

use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::session::message::Delta;
use crush_ports::model::{ModelError, ModelEvent, ModelRequest};
use futures_util::StreamExt;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::models::Bound;

impl Agent {
    /// Returns the answer, or `None` if `stop` ended the request. It is charged for what it reported, however it ends.
    pub(super) async fn ask_aside(
        &self,
        bound: &Bound,
        request: &ModelRequest<'_>,
        stop: &CancellationToken,
    ) -> Result<Option<String>, Failure> {
        let mut usage = None;
        let answer = stop.run_until_cancelled(self.read_answer(request, &mut usage)).await;
        if usage.is_some() {
            self.live.commit(vec![self.charge(bound, usage)]).await?;
        }
        answer.transpose()
    }

    async fn read_answer(&self, request: &ModelRequest<'_>, reported: &mut Option<Usage>) -> Result<String, Failure> {
        let idle_timeout = self.shared.settings.settings().idle_timeout;
        let failed = |error: ModelError| Failure::new(error.message);
        let stalled = |_| Failure::new(format!("nothing arrived for {} s", idle_timeout.as_secs()));
        let started = timeout(idle_timeout, self.shared.models.stream(request)).await;
        let mut stream = started.map_err(stalled)?.map_err(failed)?;
        let mut answer = String::new();
        while let Some(event) = timeout(idle_timeout, stream.next()).await.map_err(stalled)? {
            match event.map_err(failed)? {
                ModelEvent::Delta(Delta::Text(more)) => answer.push_str(&more),
                ModelEvent::Usage(usage) => *reported = Some(usage),
                ModelEvent::Finished { usage, .. } => {
                    *reported = usage.or(*reported);
                    return Ok(answer);
                }
                _ => {}
            }
        }
        Err(Failure::new("the stream ended early"))
    }
}
