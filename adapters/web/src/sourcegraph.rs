//! The `sourcegraph` tool, which searches public code through Sourcegraph's GraphQL API.

use std::fmt::Write;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::limits::{Bounds, with_timeout};
use crate::{address, body, request};

const DEFAULT_URL: &str = "https://sourcegraph.com";
const GRAPHQL_QUERY: &str = "query($query: String!) { search(query: $query, version: V3, patternType: keyword) { results { \
    matchCount results { ... on FileMatch { repository { name } file { path content } lineMatches { lineNumber } } } } } }";
const MAX_ANSWER_BYTES: usize = 32 << 20;
const MAX_LINE_BYTES: usize = 300;
const MATCHES_PER_FILE: usize = 3;
const FILE_COUNT: Bounds = Bounds { default: 10, max: 20 };
const TIMEOUT_SECONDS: Bounds = Bounds { default: 30, max: 120 };
const DEFAULT_CONTEXT_LINES: u64 = 10;
const MAX_CONTEXT_LINES: u64 = 50;

pub(crate) struct Sourcegraph;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Keywords, with filters such as repo:, file: and lang:
    query: String,
    /// Files to show
    count: Option<u64>,
    /// Lines around a match
    context_window: Option<u64>,
    /// Seconds
    timeout: Option<u64>,
}

struct PlannedSearch {
    url: Url,
    query: String,
    max_files: usize,
    context_lines: usize,
    timeout_seconds: u64,
}

impl Tool for Sourcegraph {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "sourcegraph".into(),
            description: "Search the code of public repositories.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "fetch",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let env = context.settings.own_env();
        let base = env.get("SRC_ENDPOINT").unwrap_or(DEFAULT_URL).trim_end_matches('/');
        let url = address::parse(&format!("{base}/.api/graphql"))?;
        let Arguments { query, count, context_window, timeout } = arguments(input)?;
        Ok(Box::new(PlannedSearch {
            url,
            query,
            max_files: FILE_COUNT.apply(count) as usize,
            // Here 0 is a real value: it shows only the matching lines.
            context_lines: context_window.unwrap_or(DEFAULT_CONTEXT_LINES).min(MAX_CONTEXT_LINES) as usize,
            timeout_seconds: TIMEOUT_SECONDS.apply(timeout),
        }))
    }
}

#[async_trait]
impl Invocation for PlannedSearch {
    fn access(&self) -> Access {
        Access::Fetch(address::host(&self.url))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: self.url.to_string(), detail: self.query.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { url, mut query, max_files, context_lines, timeout_seconds } = *self;
        // Sourcegraph's `count:` filter counts matches, not files.
        if !query.contains("count:") {
            let _ = write!(query, " count:{}", max_files * MATCHES_PER_FILE);
        }
        let graphql = json!({"query": GRAPHQL_QUERY, "variables": {"query": query}});
        let response =
            request::send(url, timeout_seconds, context, |client, url| client.post(url).json(&graphql)).await?;
        let body = with_timeout(timeout_seconds, context, body::read_up_to(response, MAX_ANSWER_BYTES)).await?;
        let answer: Value = serde_json::from_slice(&body.bytes)
            .map_err(|_| "The answer is too large, or is not JSON. Narrow the query.")?;
        if let Some(message) = answer["errors"][0]["message"].as_str() {
            return Err(format!("The search failed: {}", text::one_line(message, 500)).into());
        }

        let found = &answer["data"]["search"]["results"];
        let mut report = format!("Matches: {}\n", found["matchCount"].as_u64().unwrap_or(0));
        let file_matches = items(&found["results"]).iter().filter(|result| result["file"].is_object());
        for file_match in file_matches.take(max_files) {
            append_file(&mut report, file_match, context_lines);
        }
        Ok(ToolOutput::new(report.trim_end(), Value::Null))
    }
}

/// Appends a heading for the file, and the numbered lines around its first few matches.
fn append_file(report: &mut String, file_match: &Value, context_lines: usize) {
    let repository = file_match["repository"]["name"].as_str().unwrap_or_default();
    let path = file_match["file"]["path"].as_str().unwrap_or_default();
    let content = file_match["file"]["content"].as_str().unwrap_or_default();
    let line_matches = items(&file_match["lineMatches"]).iter().take(MATCHES_PER_FILE);
    let matching_lines: Vec<_> = line_matches.filter_map(|line_match| line_match["lineNumber"].as_u64()).collect();

    let _ = writeln!(report, "\n## {repository}/{path}");
    for (index, line) in content.lines().enumerate() {
        if matching_lines.iter().any(|&matching| index.abs_diff(matching as usize) <= context_lines) {
            let _ = writeln!(report, "{}|{}", index + 1, text::head(line, MAX_LINE_BYTES));
        }
    }
}

/// Returns the items of an array. Any other value has none.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
