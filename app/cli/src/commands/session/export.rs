//! `crush session export` writes a session as Markdown, JSON, HTML or an ATIF trajectory, to stdout or a file.

use std::path::Path;
use std::{fs, io};

use clap::ValueEnum;
use crush_domain::failure::Failure;
use crush_files::Visibility;
use crush_ports::store::{SessionStore, StoredSession};
use crush_report::export::atif::{self, RecordedSession};
use crush_report::{export, session_json};

use super::project::StoredProject;
use crate::args::{ExportArgs, ExportFormat};
use crate::output::{self, Status};

pub(super) async fn main(project: &StoredProject, args: ExportArgs) -> Result<Status, Failure> {
    let stored = project.load(args.id.as_deref()).await?;
    let file = args.output.as_deref();
    let format = args.format.or_else(|| format_of_file(file?));
    let document = match format.unwrap_or(ExportFormat::Md) {
        ExportFormat::Md => export::to_markdown(&stored),
        ExportFormat::Json => output::json_line(&session_json::full_transcript(&stored)),
        ExportFormat::Html => export::to_html(&stored),
        ExportFormat::Atif => return export_trajectory(&*project.store, stored, file).await,
    };
    write_document(&document, file).await
}

/// Writes a trajectory. If it goes to a file, its images go into a folder beside that.
async fn export_trajectory(
    store: &dyn SessionStore,
    stored: StoredSession,
    file: Option<&Path>,
) -> Result<Status, Failure> {
    let mut subagents = Vec::new();
    for id in atif::subagent_ids(&stored) {
        if let Some(subagent) = store.load(&id).await? {
            subagents.push(with_requests(store, subagent).await?);
        }
    }
    let session = with_requests(store, stored).await?;
    let trajectory = atif::trajectory(&session, &subagents, file.and_then(image_folder))?;
    let status = write_document(&output::json_line(&trajectory.document), file).await?;
    let Some(file) = file else { return Ok(status) };
    for (relative_path, content) in &trajectory.images {
        let image = file.with_file_name(relative_path);
        if let Some(folder) = image.parent() {
            fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
        }
        write_file(&image, content)?;
    }
    Ok(status)
}

/// Names the folder for the images of the trajectory in `file`. A device or a pipe, such as `/dev/stdout`, has none.
fn image_folder(file: &Path) -> Option<String> {
    if file.exists() && !file.is_file() {
        return None;
    }
    Some(format!("{}.images", file.file_stem()?.to_string_lossy()))
}

async fn with_requests(store: &dyn SessionStore, stored: StoredSession) -> Result<RecordedSession, Failure> {
    let requests = store.requests(&stored.session.id).await?;
    Ok(RecordedSession { stored, requests })
}

async fn write_document(document: &str, file: Option<&Path>) -> Result<Status, Failure> {
    let Some(file) = file else { return output::verbatim(document.as_bytes()).await };
    write_file(file, document.as_bytes())?;
    Ok(Status::Done)
}

fn write_file(file: &Path, content: &[u8]) -> Result<(), Failure> {
    crush_files::replace(file, content, Visibility::Normal).map_err(|error| cannot_write(file, &error))
}

/// Only the kind of the error is shown, since its text may name a temporary file.
fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot write {}: {}", path.display(), error.kind()))
}

/// The format that the file's extension names, if it names one.
fn format_of_file(file: &Path) -> Option<ExportFormat> {
    let ignore_case = true;
    ExportFormat::from_str(file.extension()?.to_str()?, ignore_case).ok()
}
