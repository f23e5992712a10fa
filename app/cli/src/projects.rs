//! `crush projects`: the folders in which Crush has been used.

use std::io::{self, IsTerminal};
use std::path::Path;

use crush_domain::failure::Failure;
use crush_store::KnownProject;
use jiff::tz::TimeZone;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::args::{Global, Start};
use crate::commands::output;
use crate::status::Status;
use crate::{console, trust, wiring};

#[derive(Debug, clap::Args)]
pub(crate) struct ProjectsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn main(global: &Global, args: ProjectsArgs) -> Result<Status, Failure> {
    let config = wiring::config(global, &Start::default()).await?;
    trust::require(&config)?;
    let projects = crush_store::known_projects(&config.dirs().data)?;
    if args.json {
        output::json(&json!({"projects": projects.iter().map(to_json).collect::<Vec<_>>()})).await?;
    } else if projects.is_empty() {
        console::print("No projects tracked yet.")?;
    } else if io::stdout().is_terminal() {
        console::print(&table(&projects))?;
    } else {
        let lines = projects.iter().map(|project| cells(project, |time| format!("{time:.0}")).join("\t"));
        console::print(&lines.collect::<Vec<_>>().join("\n"))?;
    }
    Ok(Status::Done)
}

fn to_json(project: &KnownProject) -> serde_json::Value {
    json!({
        "path": project.path.to_string_lossy(),
        "data_dir": project.data_dir.to_string_lossy(),
        "last_accessed": project.last_accessed.map(|time| time.to_string()),
    })
}

fn cells(project: &KnownProject, time: impl Fn(jiff::Timestamp) -> String) -> [String; 3] {
    let cell = |path: &Path| path.to_string_lossy().replace('\t', "␉").replace('\n', "␊");
    [cell(&project.path), cell(&project.data_dir), project.last_accessed.map(time).unwrap_or_default()]
}

fn table(projects: &[KnownProject]) -> String {
    let zone = TimeZone::system();
    let local = |time| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string();
    let head = ["Path", "Data Dir", "Last Accessed"].map(String::from);
    let rows: Vec<_> = std::iter::once(head).chain(projects.iter().map(|project| cells(project, local))).collect();
    let widths = [0, 1].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let padded = |cell: &str, width: usize| format!("{cell}{}", " ".repeat(width - cell.width() + 2));
    let line = |[path, data_dir, time]: &[String; 3]| padded(path, widths[0]) + &padded(data_dir, widths[1]) + time;
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
