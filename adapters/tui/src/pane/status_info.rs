//! What the landing screen, the sidebar and the details all tell, as rows of any width.

use crush_ports::protocol::{ModelView, ServerState, ServerView, WorkspaceView};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::changes;
use crate::app::Chat;
use crate::theme::styles;
use crate::widgets::text::{BaseDirs, display_width, format_tokens, pluralize, shorten, shorten_start};

const NEARLY_FULL_PERCENT: u64 = 80;
const COLUMN_WIDTHS: (usize, usize) = (20, 30);
const COLUMN_GAP: usize = 2;

type Lines = Vec<Line<'static>>;

pub(crate) struct StatusInfo<'a> {
    pub workspace: &'a WorkspaceView,
    pub model: Option<&'a ModelView>,
    pub chat: Option<&'a Chat>,
    pub base_dirs: &'a BaseDirs,
}

impl StatusInfo<'_> {
    pub(super) fn folder(&self, width: usize) -> Line<'static> {
        Line::styled(
            shorten_start(&shorten(&self.base_dirs.abbreviate(&self.workspace.cwd), 4096), width),
            styles::MUTED,
        )
    }

    pub(super) fn model(&self, width: usize) -> Lines {
        let Some(ModelView { model, provider_name, reasoning, .. }) = self.model else { return Vec::new() };
        let reasoning = match &reasoning.effort {
            _ if !model.can_reason => String::new(),
            Some(effort) if !model.reasoning_levels.is_empty() => format!(" · {effort} effort"),
            _ => format!(" · thinking {}", if reasoning.think { "on" } else { "off" }),
        };
        let room = width.saturating_sub(2);
        let name = Span::styled(shorten(model.display_name(), room), styles::STRONG);
        let origin =
            Line::styled(format!("  {}", shorten(&format!("{provider_name}{reasoning}"), room)), styles::MUTED);
        let credits = self.credits().map(|credits| Line::styled(format!("  {credits}"), styles::MUTED));
        [Line::from(vec![Span::styled("◆ ", styles::ACCENT), name]), origin].into_iter().chain(credits).collect()
    }

    /// How full the context window is, in percent, as text, and how much that should stand out.
    pub(super) fn context(&self) -> Option<(u64, String, Style)> {
        let chat = self.chat?;
        let percent =
            chat.session.context_tokens().saturating_mul(100).checked_div(self.model?.model.context_window)?;
        let style = if percent > NEARLY_FULL_PERCENT { styles::WARNING } else { styles::MUTED };
        Some((percent, format!("{}{percent}%", if chat.is_estimated { "~" } else { "" }), style))
    }

    pub(super) fn credits(&self) -> Option<String> {
        self.workspace.credits.get(&self.model?.provider).map(|left| format!("{left:.0} credits"))
    }

    pub(super) fn cost(&self) -> String {
        format!("${:.2}", self.chat.map_or(0.0, |chat| chat.session.cost))
    }

    pub(super) fn usage(&self, width: usize) -> Lines {
        let tokens = format_tokens(self.chat.map_or(0, |chat| chat.session.context_tokens()));
        let Some((percent, share, style)) = self.context() else {
            return vec![Line::styled(format!("  {tokens} tokens · {}", self.cost()), styles::MUTED)];
        };
        let length = width.saturating_sub(2);
        let full = (percent.min(100) as usize * length).div_ceil(100);
        let cell = |at| {
            if at < full { Span::styled("━", styles::blend(at, length)) } else { Span::styled("─", styles::SUBTLE) }
        };
        let window = format_tokens(self.model.map_or(0, |view| view.model.context_window));
        let figures =
            [(format!("  {share}"), style), (format!(" · {tokens} of {window} · {}", self.cost()), styles::MUTED)];
        vec![
            [Span::raw("  ")].into_iter().chain((0..length).map(cell)).collect(),
            figures.into_iter().map(|(text, style)| Span::styled(text, style)).collect(),
        ]
    }

    /// The lists, each under its heading and in at most `rows` rows besides.
    pub(super) fn lists(&self, width: usize, rows: usize) -> Vec<Lines> {
        let servers = |heading, all: &[ServerView]| list(heading, all.iter().map(|it| server(it, width)), width, rows);
        let changed = self
            .chat
            .map(|chat| list("Changed files", chat.changes.iter().map(|file| changes::line(file, width)), width, rows));
        let WorkspaceView { language_servers, mcp_servers, skills, .. } = self.workspace;
        let skills = list(
            "Skills",
            skills.iter().map(|name| entry(("● ", styles::GOOD), name, ("", styles::MUTED), width)),
            width,
            rows,
        );
        changed.into_iter().chain([servers("LSP", language_servers), servers("MCP", mcp_servers), skills]).collect()
    }

    /// The lists side by side, in as many bands as it takes.
    pub(super) fn columns(&self, width: usize, height: usize) -> Lines {
        let count = self.lists(0, 0).len();
        let bands = count.div_ceil(((width + COLUMN_GAP) / (COLUMN_WIDTHS.0 + COLUMN_GAP)).max(1));
        let across = count.div_ceil(bands);
        let column = ((width + COLUMN_GAP) / across).saturating_sub(COLUMN_GAP).min(COLUMN_WIDTHS.1);
        let mut lines = Vec::new();
        for band in self.lists(column, ((height + 1) / bands).saturating_sub(2)).chunks(across) {
            lines.extend((!lines.is_empty()).then(Line::default));
            for row in 0..band.iter().map(Vec::len).max().unwrap_or(0) {
                let cell = |list: &Lines| {
                    let line = list.get(row).cloned().unwrap_or_default();
                    let gap = Span::raw(" ".repeat((column + COLUMN_GAP).saturating_sub(line.width())));
                    line.spans.into_iter().chain([gap])
                };
                lines.push(band.iter().flat_map(cell).collect());
            }
        }
        lines
    }
}

fn server(ServerView { name, state, tools, errors, warnings, .. }: &ServerView, width: usize) -> Line<'static> {
    let (mark, note) = match state {
        ServerState::Disabled | ServerState::Idle => (("○ ", styles::MUTED), String::new()),
        ServerState::Starting => (("◐ ", styles::ACCENT), "starting".into()),
        ServerState::NeedsSignIn => (("! ", styles::WARNING), "sign in".into()),
        ServerState::Failed(_) => (("✗ ", styles::BAD), "failed".into()),
        ServerState::Ready => {
            let counts =
                [(*tools, "tool"), (*errors, "error"), (*warnings, "warning")].into_iter().filter(|it| it.0 > 0);
            (("● ", styles::GOOD), counts.map(|(count, noun)| pluralize(count, noun)).collect::<Vec<_>>().join(", "))
        }
    };
    entry(mark, name, (&note, if *errors > 0 { styles::BAD } else { styles::MUTED }), width)
}

fn entry((mark, style): (&'static str, Style), name: &str, note: (&str, Style), width: usize) -> Line<'static> {
    let name = shorten(name, width.saturating_sub(2));
    let rest = shorten(note.0, width.saturating_sub(display_width(&name) + 3));
    let name = Span::styled(name, if style == styles::MUTED { style } else { styles::TEXT });
    [Span::styled(mark, style), name]
        .into_iter()
        .chain((!rest.is_empty()).then(|| Span::styled(format!(" {rest}"), note.1)))
        .collect()
}

fn list(heading: &str, entries: impl ExactSizeIterator<Item = Line<'static>>, width: usize, rows: usize) -> Lines {
    let rule = Span::styled("─".repeat(width.saturating_sub(display_width(heading) + 1)), styles::SUBTLE);
    let mut lines = vec![Line::from(vec![Span::styled(format!("{heading} "), styles::MUTED.bold()), rule])];
    let (count, aside) = (entries.len(), |text: String| Line::from(Span::styled(text, styles::MUTED)));
    let shown = if count > rows { rows.saturating_sub(1) } else { count };
    lines.extend(entries.take(shown));
    lines.extend((count == 0).then(|| aside("None".into())));
    lines.extend((shown < count).then(|| aside(format!("… {} more", count - shown))));
    lines
}
