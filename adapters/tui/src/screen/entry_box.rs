//! The box around the editor or the question form. Its colour and its badges tell what pressing enter will set off.

use crush_domain::permission::sandbox::SandboxStatus;
use crush_ports::protocol::RequestId;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::plan;
use crate::pane::border;
use crate::state::WorkspaceState;
use crate::theme::styles::{self, Role};

/// What the box has to show in one frame.
pub(super) struct EntryBox<'a> {
    pub workspace: &'a WorkspaceState,
    /// The request of the form that stands in the editor's place, if one does.
    pub form: Option<&'a RequestId>,
    /// Whether the editor holds a shell command.
    pub is_shell: bool,
    pub has_focus: bool,
    /// Whether the transcript is scrolled away from its end.
    pub has_more_below: bool,
}

/// A short label on a coloured ground.
#[derive(Clone, Copy)]
struct Badge {
    label: &'static str,
    role: Role,
}

impl Badge {
    fn span(self) -> Span<'static> {
        Span::styled(self.label, self.role.badge())
    }
}

impl EntryBox<'_> {
    /// Returns the colour of the mode, which the border and the editor's mark share.
    pub(super) fn color(&self) -> Style {
        let role = self.mode_badge().map_or(Role::Accent, |badge| badge.role);
        styles::TEXT.fg(role.color())
    }

    /// Draws the box with its badges on the border, and returns its inside.
    pub(super) fn draw_bordered(&self, frame: &mut Frame, area: Rect) -> Rect {
        let mode_badge = self.mode_badge();
        let mut block =
            border::rounded(if self.has_focus && mode_badge.is_some() { self.color() } else { styles::SUBTLE });
        if let Some(badge) = mode_badge {
            block = block.title(Line::from(vec![Span::raw("─"), badge.span()]));
        }
        if let Some(badge) = self.sandbox_badge() {
            block = block.title(Line::from(badge.span()));
        }
        if self.has_more_below {
            let notice = Line::from(vec![Span::styled(" ↓ more below ", styles::ACCENT), Span::raw("─")]);
            block = block.title(notice.right_aligned());
        }
        let inside = block.inner(area);
        frame.render_widget(block, area);
        inside
    }

    /// Draws only the badges, at the end of the first row, for a window that is too low for a border. Returns what is
    /// left of `area`.
    pub(super) fn draw_bare(&self, frame: &mut Frame, area: Rect) -> Rect {
        let mode_badge = if self.form.is_some() { None } else { self.mode_badge() };
        let badges: Line = [mode_badge, self.sandbox_badge()].into_iter().flatten().map(Badge::span).collect();
        let width = (badges.width() as u16).min(area.width / 2);
        let inside = Rect { width: area.width - width, ..area };
        frame.render_widget(badges, Rect { x: inside.right(), width, ..inside });
        inside
    }

    fn mode_badge(&self) -> Option<Badge> {
        let mode = self.workspace.mode();
        if self.form.is_some_and(|request| !plan::is_plan_request(request)) {
            Some(Badge { label: " Question ", role: Role::Accent })
        } else if self.is_shell {
            Some(Badge { label: " Shell ", role: Role::Code })
        } else if mode.plan {
            Some(Badge { label: " Plan ", role: Role::Accent })
        } else if mode.yolo {
            Some(Badge { label: " Yolo ", role: Role::Warning })
        } else if mode.accept_edits {
            Some(Badge { label: " Accept edits ", role: Role::Good })
        } else {
            None
        }
    }

    fn sandbox_badge(&self) -> Option<Badge> {
        match self.workspace.view()?.sandbox {
            SandboxStatus::Off => None,
            SandboxStatus::On { has_network: false } => Some(Badge { label: " Sandbox ", role: Role::Good }),
            SandboxStatus::On { has_network: true } => Some(Badge { label: " Sandbox + network ", role: Role::Good }),
            SandboxStatus::Unavailable(_) => Some(Badge { label: " No sandbox ", role: Role::Warning }),
        }
    }
}
