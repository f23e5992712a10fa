//! The response of the routes that return a prompt for the client to send.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(crate) struct PromptText {
    pub prompt: String,
}
