//! The `fetch` tool, which reads a web page as Markdown, plain text or HTML.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::limits::{Bounds, with_timeout};
use crate::{address, body, charset, html, request};

const MAX_PAGE_BYTES: usize = 5 << 20;
const MAX_SHOWN_BYTES: usize = 50_000;
/// This much of the output limit is kept free for the notes around the text.
const FRAME_BYTES: usize = 760;
/// How many bytes at the start of a page decide whether it is text.
const SNIFF_BYTES: usize = 8192;
const TIMEOUT_SECONDS: Bounds = Bounds { default: 30, max: 120 };

pub(crate) struct Fetch {
    /// The main agent and a browsing sub-agent know this tool by different names.
    pub(crate) name: &'static str,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
    #[schemars(extend("enum" = ["markdown", "text", "html"]))]
    format: Option<String>,
    /// Bytes to skip
    offset: Option<usize>,
    /// Seconds
    timeout: Option<u64>,
}

/// What an HTML page is turned into. Any other text is shown as it is.
#[derive(Clone, Copy)]
enum Format {
    Markdown,
    Text,
    Html,
}

impl Format {
    fn parse(name: &str) -> Result<Self, ToolError> {
        match name.to_lowercase().as_str() {
            "" | "markdown" => Ok(Self::Markdown),
            "text" => Ok(Self::Text),
            "html" => Ok(Self::Html),
            _ => Err("The format must be markdown, text or html.".into()),
        }
    }

    fn accept_header(self) -> &'static str {
        match self {
            Self::Markdown | Self::Text => "text/markdown, text/html;q=0.9, */*;q=0.8",
            Self::Html => "text/html, */*;q=0.8",
        }
    }
}

struct PlannedFetch {
    url: Url,
    format: Format,
    timeout_seconds: u64,
    offset: usize,
}

impl Tool for Fetch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.into(),
            description: "Read a web page, as Markdown unless told otherwise.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "fetch",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { url, format, offset, timeout } = arguments(input)?;
        let format = Format::parse(&format.unwrap_or_default())?;
        Ok(Box::new(PlannedFetch {
            url: address::parse(&url)?,
            format,
            timeout_seconds: TIMEOUT_SECONDS.apply(timeout),
            offset: offset.unwrap_or(0),
        }))
    }
}

#[async_trait]
impl Invocation for PlannedFetch {
    fn access(&self) -> Access {
        Access::Fetch(address::host(&self.url))
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: self.url.to_string(), detail: String::new() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let accept = self.format.accept_header();
        let response = request::send(self.url.clone(), self.timeout_seconds, context, |client, url| {
            client.get(url).header(ACCEPT, accept)
        })
        .await?;

        let mut output = String::new();
        // The model is told of a redirect because the page's links are relative to where it ended.
        if without_fragment(response.url()) != without_fragment(&self.url) {
            output += &format!("(Redirected to {})\n", text::head(response.url().as_str(), 500));
        }
        let content_type = content_type(&response);
        let body = with_timeout(self.timeout_seconds, context, body::read_up_to(response, MAX_PAGE_BYTES)).await?;

        let (decoded, encoding, has_invalid_bytes) = charset::declared(&content_type, &body.bytes).decode(&body.bytes);
        // A body that was cut gets no such warning, because the cut itself may have split a character.
        if has_invalid_bytes && body.is_whole {
            output += &format!("(Bytes that are not valid {} are shown as \u{fffd}.)\n", encoding.name());
        }
        let mut content = decoded.into_owned();
        if text::head(&content, SNIFF_BYTES).contains('\0') {
            return Err(format!("It is not text, but {}. Use download.", text::one_line(&content_type, 100)).into());
        }
        if content_type.contains("html") {
            content = self.convert(content, context).await?;
        }

        let start = content.ceil_char_boundary(self.offset);
        let max_bytes = MAX_SHOWN_BYTES.min(context.max_output_bytes.saturating_sub(FRAME_BYTES));
        let shown = text::head(&content[start..], max_bytes);
        let end = start + shown.len();
        output += shown;
        if end < content.len() {
            output += &format!("\n\n(Cut at byte {end} of {}. Give that offset to read on.)", content.len());
        } else if !body.is_whole {
            output += &format!("\n\n(The page is over {} MiB, and the rest is left out.)", MAX_PAGE_BYTES >> 20);
        } else if shown.is_empty() {
            output += "(There is no text here.)";
        }
        Ok(ToolOutput::new(output, Value::Null))
    }
}

impl PlannedFetch {
    /// Converts an HTML page to the wanted format. A large page takes a while, so this uses the blocking pool.
    async fn convert(&self, page: String, context: &ToolContext) -> Result<String, ToolError> {
        let converting = match self.format {
            Format::Markdown => tokio::task::spawn_blocking(move || html::to_markdown(&page)),
            Format::Text => tokio::task::spawn_blocking(move || html::to_text(&page)),
            Format::Html => return Ok(page),
        };
        let finished = async {
            let converted = converting.await.map_err(|error| error.to_string())?;
            converted.map_err(ToolError)
        };
        with_timeout(self.timeout_seconds, context, finished).await
    }
}

fn without_fragment(url: &Url) -> &str {
    url.as_str().split('#').next().unwrap_or_default()
}

fn content_type(response: &Response) -> String {
    let header = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    header.unwrap_or_default().to_lowercase()
}
