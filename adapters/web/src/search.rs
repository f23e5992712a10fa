//! `web_search`, through DuckDuckGo's plain page.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use htmd::node::Node;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::{address, bounded, html, request};

const DEFAULT_URL: &str = "https://lite.duckduckgo.com/lite/";
/// Quicker searches are taken for a robot's.
const PAUSE: Duration = Duration::from_secs(1);
const SECONDS: u64 = 30;
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct WebSearch {
    last: Arc<Mutex<Option<Instant>>>,
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
    max_results: Option<u64>,
}

struct Planned {
    url: Url,
    count: usize,
    last: Arc<Mutex<Option<Instant>>>,
}

impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        let properties = json!({"query": {"type": "string"}, "max_results": {"type": "integer"}});
        crate::spec("web_search", "Search the web.", properties, &["query"])
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { query, max_results } = arguments(input)?;
        let mut url = address::parse(context.settings.env.get("CRUSH_SEARCH_URL").unwrap_or(DEFAULT_URL))?;
        url.query_pairs_mut().append_pair("q", text::head(&query, 1000));
        Ok(Box::new(Planned { url, count: bounded(max_results, 10, 20) as usize, last: self.last.clone() }))
    }
}

#[async_trait]
impl Invocation for Planned {
    fn access(&self) -> Access {
        Access::Fetch(address::host(&self.url))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: self.url.to_string(), detail: String::new() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut last = self.last.lock().await;
        tokio::time::sleep(last.map_or(Duration::ZERO, |at| PAUSE.saturating_sub(at.elapsed()))).await;
        *last = Some(Instant::now());
        drop(last);
        let response = request::send(self.url.clone(), SECONDS, context, |client, url| client.get(url)).await?;
        if response.status() != reqwest::StatusCode::OK {
            return Err("The search engine wants proof of a person. Fetch a likely page instead.".into());
        }
        let html = String::from_utf8_lossy(&request::body(response, MAX_BYTES, SECONDS, context).await?.0).into_owned();
        let results = html::with_document(&html, |root| {
            let mut results = Vec::new();
            gather(root, &self.url, &mut results);
            results
        })?;
        let shown = results[..self.count.min(results.len())].join("\n\n");
        Ok(ToolOutput::new(if shown.is_empty() { "Nothing was found.".into() } else { shown }, Value::Null))
    }
}

fn gather(node: Node<'_>, base: &Url, results: &mut Vec<String>) {
    let words = || text::one_line(&html::text(&node.html()).unwrap_or_default(), 500);
    match node.attr("class").as_deref() {
        Some("result-link") => {
            let link = node.attr("href").and_then(|href| base.join(&href).ok()).unwrap_or_else(|| base.clone());
            let target = link.query_pairs().find(|(name, _)| name == "uddg").map(|(_, target)| target.into_owned());
            results.push(format!("{}\n{}", words(), target.unwrap_or_else(|| link.to_string())));
        }
        Some("result-snippet") => {
            results.last_mut().into_iter().for_each(|result| *result += &format!("\n{}", words()))
        }
        _ => node.children().iter().for_each(|child| gather(child, base, results)),
    }
}
