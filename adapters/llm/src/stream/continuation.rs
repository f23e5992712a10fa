//! Asks for the next segment of a reply that is too long for one response, as Gemini's can be.

use std::time::Duration;

use bytes::Bytes;
use crush_domain::model::retry::LONGEST_WAIT;
use reqwest::Response;

use crate::error::{ErrorContext, ProviderError};
use crate::transport::Post;

/// The pauses before a segment is asked for again, if the provider names none.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// The request that a reply answers, kept to be sent again.
pub(crate) struct Continuation {
    post: Post,
    first_body: Bytes,
}

impl Continuation {
    pub(crate) fn new(post: Post) -> Self {
        Self { first_body: post.body.clone(), post }
    }

    /// Sends the first request again, with the token that the last segment ended with as one more field.
    pub(super) async fn send(&mut self, token: &str, context: &mut ErrorContext) -> Result<Response, ProviderError> {
        let fields = self.first_body.strip_suffix(b"}").unwrap_or(&self.first_body);
        let last_field = format!(r#","continuationToken":{}}}"#, serde_json::Value::from(token));
        self.post.body = [fields, last_field.as_bytes()].concat().into();
        // If this fails, the caller can only start the whole answer again, and pay for its first segments twice.
        for pause in RETRY_PAUSES {
            match self.post.send(context).await {
                Err(error) if matches!(error.status, Some(429 | 500..)) => {
                    tokio::time::sleep(error.retry_after.unwrap_or(pause).min(LONGEST_WAIT)).await;
                }
                outcome => return outcome,
            }
        }
        self.post.send(context).await
    }
}
