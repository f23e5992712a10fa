//! Asks whether a tool call may go ahead.

use crush_ports::protocol::{Command, Decision, PermissionRequest, Preview, RequestId};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::buttons::Buttons;
use super::pager::Pager;
use super::typing_guard::TypingGuard;
use super::{Dialog, Reaction};
use crate::diff::Diff;
use crate::field::Field;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::listing::Listing;
use crate::text::{Places, Wrap};
use crate::theme::Theme;

pub(crate) struct Permission {
    id: RequestId,
    can_last: bool,
    pager: Pager,
    buttons: Buttons,
    guard: TypingGuard,
    /// The message for the model, while one is being written.
    message: Option<Field>,
}

impl Permission {
    pub(crate) fn new(request: &PermissionRequest, guarded: bool, places: &Places, theme: &Theme) -> Self {
        let can_last = !request.rules.is_empty();
        let mut buttons = vec![(Action::AllowOnce, "Allow")];
        if can_last {
            buttons.extend([(Action::AllowForSession, "For session"), (Action::AllowAlways, "Always in project")]);
        }
        buttons.extend([(Action::Deny, "Deny"), (Action::DenyWithMessage, "Deny, say why")]);
        let max_width = if matches!(request.preview, Preview::Change { .. }) { 140 } else { 90 };
        Self {
            id: request.id.clone(),
            can_last,
            pager: Pager::new(format!("Allow {}?", request.tool), describe(request, places, theme), max_width),
            buttons: Buttons::new(buttons, Action::AllowOnce),
            guard: TypingGuard::new(guarded),
            message: None,
        }
    }
}

fn describe(request: &PermissionRequest, places: &Places, theme: &Theme) -> Listing {
    let mut listing = Listing::default();
    let mut facts = Vec::new();
    let mut diff = None;
    match &request.preview {
        Preview::Read { path } => listing.verbatim(&places.show(path), theme.strong),
        Preview::Change { path, before, after } => {
            let diff = diff.insert(Diff::between(before.as_deref().unwrap_or_default(), after));
            let new = if before.is_none() { "new file, " } else { "" };
            listing.verbatim(&format!("{}  ({new}{})", places.show(path), diff.counts()), theme.strong);
        }
        Preview::Command { command, description, dir } => {
            listing.push(Span::styled("$ ", theme.accent), command.trim_end_matches('\n'), theme.strong, Wrap::Exact);
            listing.blank();
            facts.extend([("Purpose", description.clone()), ("In", places.show(dir))]);
        }
    }
    facts.push(("Asking", request.reason.clone()));
    if !request.rules.is_empty() {
        facts.push(("Rule", format!("{}  (added for session or always)", request.rules.join(", "))));
    }
    for (label, text) in facts.iter().filter(|fact| !fact.1.is_empty()) {
        listing.push(Span::styled(format!("{label:<8}"), theme.muted), text, theme.text, Wrap::Words);
    }
    if let Some(diff) = diff {
        listing.blank();
        diff.write(&mut listing, theme);
    }
    listing
}

impl Dialog for Permission {
    fn scopes(&self) -> &'static [Scope] {
        match (&self.message, self.can_last) {
            (Some(_), _) => &[Scope::Entry],
            (None, true) => &[Scope::Permission, Scope::LastingPermission, Scope::Buttons, Scope::Pager],
            (None, false) => &[Scope::Permission, Scope::Buttons, Scope::Pager],
        }
    }

    fn input(&mut self, input: &Input) -> Reaction {
        if self.guard.ignores(input) {
            return Reaction::Handled;
        }
        let action = self.action(input);
        let action = if self.message.is_some() { action } else { self.buttons.resolve(action) };
        // The engine closes the dialog, so an answer that fails to reach it can be given again.
        let decide = |decision| Reaction::Send(Command::Decide { request: self.id.clone(), decision });
        match (action, &mut self.message) {
            (Some(Action::Scroll(scroll)), _) => self.pager.scroll(scroll),
            (Some(Action::AllowOnce), _) => return decide(Decision::AllowOnce),
            (Some(Action::AllowForSession), _) => return decide(Decision::AllowForSession),
            (Some(Action::AllowAlways), _) => return decide(Decision::AllowAlways),
            (Some(Action::Deny), _) => return decide(Decision::Deny),
            (Some(Action::DenyWithMessage), _) => self.message = Some(Field::new("")),
            (Some(Action::Back), _) => self.message = None,
            (Some(Action::Accept), Some(field)) => {
                let message = field.text().trim().to_owned();
                return decide(if message.is_empty() { Decision::Deny } else { Decision::DenyWith { message } });
            }
            (_, Some(field)) => field.line_input(input),
            (_, None) => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect, theme: &Theme) {
        let footer = self.pager.draw(frame, screen, theme, |width, rows| match self.message {
            Some(_) => vec![Line::default()],
            None => self.buttons.lines(width, rows, theme),
        });
        if let Some(field) = &self.message {
            field.draw(frame, footer, "Tell the model what to do instead", true, theme);
        }
    }
}
