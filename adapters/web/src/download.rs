//! `download`: a URL into a file, all or nothing.

use std::io::{self, Write};
use std::path::PathBuf;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::body::Body;
use crate::{address, bounded, request, with_timeout};

const MAX_BYTES: u64 = 1 << 30;
const GZIP_ENDINGS: [&str; 3] = ["gz", "svgz", "tgz"];

pub(crate) struct Download;

#[derive(Deserialize)]
struct Arguments {
    url: String,
    file_path: PathBuf,
    timeout: Option<u64>,
}

struct Planned {
    url: Url,
    place: ResolvedPath,
    seconds: u64,
}

impl Tool for Download {
    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let properties =
            json!({"url": text, "file_path": text, "timeout": {"type": "integer", "description": "Seconds"}});
        let spec = crate::spec(
            "download",
            "Save a URL to a file, replacing any that is there.",
            properties,
            &["url", "file_path"],
        );
        ToolSpec { action: "download", read_only: false, ..spec }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { url, file_path, timeout } = arguments(input)?;
        let named =
            context.settings.locate(&file_path).ok_or("HOME is not set, so ~ means nothing. Give a full path.")?;
        let real = crush_files::resolve(&named).map_err(|error| format!("Cannot follow the file_path: {error}."))?;
        if real.metadata().is_ok_and(|it| !it.is_file()) || file_path.to_string_lossy().ends_with('/') {
            return Err("The file_path must name a file.".into());
        }
        Ok(Box::new(Planned {
            url: address::parse(&url)?,
            place: ResolvedPath { named, real },
            seconds: bounded(timeout, 300, 600),
        }))
    }
}

#[async_trait]
impl Invocation for Planned {
    fn access(&self) -> Access {
        Access::All(vec![Access::Fetch(address::host(&self.url)), Access::Write(self.place.clone())])
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let verb = if self.place.real.exists() { "It replaces" } else { "It is saved as" };
        Ok(Preview::Request { subject: self.url.to_string(), detail: format!("{verb} {}", self.place.real.display()) })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { url, place: ResolvedPath { named, real: path }, seconds } = *self;
        let response = request::send(url, seconds, context, |client, url| client.get(url)).await?;
        let too_large = || format!("It is over {} GiB. Use a shell command.", MAX_BYTES >> 30);
        if response.content_length().is_some_and(|length| length > MAX_BYTES) {
            return Err(too_large().into());
        }
        if crush_files::resolve(&named).ok().as_ref() != Some(&path) {
            return Err("The file_path now leads elsewhere than when the call was checked. Call again.".into());
        }
        let unwritable = |error: io::Error| ToolError(format!("Cannot write {}: {error}.", path.display()));
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).map_err(unwritable)?;
        let mut file = crush_files::draft_in(folder, crush_files::Visibility::Usual).map_err(unwritable)?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions()).map_err(unwritable)?;
        }
        // Some servers label a `.gz` file itself as the compression, and the user wants that file as it is.
        let is_archive = path.extension().is_some_and(|end| GZIP_ENDINGS.iter().any(|it| end.eq_ignore_ascii_case(it)));
        let mut body = if is_archive { Body::raw(response) } else { Body::decoded(response)? };
        let save = async {
            let mut size = 0;
            while let Some(chunk) = body.chunk().await? {
                size += chunk.len() as u64;
                if size > MAX_BYTES {
                    return Err(too_large().into());
                }
                file.write_all(&chunk).map_err(unwritable)?;
            }
            Ok(size)
        };
        let size = with_timeout(seconds, context, save).await?;
        file.persist(&path).map_err(|failed| unwritable(failed.error))?;
        let shown = path.strip_prefix(&context.settings.cwd).unwrap_or(&path);
        Ok(ToolOutput::new(format!("Saved {size} bytes as {}.", shown.display()), Value::Null))
    }
}
