//! `fetch`: a page as text.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{address, bounded, charset, html, request, with_timeout};

const MAX_PAGE_BYTES: usize = 5 << 20;
const MAX_SHOWN_BYTES: usize = 50_000;
/// Kept free for the notes around the text.
const FRAME_BYTES: usize = 760;

pub(crate) struct Fetch {
    pub name: &'static str,
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    format: Option<String>,
    timeout: Option<u64>,
    offset: Option<usize>,
}

type Convert = fn(&str) -> Result<String, String>;

struct Planned {
    url: Url,
    convert: Option<Convert>,
    seconds: u64,
    offset: usize,
}

impl Tool for Fetch {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "url": {"type": "string"},
            "format": {"type": "string", "enum": ["markdown", "text", "html"]},
            "offset": {"type": "integer", "description": "Bytes to skip"},
            "timeout": {"type": "integer", "description": "Seconds"},
        });
        crate::spec(self.name, "Read a web page, as Markdown unless told otherwise.", properties, &["url"])
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { url, format, timeout, offset } = arguments(input)?;
        let convert = match &*format.unwrap_or_default().to_lowercase() {
            "" | "markdown" => Some(html::markdown as _),
            "text" => Some(html::text as _),
            "html" => None,
            _ => return Err("The format must be markdown, text or html.".into()),
        };
        Ok(Box::new(Planned {
            url: address::parse(&url)?,
            convert,
            seconds: bounded(timeout, 30, 120),
            offset: offset.unwrap_or(0),
        }))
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
        let Self { url, convert, seconds, offset } = *self;
        let wanted =
            if convert.is_some() { "text/markdown, text/html;q=0.9, */*;q=0.8" } else { "text/html, */*;q=0.8" };
        let response =
            request::send(url.clone(), seconds, context, |client, url| client.get(url).header(ACCEPT, wanted)).await?;
        // Its links are relative to that.
        let moved = Some(response.url()).filter(|at| at[..].split('#').next() != url[..].split('#').next());
        let moved = moved.map(|at| format!("(Redirected to {})\n", text::head(at.as_str(), 500))).unwrap_or_default();
        let kind =
            response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default().to_lowercase();
        let (bytes, is_whole) = request::body(response, MAX_PAGE_BYTES, seconds, context).await?;

        let (decoded, encoding, has_bad_bytes) = charset::declared(&kind, &bytes).decode(&bytes);
        let mut content = decoded.into_owned();
        let mut warning = String::new();
        // The cut at the size limit may split a character.
        if has_bad_bytes && is_whole {
            warning = format!("(Bytes that are not valid {} are shown as \u{fffd}.)\n", encoding.name());
        }
        if text::head(&content, 8192).contains('\0') {
            return Err(format!("It is not text, but {}. Use download.", text::one_line(&kind, 100)).into());
        }
        if let Some(convert) = convert.filter(|_| kind.contains("html")) {
            let converting = tokio::task::spawn_blocking(move || convert(&content));
            content =
                with_timeout(seconds, context, async { Ok(converting.await.map_err(|error| error.to_string())??) })
                    .await?;
        }

        let start = content.ceil_char_boundary(offset);
        let shown =
            text::head(&content[start..], MAX_SHOWN_BYTES.min(context.max_output_bytes.saturating_sub(FRAME_BYTES)));
        let note = match start + shown.len() {
            end if end < content.len() => {
                format!("\n\n(Cut at byte {end} of {}. Give that offset to read on.)", content.len())
            }
            _ if !is_whole => format!("\n\n(The page is over {} MiB, and the rest is left out.)", MAX_PAGE_BYTES >> 20),
            _ if shown.is_empty() => "(There is no text here.)".into(),
            _ => String::new(),
        };
        Ok(ToolOutput::new(format!("{moved}{warning}{shown}{note}"), Value::Null))
    }
}
