//! The lists of changed files, language servers, MCP servers and skills, either one under another or side by side.

use crush_ports::protocol::{ServerState, ServerView, WorkspaceView};
use ratatui::text::{Line, Span};

use crate::state::changes::ChangedFile;
use crate::theme::styles;
use crate::widgets::diff::count_spans;
use crate::widgets::text::{display_width, pluralize, shorten, shorten_start};

const MIN_COLUMN_WIDTH: usize = 20;
const MAX_COLUMN_WIDTH: usize = 30;
const COLUMN_GAP: usize = 2;
/// A path is cut to this width first, which also cleans it, and then loses its start to fit its row.
pub(super) const MAX_PATH_WIDTH: usize = 4096;

type Lines = Vec<Line<'static>>;

/// What there is to list.
pub(super) struct StatusLists<'a> {
    workspace: &'a WorkspaceView,
    /// Without a session this list is left out, rather than shown empty.
    changed_files: Option<&'a [ChangedFile]>,
}

impl<'a> StatusLists<'a> {
    pub(super) fn new(workspace: &'a WorkspaceView, changed_files: Option<&'a [ChangedFile]>) -> Self {
        Self { workspace, changed_files }
    }

    /// Returns each list under its heading, in at most `max_rows` rows besides the heading.
    pub(super) fn each(&self, width: usize, max_rows: usize) -> Vec<Lines> {
        let mut lists = Vec::new();
        if let Some(files) = self.changed_files {
            lists.push(list("Changed files", files.iter().map(|file| file_row(file, width)), width, max_rows));
        }
        for (heading, servers) in [("LSP", &self.workspace.language_servers), ("MCP", &self.workspace.mcp_servers)] {
            lists.push(list(heading, servers.iter().map(|server| server_row(server, width)), width, max_rows));
        }
        let skills = self.workspace.skills.iter().map(|name| skill_row(name, width));
        lists.push(list("Skills", skills, width, max_rows));
        lists
    }

    /// Returns the lists side by side. Those that do not fit across go into further bands below.
    pub(super) fn columns(&self, width: usize, height: usize) -> Lines {
        let list_count = self.each(0, 0).len();
        let max_across = ((width + COLUMN_GAP) / (MIN_COLUMN_WIDTH + COLUMN_GAP)).max(1);
        let band_count = list_count.div_ceil(max_across);
        let across = list_count.div_ceil(band_count);
        let column_width = ((width + COLUMN_GAP) / across).saturating_sub(COLUMN_GAP).min(MAX_COLUMN_WIDTH);
        // Each band spends one row on its headings, and one on the gap to the next band.
        let max_rows = ((height + 1) / band_count).saturating_sub(2);

        let mut lines = Vec::new();
        for band in self.each(column_width, max_rows).chunks(across) {
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            let band_height = band.iter().map(Vec::len).max().unwrap_or(0);
            lines.extend((0..band_height).map(|row| band_row(band, row, column_width)));
        }
        lines
    }
}

/// Joins the same row of several lists into one line.
fn band_row(band: &[Lines], row: usize, column_width: usize) -> Line<'static> {
    let mut line = Line::default();
    for list in band {
        let cell = list.get(row).cloned().unwrap_or_default();
        let padding = (column_width + COLUMN_GAP).saturating_sub(cell.width());
        line.extend(cell.spans);
        line.push_span(Span::raw(" ".repeat(padding)));
    }
    line
}

fn list(heading: &str, rows: impl ExactSizeIterator<Item = Line<'static>>, width: usize, max_rows: usize) -> Lines {
    let rule = Span::styled("─".repeat(width.saturating_sub(display_width(heading) + 1)), styles::SUBTLE);
    let mut lines = vec![Line::from(vec![Span::styled(format!("{heading} "), styles::MUTED.bold()), rule])];
    let count = rows.len();
    // A list that is too long gives its last row to the number of those left out.
    let shown = if count > max_rows { max_rows.saturating_sub(1) } else { count };
    lines.extend(rows.take(shown));
    if count == 0 {
        lines.push(Span::styled("None", styles::MUTED).into());
    } else if shown < count {
        lines.push(Span::styled(format!("… {} more", count - shown), styles::MUTED).into());
    }
    lines
}

fn file_row(file: &ChangedFile, width: usize) -> Line<'static> {
    let counts = count_spans(file.additions, file.removals);
    let room = width.saturating_sub(counts.iter().map(Span::width).sum());
    let path = shorten_start(&shorten(&file.file_path, MAX_PATH_WIDTH), room);
    let mut line = Line::from(Span::raw(format!("{path}{}", " ".repeat(room - display_width(&path)))));
    line.extend(counts);
    line
}

fn skill_row(name: &str, width: usize) -> Line<'static> {
    marked_row(Span::styled("● ", styles::GOOD), name, &Span::default(), width)
}

fn server_row(server: &ServerView, width: usize) -> Line<'static> {
    let (mark, note) = match server.state {
        ServerState::Disabled | ServerState::Idle => (Span::styled("○ ", styles::MUTED), String::new()),
        ServerState::Starting => (Span::styled("◐ ", styles::ACCENT), "starting".to_owned()),
        ServerState::NeedsSignIn => (Span::styled("! ", styles::WARNING), "sign in".to_owned()),
        ServerState::Failed(_) => (Span::styled("✗ ", styles::BAD), "failed".to_owned()),
        ServerState::Ready => (Span::styled("● ", styles::GOOD), server_counts(server)),
    };
    let note_style = if server.errors > 0 { styles::BAD } else { styles::MUTED };
    marked_row(mark, &server.name, &Span::styled(note, note_style), width)
}

/// Returns text such as `12 tools, 1 error`, without the counts that are zero.
fn server_counts(server: &ServerView) -> String {
    let mut parts = Vec::new();
    for (count, noun) in [(server.tools, "tool"), (server.errors, "error"), (server.warnings, "warning")] {
        if count > 0 {
            parts.push(pluralize(count, noun));
        }
    }
    parts.join(", ")
}

/// Returns a row with a mark, a name, and as much of a note as then fits. A muted mark mutes the name too.
fn marked_row(mark: Span<'static>, name: &str, note: &Span, width: usize) -> Line<'static> {
    let name = shorten(name, width.saturating_sub(2));
    let note_text = shorten(&note.content, width.saturating_sub(display_width(&name) + 3));
    let name_style = if mark.style == styles::MUTED { styles::MUTED } else { styles::TEXT };
    let mut line = Line::from(vec![mark, Span::styled(name, name_style)]);
    if !note_text.is_empty() {
        line.push_span(Span::styled(format!(" {note_text}"), note.style));
    }
    line
}
