//! `crush session list`, `show` and `last` print sessions.

use crush_config::Config;
use crush_domain::extension::skill;
use crush_domain::failure::Failure;
use crush_domain::text::printable;
use crush_ports::store::StoredSession;
use crush_report::{display_id, session_json, time};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::project::StoredProject;
use crate::args::JsonFlag;
use crate::output::{self, Status};

/// The width of the id and the date in a line of the list.
const COLUMNS_BEFORE_TITLE: usize = 34;
const MIN_TITLE_COLUMNS: usize = 10;
const MAX_TRANSCRIPT_COLUMNS: usize = 120;

pub(super) async fn list(project: &StoredProject, format: JsonFlag) -> Result<Status, Failure> {
    let sessions = project.store.list().await?;
    if format.json {
        return output::json(&sessions.iter().map(session_json::summary).collect()).await;
    }
    let title_columns = output::columns().saturating_sub(COLUMNS_BEFORE_TITLE).max(MIN_TITLE_COLUMNS);
    let mut lines = Vec::new();
    for session in &sessions {
        let title = truncate(printable(&session.title).replace(['\n', '\t'], " "), title_columns);
        lines.push(format!("{} {} {title}", session.id.short(), time::rfc_3339(session.created_at)));
    }
    output::page(&output::lines(lines)).await
}

/// Cuts `text` to fit in `columns`, and marks the cut with an ellipsis.
fn truncate(text: String, columns: usize) -> String {
    if text.width() <= columns {
        return text;
    }
    let mut kept = String::new();
    let mut width = 0;
    for grapheme in text.graphemes(true) {
        width += grapheme.width();
        if width >= columns {
            break;
        }
        kept += grapheme;
    }
    kept + "…"
}

/// Prints the session that `id` names, or the latest.
pub(super) async fn transcript(
    project: &StoredProject,
    config: &Config,
    id: Option<&str>,
    format: JsonFlag,
) -> Result<Status, Failure> {
    let stored = project.load(id).await?;
    if format.json {
        return output::json(&session_json::transcript(&stored)).await;
    }
    let options = output::appearance(&config.settings().env);
    let width = output::columns().min(MAX_TRANSCRIPT_COLUMNS) as u16;
    let messages = crush_tui::transcript_text(&stored.messages, width, &options);
    output::page(&format!("{}\n{}\n", header(&stored), messages.trim_end())).await
}

fn header(stored: &StoredSession) -> String {
    let session = &stored.session;
    let mut lines = vec![
        format!("ID:    {}", display_id(&session.id)),
        format!("UUID:  {}", session.id),
        format!("Title: {}", session.title),
        format!("Date:  {}", time::local(session.created_at, "%a %b %-d %H:%M:%S %Y %z")),
    ];
    let skills: Vec<_> = skill::loaded(&stored.messages)
        .iter()
        .map(|skill| format!("{} ({})", skill.name, time::local(skill.at, "%H:%M:%S %z")))
        .collect();
    if !skills.is_empty() {
        lines.push(format!("Skills: {}", skills.join(", ")));
    }
    output::lines(lines)
}
