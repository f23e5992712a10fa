//! `sourcegraph`: a search of public code.

use std::fmt::Write;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{address, bounded, request};

const DEFAULT_URL: &str = "https://sourcegraph.com";
const QUERY: &str = "query($query: String!) { search(query: $query, version: V3, patternType: keyword) { results { \
    matchCount results { ... on FileMatch { repository { name } file { path content } lineMatches { lineNumber } } } } } }";
const MAX_BYTES: usize = 32 << 20;
const MATCHES_A_FILE: usize = 3;

pub(crate) struct Sourcegraph;

#[derive(Deserialize)]
struct Arguments {
    query: String,
    count: Option<u64>,
    context_window: Option<u64>,
    timeout: Option<u64>,
}

struct Planned(Url, Arguments);

impl Tool for Sourcegraph {
    fn spec(&self) -> ToolSpec {
        let number = |description: &str| json!({"type": "integer", "description": description});
        let properties = json!({
            "query": {"type": "string", "description": "Keywords, with filters such as repo:, file: and lang:"},
            "count": number("Files to show"),
            "context_window": number("Lines around a match"),
            "timeout": number("Seconds"),
        });
        crate::spec("sourcegraph", "Search the code of public repositories.", properties, &["query"])
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let env = context.settings.own_env();
        let base = env.get("SRC_ENDPOINT").unwrap_or(DEFAULT_URL).trim_end_matches('/');
        Ok(Box::new(Planned(address::parse(&format!("{base}/.api/graphql"))?, arguments(input)?)))
    }
}

#[async_trait]
impl Invocation for Planned {
    fn access(&self) -> Access {
        Access::Fetch(address::host(&self.0))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: self.0.to_string(), detail: self.1.query.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self(url, Arguments { mut query, count, context_window, timeout }) = *self;
        let (count, around, seconds) =
            (bounded(count, 10, 20), context_window.unwrap_or(10).min(50), bounded(timeout, 30, 120));
        if !query.contains("count:") {
            let _ = write!(query, " count:{}", count as usize * MATCHES_A_FILE);
        }
        let body = json!({"query": QUERY, "variables": {"query": query}});
        let response = request::send(url, seconds, context, |client, url| client.post(url).json(&body)).await?;
        let answer = serde_json::from_slice::<Value>(&request::body(response, MAX_BYTES, seconds, context).await?.0);
        let answer = answer.map_err(|_| "The answer is too large, or is not JSON. Narrow the query.")?;
        if let Some(message) = answer["errors"][0]["message"].as_str() {
            return Err(format!("The search failed: {}", text::one_line(message, 500)).into());
        }
        let found = &answer["data"]["search"]["results"];
        let mut report = format!("Matches: {}\n", found["matchCount"].as_u64().unwrap_or(0));
        let files = found["results"].as_array().into_iter().flatten().filter(|it| it["file"].is_object());
        files.take(count as usize).for_each(|file| describe(file, around as usize, &mut report));
        Ok(ToolOutput::new(report.trim_end(), Value::Null))
    }
}

fn describe(found: &Value, around: usize, report: &mut String) {
    let [repository, path, content] = ["/repository/name", "/file/path", "/file/content"]
        .map(|at| found.pointer(at).and_then(Value::as_str).unwrap_or_default());
    let matches = found["lineMatches"].as_array().into_iter().flatten().take(MATCHES_A_FILE);
    let matches: Vec<_> = matches.filter_map(|it| Some(it["lineNumber"].as_u64()? as usize)).collect();
    let _ = writeln!(report, "\n## {repository}/{path}");
    for (at, line) in content.lines().enumerate().filter(|(at, _)| matches.iter().any(|it| it.abs_diff(*at) <= around))
    {
        let _ = writeln!(report, "{}|{}", at + 1, text::head(line, 300));
    }
}
