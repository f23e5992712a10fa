//! `crush session export` writes a session as Markdown, JSON or HTML, to stdout or a file.

use std::path::Path;

use clap::ValueEnum;
use crush_domain::failure::Failure;
use crush_files::Visibility;
use crush_report::{export, session_json};

use super::project::StoredProject;
use crate::args::{ExportArgs, ExportFormat};
use crate::output::{self, Status};

pub(super) async fn main(project: &StoredProject, args: ExportArgs) -> Result<Status, Failure> {
    let stored = project.load(args.id.as_deref()).await?;
    let format = args.format.or_else(|| format_of_file(args.output.as_deref()?));
    let document = match format.unwrap_or(ExportFormat::Md) {
        ExportFormat::Md => export::to_markdown(&stored),
        ExportFormat::Json => output::json_line(&session_json::full_transcript(&stored)),
        ExportFormat::Html => export::to_html(&stored),
    };
    let Some(file) = args.output else { return output::verbatim(document.as_bytes()).await };
    // Only the kind of the error is shown, since its text may name a temporary file.
    crush_files::replace(&file, document.as_bytes(), Visibility::Normal)
        .map_err(|error| Failure::new(format!("cannot write {}: {}", file.display(), error.kind())))?;
    Ok(Status::Done)
}

/// The format that the file's extension names, if it names one.
fn format_of_file(file: &Path) -> Option<ExportFormat> {
    let ignore_case = true;
    ExportFormat::from_str(file.extension()?.to_str()?, ignore_case).ok()
}
