//! Asks the small model for a session's title, beside the turn and never in its way.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::{ModelRef, Selection};
use crush_domain::prompt_files::PromptName;
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_domain::session::title;
use crush_domain::text;
use crush_ports::store::Change;

use super::side_request::{SideRequests, TextRequest};
use super::state::TurnState;
use crate::models::ModelResolver;
use crate::tasks::Tasks;

#[derive(Clone)]
pub(super) struct TitleWriter {
    state: Arc<TurnState>,
    models: Arc<ModelResolver>,
    requests: SideRequests,
    tasks: Tasks,
}

impl TitleWriter {
    pub(super) fn new(state: Arc<TurnState>, models: Arc<ModelResolver>, requests: SideRequests, tasks: Tasks) -> Self {
        Self { state, models, requests, tasks }
    }

    /// Starts the request if the session needs a title. Call this once the first reply is under way, so that a server
    /// which handles one request at a time answers the user first.
    pub(super) fn start_if_needed(&self, large: &ModelRef) {
        let needs_title = std::mem::take(&mut self.state.session().state().needs_title);
        if !needs_title {
            return;
        }
        let this = self.clone();
        let small = self.models.small(self.state.client().small_model(), large);
        self.tasks.spawn(async move {
            if let Err(failure) = this.write_title(small).await {
                tracing::warn!(error = %failure.message, "could not get a title");
            }
        });
    }

    async fn write_title(&self, small: Selection) -> Result<(), Failure> {
        let Some(first_prompt) = self.state.session().state().history.messages().first().cloned() else {
            return Ok(());
        };
        let text = text::head(first_prompt.text().trim(), title::PROMPT_BYTES);
        if text.is_empty() {
            return Ok(());
        }
        // The request outlasts the turn, and ends only with the workspace.
        let cancel = self.tasks.cancellation_token();
        let Some(model) = cancel.run_until_cancelled(self.models.resolve_model(small)).await.transpose()? else {
            return Ok(());
        };
        let params = title::params(&model.model, model.params.clone());
        let record = RequestRecord::new(self.state.session().now(), model.name.clone(), Purpose::Title);
        let settings = self.state.settings();
        let instructions = settings.prompt_overrides.file(PromptName::Title).unwrap_or(title::INSTRUCTIONS);
        let request = TextRequest { model: &model, params, instructions, text, record };
        let answer = self.requests.complete_text(request, &cancel).await?;
        let Some(title) = answer.and_then(|answer| title::from_reply(&answer.text)) else { return Ok(()) };

        let session = self.state.session().lock().await;
        let user_has_renamed = session.state().history.session().title != title::provisional(first_prompt.text());
        if user_has_renamed {
            return Ok(());
        }
        session.commit(vec![Change::Title(title)]).await
    }
}
