//! The `web_search` tool, which reads the results from DuckDuckGo's plain HTML page.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use htmd::node::Node;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::limits::{Bounds, with_timeout};
use crate::{address, body, html, request};

const DEFAULT_URL: &str = "https://lite.duckduckgo.com/lite/";
/// The search engine takes searches that follow each other more quickly than this for a robot's.
const MIN_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT_SECONDS: u64 = 30;
const MAX_QUERY_BYTES: usize = 1000;
const MAX_PAGE_BYTES: usize = 1 << 20;
const RESULT_COUNT: Bounds = Bounds { default: 10, max: 20 };

#[derive(Default)]
pub(crate) struct WebSearch {
    rate_limiter: Arc<RateLimiter>,
}

/// Keeps searches [`MIN_INTERVAL`] apart, even if their calls run in parallel.
#[derive(Default)]
struct RateLimiter {
    last_search: Mutex<Option<Instant>>,
}

impl RateLimiter {
    async fn wait_for_turn(&self) {
        // The lock is held during the sleep, so that other searches queue behind this one.
        let mut last_search = self.last_search.lock().await;
        let remaining = last_search.map_or(Duration::ZERO, |last| MIN_INTERVAL.saturating_sub(last.elapsed()));
        tokio::time::sleep(remaining).await;
        *last_search = Some(Instant::now());
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
    max_results: Option<u64>,
}

struct PlannedSearch {
    url: Url,
    max_results: usize,
    rate_limiter: Arc<RateLimiter>,
}

impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "web_search".into(),
            description: "Search the web. Gives the title, address and an excerpt of each page that is found.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "fetch",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { query, max_results } = arguments(input)?;
        let mut url = address::parse(context.settings.env.get("CRUSH_SEARCH_URL").unwrap_or(DEFAULT_URL))?;
        url.query_pairs_mut().append_pair("q", text::head(&query, MAX_QUERY_BYTES));
        let max_results = RESULT_COUNT.apply(max_results) as usize;
        Ok(Box::new(PlannedSearch { url, max_results, rate_limiter: Arc::clone(&self.rate_limiter) }))
    }
}

#[async_trait]
impl Invocation for PlannedSearch {
    fn access(&self) -> Access {
        Access::Fetch(address::host(&self.url))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: self.url.to_string(), detail: String::new() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.rate_limiter.wait_for_turn().await;
        let response = request::send(self.url.clone(), TIMEOUT_SECONDS, context, |client, url| client.get(url)).await?;
        // The page with a challenge for robots comes with another status of success.
        if response.status() != reqwest::StatusCode::OK {
            return Err("The search engine wants proof of a person. Fetch a likely page instead.".into());
        }
        let body = with_timeout(TIMEOUT_SECONDS, context, body::read_up_to(response, MAX_PAGE_BYTES)).await?;
        let mut results = html::with_document(&String::from_utf8_lossy(&body.bytes), |root| {
            let mut results = Vec::new();
            collect_results(root, &self.url, &mut results);
            results
        })?;
        if results.is_empty() {
            return Ok(ToolOutput::new("Nothing was found.", Value::Null));
        }
        results.truncate(self.max_results);
        Ok(ToolOutput::new(results.join("\n\n"), Value::Null))
    }
}

/// Collects each result as lines of title, address and snippet. On the page, a snippet follows its result's link.
fn collect_results(node: Node<'_>, page_url: &Url, results: &mut Vec<String>) {
    match node.attr("class").as_deref() {
        Some("result-link") => results.push(format!("{}\n{}", text_of(&node), link_target(&node, page_url))),
        Some("result-snippet") => {
            if let Some(result) = results.last_mut() {
                result.push('\n');
                result.push_str(&text_of(&node));
            }
        }
        _ => {
            for child in node.children().iter() {
                collect_results(child, page_url, results);
            }
        }
    }
}

fn text_of(node: &Node<'_>) -> String {
    text::one_line(&html::to_text(&node.html()).unwrap_or_default(), 500)
}

/// Returns where a result leads. DuckDuckGo links to a redirect of its own, with the real address in `uddg`.
fn link_target(link: &Node<'_>, page_url: &Url) -> String {
    let url = link.attr("href").and_then(|href| page_url.join(&href).ok()).unwrap_or_else(|| page_url.clone());
    match url.query_pairs().find(|(name, _)| name == "uddg") {
        Some((_, target)) => target.into_owned(),
        None => url.to_string(),
    }
}
