//! Tools that fetch and search the web.
//!
//! Every host that a call comes to is judged before it is reached. This crate never gives the verdict.

mod address;
mod body;
mod charset;
mod download;
mod fetch;
mod html;
mod request;
mod search;
mod sourcegraph;

use std::sync::Arc;
use std::time::Duration;

use crush_ports::tool::{Tool, ToolContext, ToolError, ToolSpec};
use serde_json::{Value, json};

/// `download`, `fetch` and `sourcegraph`, and a browsing sub-agent's `web_fetch` and `web_search`.
pub fn tools() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(download::Download),
        Arc::new(fetch::Fetch { name: "fetch" }),
        Arc::new(fetch::Fetch { name: "web_fetch" }),
        Arc::new(search::WebSearch::default()),
        Arc::new(sourcegraph::Sourcegraph),
    ]
}

fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.into(), description: description.into(), parameters, action: "fetch", read_only: true }
}

/// A count that a model may leave out or set to 0.
fn bounded(asked: Option<u64>, default: u64, most: u64) -> u64 {
    asked.filter(|&asked| asked > 0).unwrap_or(default).min(most)
}

/// Ends `work` at a cancel or after `seconds`.
async fn with_timeout<T>(
    seconds: u64,
    context: &ToolContext,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let done = context.cancel.run_until_cancelled(tokio::time::timeout(Duration::from_secs(seconds), work)).await;
    done.ok_or("Cancelled by the user.")?.map_err(|_| format!("Timed out after {seconds} s."))?
}
