//! The `download` tool, which saves a URL to a file. The file is replaced only once all of the body has arrived.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_net::Url;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::body::Body;
use crate::limits::{Bounds, with_timeout};
use crate::{address, request};

const MAX_BYTES: u64 = 1 << 30;
const TIMEOUT_SECONDS: Bounds = Bounds { default: 300, max: 600 };
const GZIP_EXTENSIONS: [&str; 3] = ["gz", "svgz", "tgz"];

pub(crate) struct Download;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
    file_path: PathBuf,
    /// Seconds
    timeout: Option<u64>,
}

struct PlannedDownload {
    url: Url,
    target: ResolvedPath,
    timeout_seconds: u64,
}

impl Tool for Download {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "download".into(),
            description: "Save a URL to a file, replacing any that is there.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "download",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { url, file_path, timeout } = arguments(input)?;
        let named =
            context.settings.locate(&file_path).ok_or("HOME is not set, so ~ means nothing. Give a full path.")?;
        let real = crush_files::resolve(&named).map_err(|error| format!("Cannot follow the file_path: {error}."))?;
        if real.metadata().is_ok_and(|metadata| !metadata.is_file()) || file_path.to_string_lossy().ends_with('/') {
            return Err("The file_path must name a file.".into());
        }
        Ok(Box::new(PlannedDownload {
            url: address::parse(&url)?,
            target: ResolvedPath { named, real },
            timeout_seconds: TIMEOUT_SECONDS.apply(timeout),
        }))
    }
}

#[async_trait]
impl Invocation for PlannedDownload {
    fn access(&self) -> Access {
        Access::All(vec![Access::Fetch(address::host(&self.url)), Access::Write(self.target.clone())])
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let verb = if self.target.real.exists() { "It replaces" } else { "It is saved as" };
        Ok(Preview::Request { subject: self.url.to_string(), detail: format!("{verb} {}", self.target.real.display()) })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { url, target, timeout_seconds } = *self;
        let path = &target.real;
        let response = request::send(url, timeout_seconds, context, |client, url| client.get(url)).await?;
        if response.content_length().is_some_and(|length| length > MAX_BYTES) {
            return Err(too_large());
        }
        if !crush_files::resolve(&target.named).is_ok_and(|real| real == *path) {
            return Err("The file_path now leads elsewhere than when the call was checked. Call again.".into());
        }

        let failed = |error| write_error(path, &error);
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(failed)?;
        let mut draft = crush_files::draft_in(folder, crush_files::Visibility::Normal).map_err(failed)?;
        if let Ok(replaced) = path.metadata() {
            draft.as_file().set_permissions(replaced.permissions()).map_err(failed)?;
        }
        // Some servers label a `.gz` file's own format as the compression, and the user wants that file as it is.
        let body = if is_gzip_file(path) { Body::raw(response) } else { Body::decoded(response)? };
        let size = with_timeout(timeout_seconds, context, copy_body(body, &mut draft, path)).await?;
        draft.persist(path).map_err(|failure| failed(failure.error))?;

        let name = path.strip_prefix(&context.settings.cwd).unwrap_or(path);
        Ok(ToolOutput::new(format!("Saved {size} bytes as {}.", name.display()), Value::Null))
    }
}

/// Writes the body to `file` and returns its size. `path` is only for error messages.
async fn copy_body(mut body: Body, file: &mut impl Write, path: &Path) -> Result<u64, ToolError> {
    let mut size = 0;
    while let Some(chunk) = body.next_chunk().await? {
        size += chunk.len() as u64;
        if size > MAX_BYTES {
            return Err(too_large());
        }
        file.write_all(&chunk).map_err(|error| write_error(path, &error))?;
    }
    Ok(size)
}

fn is_gzip_file(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    GZIP_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn too_large() -> ToolError {
    format!("It is over {} GiB. Use a shell command.", MAX_BYTES >> 30).into()
}

fn write_error(path: &Path, error: &io::Error) -> ToolError {
    format!("Cannot write {}: {error}.", path.display()).into()
}
