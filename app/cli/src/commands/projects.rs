//! `crush projects` lists the folders in which Crush has been used.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_store::KnownProject;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::args::{GlobalArgs, ProjectsArgs};
use crate::output::{self, Status};
use crate::wiring;

const COLUMN_GAP: usize = 2;

pub(crate) async fn main(global: &GlobalArgs, args: ProjectsArgs) -> Result<Status, Failure> {
    let config = wiring::config::load_trusted(global).await?;
    let projects = crush_store::known_projects(&config.dirs().data)?;
    if args.json {
        let entries: Value = projects.iter().map(to_json).collect();
        return output::json(&json!({"projects": entries})).await;
    }
    if projects.is_empty() {
        output::print("No projects tracked yet.")?;
    } else if output::is_terminal() {
        output::print(&aligned_table(&projects))?;
    } else {
        output::print(&tab_separated(&projects))?;
    }
    Ok(Status::Done)
}

fn to_json(project: &KnownProject) -> Value {
    json!({
        "path": project.path.to_string_lossy(),
        "data_dir": project.data_dir.to_string_lossy(),
        "last_accessed": project.last_accessed.map(|time| time.to_string()),
    })
}

/// The form for a script, with times in UTC.
fn tab_separated(projects: &[KnownProject]) -> String {
    let lines: Vec<_> = projects.iter().map(|project| cells(project, |time| format!("{time:.0}")).join("\t")).collect();
    lines.join("\n")
}

/// The form for a person, with headings and local times.
fn aligned_table(projects: &[KnownProject]) -> String {
    let zone = TimeZone::system();
    let mut rows = vec![["Path", "Data Dir", "Last Accessed"].map(String::from)];
    for project in projects {
        rows.push(cells(project, |time| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()));
    }
    let path_width = rows.iter().map(|[path, _, _]| path.width()).max().unwrap_or(0);
    let data_dir_width = rows.iter().map(|[_, data_dir, _]| data_dir.width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for [path, data_dir, time] in &rows {
        lines.push(padded(path, path_width) + &padded(data_dir, data_dir_width) + time);
    }
    lines.join("\n")
}

fn cells(project: &KnownProject, format_time: impl Fn(jiff::Timestamp) -> String) -> [String; 3] {
    let time = project.last_accessed.map(format_time).unwrap_or_default();
    [path_cell(&project.path), path_cell(&project.data_dir), time]
}

/// Replaces the characters that would start a new column or row with visible marks.
fn path_cell(path: &Path) -> String {
    path.to_string_lossy().replace('\t', "␉").replace('\n', "␊")
}

fn padded(cell: &str, width: usize) -> String {
    format!("{cell}{}", " ".repeat(width - cell.width() + COLUMN_GAP))
}
