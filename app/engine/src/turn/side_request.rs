//! A request beside the turn, such as for a title. It is tried once, and nothing of it is shown.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::context::history::{Content, Entry};
use crush_domain::failure::Failure;
use crush_domain::model::GenerationParams;
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::Usage;
use crush_domain::session::message::{Delta, FinishReason};
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_ports::model::{ModelError, ModelEvent, ModelProvider, ModelRequest};
use futures_util::StreamExt;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::spending::Spending;
use super::state::TurnState;
use crate::models::ResolvedModel;

/// One question with no tools and no history.
pub(super) struct TextRequest<'a> {
    pub model: &'a ResolvedModel,
    pub params: GenerationParams,
    pub instructions: &'a str,
    pub text: &'a str,
    /// The record of the request, which gets its usage and cost here.
    pub record: RequestRecord,
}

/// The model's answer to a [`TextRequest`].
pub(super) struct TextAnswer {
    pub text: String,
    pub reason: FinishReason,
}

#[derive(Clone)]
pub(super) struct SideRequests {
    state: Arc<TurnState>,
    provider: Arc<dyn ModelProvider>,
    spending: Spending,
}

impl SideRequests {
    pub(super) fn new(state: Arc<TurnState>, provider: Arc<dyn ModelProvider>, spending: Spending) -> Self {
        Self { state, provider, spending }
    }

    /// Returns the model's answer, or `None` if `cancel` ended the request. However the request ends, the session is
    /// charged for the usage that it reported.
    pub(super) async fn complete_text(
        &self,
        request: TextRequest<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<TextAnswer>, Failure> {
        let mut usage = None;
        let answer = cancel.run_until_cancelled(self.read_answer(&request, &mut usage)).await;
        // A summary is too large to leave off the bill, even if its tokens are not known.
        if usage.is_some() || request.record.purpose == Purpose::Summary {
            self.state.session().commit(vec![self.spending.charge(request.model, usage, request.record)]).await?;
        }
        answer.transpose()
    }

    /// Sends the request, and leaves it to the caller to charge for the `usage`.
    pub(super) async fn read_answer(
        &self,
        request: &TextRequest<'_>,
        usage: &mut Option<Usage>,
    ) -> Result<TextAnswer, Failure> {
        let request = ModelRequest {
            endpoint: &request.model.endpoint,
            model: &request.model.model,
            params: &request.params,
            system: request.instructions,
            tools: &[],
            deferred_tools: &[],
            history: &[Entry::User(vec![Content::Text(request.text.into())])],
            session: &self.state.session().id().hash(),
            one_off: true,
            cache_lifetime: Lifetime::Short,
            extensions: self.state.extensions_for_one_off(request.model),
        };
        let idle_timeout = self.state.settings().idle_timeout;
        let mut stream = within(idle_timeout, self.provider.stream(&request)).await?.map_err(to_failure)?;
        let mut answer = String::new();
        while let Some(event) = within(idle_timeout, stream.next()).await? {
            match event.map_err(to_failure)? {
                ModelEvent::Delta(Delta::Text(more)) => answer.push_str(&more),
                ModelEvent::Usage(so_far) => *usage = Some(so_far),
                ModelEvent::Finished { reason, usage: total } => {
                    *usage = total.or(*usage);
                    return Ok(TextAnswer { text: answer, reason });
                }
                _ => {}
            }
        }
        Err(Failure::new("the stream ended early"))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Failure> {
    timeout(limit, work).await.map_err(|_| Failure::new(format!("nothing arrived for {} s", limit.as_secs())))
}

fn to_failure(error: ModelError) -> Failure {
    Failure::new(error.message)
}
