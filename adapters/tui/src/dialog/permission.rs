//! Asks whether a tool call may go ahead.

use std::path::PathBuf;

use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::{Command, Decision, PermissionRequest, Preview};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::diff::Diff;
use crate::widgets::listing::Listing;
use crate::widgets::text::{BaseDirs, Wrap, pluralize};
use crate::widgets::text_field::TextField;

const TEXT_WIDTH: u16 = 90;
/// A diff takes four fifths of the window's width, within these bounds.
const DIFF_WIDTHS: (u16, u16) = (78, 180);
const LEAST_SPLIT_WIDTH: u16 = 140;

pub(crate) struct Permission {
    request: PermissionRequest,
    base_dirs: BaseDirs,
    /// Each with its file.
    diffs: Vec<(PathBuf, Diff)>,
    /// `None` leaves it to the width.
    wanted_mode: Option<DiffMode>,
    /// `None` until it is first drawn.
    shown_mode: Option<DiffMode>,
    pager: Pager,
    buttons: Buttons,
    /// The message for the model, while one is being written.
    message: Option<TextField>,
}

impl Permission {
    pub(crate) fn new(request: &PermissionRequest, base_dirs: &BaseDirs, mode: Option<DiffMode>) -> Self {
        let mut buttons = vec![(Action::AllowOnce, "Allow")];
        if !request.rules.is_empty() {
            buttons.extend([(Action::AllowForSession, "For session"), (Action::AllowAlways, "Always in project")]);
        }
        buttons.extend([(Action::Deny, "Deny"), (Action::DenyWithMessage, "Deny, say why")]);
        let diffs = match &request.preview {
            Preview::Change { path, before, after } => {
                vec![(path.clone(), Diff::between(before.as_deref().unwrap_or_default(), after))]
            }
            Preview::Changes { files } => {
                files.iter().map(|it| (it.path.clone(), Diff::between(&it.before, &it.after))).collect()
            }
            _ => Vec::new(),
        };
        Self {
            request: request.clone(),
            base_dirs: base_dirs.clone(),
            diffs,
            wanted_mode: mode,
            shown_mode: None,
            pager: Pager::new(format!("Allow {}?", request.tool), Listing::default(), TEXT_WIDTH),
            buttons: Buttons::new(buttons, Action::AllowOnce),
            message: None,
        }
    }
}

fn describe(request: &PermissionRequest, base_dirs: &BaseDirs, diffs: &[(PathBuf, Diff)], mode: DiffMode) -> Listing {
    let mut listing = Listing::default();
    let mut facts = Vec::new();
    match &request.preview {
        Preview::Read { path } => listing.push_verbatim(&base_dirs.abbreviate(path), styles::STRONG),
        Preview::Change { path, before, .. } => {
            let (new, (added, removed)) = (
                if before.is_none() { "new file, " } else { "" },
                diffs.first().map_or((0, 0), |(_, diff)| diff.line_counts()),
            );
            listing
                .push_verbatim(&format!("{}  ({new}+{added} -{removed})", base_dirs.abbreviate(path)), styles::STRONG);
        }
        Preview::Changes { files } => listing.push_verbatim(&pluralize(files.len(), "file"), styles::STRONG),
        Preview::Request { subject, detail } => {
            listing.push_verbatim(subject, styles::STRONG);
            listing.push_verbatim(detail, styles::CODE);
        }
        Preview::Command { command, description, dir } => {
            let gutter = |line| Span::styled(if line == 0 { "$ " } else { "  " }, styles::ACCENT);
            listing.push_code("bash", command.trim_end_matches('\n'), gutter);
            listing.push_blank();
            facts.extend([("Purpose", description.clone()), ("In", base_dirs.abbreviate(dir))]);
        }
    }
    facts.push(("Asking", request.reason.clone()));
    if !request.rules.is_empty() {
        facts.push(("Rule", format!("{}  (added for session or always)", request.rules.join(", "))));
    }
    for (label, text) in facts.iter().filter(|fact| !fact.1.is_empty()) {
        listing.push(Span::styled(format!("{label:<8}"), styles::MUTED), text, styles::TEXT, Wrap::Words);
    }
    for (path, diff) in diffs {
        listing.push_blank();
        if matches!(request.preview, Preview::Changes { .. }) {
            listing.push_verbatim(&base_dirs.abbreviate(path), styles::STRONG);
        }
        diff.append_to(&mut listing, &path.to_string_lossy(), mode);
    }
    listing
}

impl Dialog for Permission {
    fn scopes(&self) -> &'static [Scope] {
        const ALL: [Scope; 5] =
            [Scope::LastingPermission, Scope::Permission, Scope::Buttons, Scope::Pager, Scope::Diff];
        match self.message {
            Some(_) => &[Scope::Entry],
            None => &ALL[usize::from(self.request.rules.is_empty())..ALL.len() - usize::from(self.diffs.is_empty())],
        }
    }

    fn uncolored(&mut self) -> Vec<HighlightedCode> {
        std::mem::take(&mut self.pager.uncolored)
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.is_focused = is_focused;
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let action = self.action(input);
        let action = if self.message.is_some() { action } else { self.buttons.resolve(action) };
        // The engine closes the dialog, so an answer that fails to reach it can be given again.
        let decide = |decision| Reaction::Send(Command::Decide { request: self.request.id.clone(), decision });
        match (action, &mut self.message) {
            (Some(Action::Scroll(scroll)), _) => self.pager.scroll(scroll),
            (Some(Action::SwitchDiff), _) => {
                self.wanted_mode =
                    Some(if self.shown_mode == Some(DiffMode::Split) { DiffMode::Unified } else { DiffMode::Split });
            }
            (Some(Action::FullScreen), _) => self.pager.fills_screen = !self.pager.fills_screen,
            (Some(Action::AllowOnce), _) => return decide(Decision::AllowOnce),
            (Some(Action::AllowForSession), _) => return decide(Decision::AllowForSession),
            (Some(Action::AllowAlways), _) => return decide(Decision::AllowAlways),
            (Some(Action::Deny), _) => return decide(Decision::Deny),
            (Some(Action::DenyWithMessage), _) => self.message = Some(TextField::new("")),
            (Some(Action::Back), _) => self.message = None,
            (Some(Action::Accept), Some(field)) => {
                let message = field.text().trim().to_owned();
                return decide(if message.is_empty() { Decision::Deny } else { Decision::DenyWith { message } });
            }
            (_, Some(field)) => field.handle_line_input(input),
            (_, None) => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.max_width = match self.diffs.first() {
            Some(_) if self.pager.fills_screen => screen.width,
            Some(_) => (screen.width / 5 * 4).clamp(DIFF_WIDTHS.0, DIFF_WIDTHS.1),
            None => TEXT_WIDTH,
        };
        let fitting = if self.pager.max_width >= LEAST_SPLIT_WIDTH { DiffMode::Split } else { DiffMode::Unified };
        let mode = self.wanted_mode.unwrap_or(fitting);
        if self.shown_mode.replace(mode) != Some(mode) {
            self.pager.show(describe(&self.request, &self.base_dirs, &self.diffs, mode));
        }
        let footer = self.pager.draw(frame, screen, |width, rows| match self.message {
            Some(_) => vec![Line::default()],
            None => self.buttons.lines(width, rows),
        });
        if let Some(field) = &self.message {
            field.draw(frame, footer, "Tell the model what to do instead", true);
        }
    }
}
