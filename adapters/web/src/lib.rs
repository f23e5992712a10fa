//! Tools that fetch and search the web, and the client of `http` hooks.
//!
//! Every host that a call comes to is judged before it is reached. This crate never gives the verdict.

mod address;
mod body;
mod charset;
mod download;
mod fetch;
mod hooks;
mod html;
mod limits;
mod request;
mod search;
mod sourcegraph;

use std::sync::Arc;

use crush_ports::tool::Tool;

pub use self::hooks::HttpHooks;

/// Returns all of the web tools. `web_fetch` is for a browsing sub-agent.
pub fn tools() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(download::Download),
        Arc::new(fetch::Fetch { name: "fetch" }),
        Arc::new(fetch::Fetch { name: "web_fetch" }),
        Arc::new(search::WebSearch::default()),
        Arc::new(sourcegraph::Sourcegraph),
    ]
}
