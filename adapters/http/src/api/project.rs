//! The routes for initialising a project, which asks the model to write a context file such as `AGENTS.md`.

use crush_ports::protocol::Command;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::ApiResult;
use crate::payload::prompt::PromptText;
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/project/needs-init", "Get whether to offer to initialise the project", get_needs_init);
    table.add("POST ~/project/init", "End those offers", mark_initialized);
    table.add("GET ~/project/init-prompt", "Get the prompt that initialises the project", get_init_prompt);
}

#[derive(Serialize, JsonSchema)]
struct NeedsInit {
    needs_init: bool,
}

async fn get_needs_init(context: RequestContext, _: ()) -> ApiResult<Json<NeedsInit>> {
    let offer = context.engine()?.connection().initialization_offer().await?;
    Ok(Json(NeedsInit { needs_init: offer.is_some() }))
}

async fn mark_initialized(context: RequestContext, _: ()) -> ApiResult<()> {
    Ok(context.engine()?.command(Command::EndInitializationOffers).await?)
}

async fn get_init_prompt(context: RequestContext, _: ()) -> ApiResult<Json<PromptText>> {
    let prompt = context.engine()?.connection().initialization_prompt().await?;
    Ok(Json(PromptText { prompt: prompt.text }))
}
