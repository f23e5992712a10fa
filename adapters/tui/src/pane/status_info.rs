//! The facts that the landing page, the sidebar and the header all show, formatted as rows of any width.

use crush_ports::protocol::{ModelView, WorkspaceView};
use ratatui::text::{Line, Span};

use super::status_lists::{MAX_PATH_WIDTH, StatusLists};
use crate::state::{SessionState, WorkspaceState};
use crate::theme::styles;
use crate::widgets::text::{BaseDirs, format_tokens, shorten, shorten_start};

/// Above this share of the context window, the figure is shown as a warning.
const NEARLY_FULL_PERCENT: u64 = 80;

/// The workspace and the session, if there is one, as the status panes read them.
pub(crate) struct StatusInfo<'a> {
    workspace: &'a WorkspaceView,
    base_dirs: &'a BaseDirs,
    session: Option<&'a SessionState>,
    model: Option<&'a ModelView>,
}

impl<'a> StatusInfo<'a> {
    /// Returns `None` until the workspace's first snapshot has arrived.
    pub(crate) fn new(workspace: &'a WorkspaceState, session: Option<&'a SessionState>) -> Option<Self> {
        let model = session.and_then(SessionState::model).or(workspace.default_model());
        Some(Self { workspace: workspace.view()?, base_dirs: workspace.base_dirs(), session, model })
    }

    pub(super) fn title(&self) -> &str {
        self.session.map_or("", |state| &state.session().title)
    }

    pub(super) fn folder(&self, width: usize) -> Line<'static> {
        let path = shorten(&self.base_dirs.abbreviate(&self.workspace.cwd), MAX_PATH_WIDTH);
        Line::styled(shorten_start(&path, width), styles::MUTED)
    }

    pub(super) fn model_name(&self) -> Option<&str> {
        self.model.map(|view| view.model.display_name())
    }

    /// Returns the model's name, and under it its provider, how it reasons and the credits that are left.
    pub(super) fn model_lines(&self, width: usize) -> Vec<Line<'static>> {
        let Some(view) = self.model else { return Vec::new() };
        let room = width.saturating_sub(2);
        let name = Span::styled(shorten(view.model.display_name(), room), styles::STRONG);
        let provider = shorten(&format!("{}{}", view.provider_name, reasoning_suffix(view)), room);
        let mut lines = vec![
            Line::from(vec![Span::styled("◆ ", styles::ACCENT), name]),
            Line::styled(format!("  {provider}"), styles::MUTED),
        ];
        if let Some(credits) = self.credits() {
            lines.push(Line::styled(format!("  {credits}"), styles::MUTED));
        }
        lines
    }

    fn context_tokens(&self) -> u64 {
        self.session.map_or(0, |state| state.session().context_tokens())
    }

    /// Returns how full the context window is, if there is a session and the window's size is known.
    pub(super) fn context_percent(&self) -> Option<u64> {
        let tokens = self.session?.session().context_tokens();
        tokens.saturating_mul(100).checked_div(self.model?.model.window().0)
    }

    /// Formats the result of [`Self::context_percent`]. A `~` marks a guess.
    pub(super) fn percent_label(&self, percent: u64) -> Span<'static> {
        let mark = if self.session.is_some_and(SessionState::has_estimated_tokens) { "~" } else { "" };
        let style = if percent > NEARLY_FULL_PERCENT { styles::WARNING } else { styles::MUTED };
        Span::styled(format!("{mark}{percent}%"), style)
    }

    pub(super) fn credits(&self) -> Option<String> {
        let remaining = self.workspace.credits.get(&self.model?.provider)?;
        Some(format!("{remaining:.0} credits"))
    }

    pub(super) fn cost(&self) -> String {
        format!("${:.2}", self.session.map_or(0.0, |state| state.session().cost))
    }

    pub(super) fn language_server_errors(&self) -> usize {
        self.workspace.language_servers.iter().map(|server| server.errors).sum()
    }

    /// Returns a bar that shows how full the context window is, and under it the tokens and the cost.
    pub(super) fn usage_lines(&self, width: usize) -> Vec<Line<'static>> {
        let tokens = format_tokens(self.context_tokens());
        let Some(percent) = self.context_percent() else {
            return vec![Line::styled(format!("  {tokens} tokens · {}", self.cost()), styles::MUTED)];
        };
        let window = format_tokens(self.model.map_or(0, |view| view.model.window().0));
        let label = self.percent_label(percent);
        let figures = Line::from(vec![
            Span::styled(format!("  {}", label.content), label.style),
            Span::styled(format!(" · {tokens} of {window} · {}", self.cost()), styles::MUTED),
        ]);
        vec![usage_bar(percent, width.saturating_sub(2)), figures]
    }

    pub(super) fn lists(&self) -> StatusLists<'a> {
        StatusLists::new(self.workspace, self.session.map(|state| state.changed_files().all()))
    }
}

fn reasoning_suffix(view: &ModelView) -> String {
    if !view.model.can_reason {
        return String::new();
    }
    match &view.reasoning.effort {
        Some(effort) if !view.model.reasoning_levels.is_empty() => format!(" · {effort} effort"),
        _ => format!(" · thinking {}", if view.reasoning.think { "on" } else { "off" }),
    }
}

fn usage_bar(percent: u64, length: usize) -> Line<'static> {
    let filled = (percent.min(100) as usize * length).div_ceil(100);
    let mut bar = Line::from(Span::raw("  "));
    for cell in 0..length {
        if cell < filled {
            bar.push_span(Span::styled("━", styles::blend(cell, length)));
        } else {
            bar.push_span(Span::styled("─", styles::SUBTLE));
        }
    }
    bar
}
