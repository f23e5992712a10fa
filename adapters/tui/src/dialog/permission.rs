//! Asks whether a tool call may go ahead, and shows all that it would do.

use std::path::PathBuf;

use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::{Command, Decision, PermissionRequest, Preview};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::effect::Effect;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::diff::Diff;
use crate::widgets::listing::Listing;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::{BaseDirs, Wrap, pluralize};
use crate::widgets::text_field::TextField;

const TEXT_WIDTH: u16 = 90;
const MIN_DIFF_WIDTH: u16 = 78;
const MAX_DIFF_WIDTH: u16 = 180;
const MIN_WIDTH_FOR_SPLIT_DIFF: u16 = 140;

/// The permission prompt.
pub(crate) struct Permission {
    request: PermissionRequest,
    base_dirs: BaseDirs,
    /// The files that the call would change, each with its diff.
    diffs: Vec<(PathBuf, Diff)>,
    /// The user's choice of diff mode. Without one, the width decides.
    preferred_mode: Option<DiffMode>,
    /// The mode of the pager's text. It is `None` until the first frame.
    shown_mode: Option<DiffMode>,
    pager: Pager,
    buttons: Buttons,
    /// The reason for a denial, while the user is writing one for the model.
    denial_message: Option<TextField>,
}

impl Permission {
    pub(crate) fn new(request: &PermissionRequest, base_dirs: &BaseDirs, preferred_mode: Option<DiffMode>) -> Self {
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
                files.iter().map(|file| (file.path.clone(), Diff::between(&file.before, &file.after))).collect()
            }
            _ => Vec::new(),
        };
        Self {
            request: request.clone(),
            base_dirs: base_dirs.clone(),
            diffs,
            preferred_mode,
            shown_mode: None,
            pager: Pager::new(&format!("Allow {}?", request.tool), Listing::default(), TEXT_WIDTH),
            buttons: Buttons::new(buttons, Action::AllowOnce),
            denial_message: None,
        }
    }

    /// Writes the dialog's text: what the call is, why it needs permission, and any diffs.
    fn describe(&self, mode: DiffMode) -> Listing {
        let mut listing = Listing::default();
        self.append_call(&mut listing);
        append_field(&mut listing, "Asking", &self.request.reason);
        if !self.request.rules.is_empty() {
            let rules = self.request.rules.join(", ");
            append_field(&mut listing, "Rule", &format!("{rules}  (added for session or always)"));
        }
        for (path, diff) in &self.diffs {
            listing.push_blank();
            if matches!(self.request.preview, Preview::Changes { .. }) {
                listing.push_verbatim(&self.base_dirs.abbreviate(path), styles::STRONG);
            }
            diff.append_to(&mut listing, &path.to_string_lossy(), mode);
        }
        listing
    }

    fn append_call(&self, listing: &mut Listing) {
        match &self.request.preview {
            Preview::Read { path } => listing.push_verbatim(&self.base_dirs.abbreviate(path), styles::STRONG),
            Preview::Change { path, before, .. } => {
                let path = self.base_dirs.abbreviate(path);
                let new_file = if before.is_none() { "new file, " } else { "" };
                let (added, removed) = self.diffs.first().map_or((0, 0), |(_, diff)| diff.line_counts());
                listing.push_verbatim(&format!("{path}  ({new_file}+{added} -{removed})"), styles::STRONG);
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
                append_field(listing, "Purpose", description);
                append_field(listing, "In", &self.base_dirs.abbreviate(dir));
            }
        }
    }

    /// Sends the answer. It is the engine that closes the dialog, so an answer that fails to arrive can be given again.
    fn decide(&self, decision: Decision) -> Reaction {
        Reaction::Submit(vec![Effect::send(Command::AnswerPermission { request: self.request.id.clone(), decision })])
    }

    fn handle_button_action(&mut self, action: Option<Action>) -> Reaction {
        match self.buttons.handle_action(action) {
            Some(Action::AllowOnce) => return self.decide(Decision::AllowOnce),
            Some(Action::AllowForSession) => return self.decide(Decision::AllowForSession),
            Some(Action::AllowAlways) => return self.decide(Decision::AllowAlways),
            Some(Action::Deny) => return self.decide(Decision::Deny),
            Some(Action::DenyWithMessage) => self.denial_message = Some(TextField::new("")),
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            Some(Action::FullScreen) => self.pager.toggle_full_screen(),
            Some(Action::SwitchDiff) => {
                let is_split = self.shown_mode == Some(DiffMode::Split);
                self.preferred_mode = Some(if is_split { DiffMode::Unified } else { DiffMode::Split });
            }
            _ => {}
        }
        Reaction::Handled
    }

    fn box_width(&self, screen: Rect) -> u16 {
        if self.diffs.is_empty() {
            TEXT_WIDTH
        } else if self.pager.fills_screen() {
            screen.width
        } else {
            (screen.width / 5 * 4).clamp(MIN_DIFF_WIDTH, MAX_DIFF_WIDTH)
        }
    }
}

impl Dialog for Permission {
    fn scopes(&self) -> &'static [Scope] {
        const ALL: [Scope; 5] =
            [Scope::LastingPermission, Scope::Permission, Scope::Buttons, Scope::Pager, Scope::Diff];
        if self.denial_message.is_some() {
            return &[Scope::Entry];
        }
        // The first scope needs a rule to add, and the last needs a diff.
        let start = if self.request.rules.is_empty() { 1 } else { 0 };
        let end = if self.diffs.is_empty() { ALL.len() - 1 } else { ALL.len() };
        &ALL[start..end]
    }

    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        self.pager.take_uncolored()
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.set_focused(is_focused);
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        let Some(field) = &mut self.denial_message else { return self.handle_button_action(action) };
        match action {
            Some(Action::Accept) => {
                let message = field.text().trim().to_owned();
                return self.decide(if message.is_empty() { Decision::Deny } else { Decision::DenyWith { message } });
            }
            Some(Action::Back) => self.denial_message = None,
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => field.handle_line_input(input),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let width = self.box_width(screen);
        self.pager.set_max_width(width);
        let fitting_mode = if width >= MIN_WIDTH_FOR_SPLIT_DIFF { DiffMode::Split } else { DiffMode::Unified };
        let mode = self.preferred_mode.unwrap_or(fitting_mode);
        if self.shown_mode != Some(mode) {
            self.shown_mode = Some(mode);
            self.pager.show(self.describe(mode));
        }
        match &self.denial_message {
            Some(field) => {
                let row = self.pager.draw_with_footer(frame, screen, &[Line::default()]);
                let has_focus = true;
                field.draw(frame, row, "Tell the model what to do instead", has_focus);
            }
            None => self.pager.draw_with_buttons(frame, screen, &self.buttons),
        }
    }
}

/// Appends a labelled row, unless `text` is empty.
fn append_field(listing: &mut Listing, label: &str, text: &str) {
    if !text.is_empty() {
        listing.push(Span::styled(format!("{label:<8}"), styles::MUTED), text, styles::TEXT, Wrap::Words);
    }
}
