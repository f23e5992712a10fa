//! Asks for the next segment of a reply that is too long for one response, as Gemini's can be.

use bytes::Bytes;
use reqwest::Response;

use crate::error::{ErrorContext, ProviderError};
use crate::transport::Post;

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
        self.post.send(context).await
    }
}
