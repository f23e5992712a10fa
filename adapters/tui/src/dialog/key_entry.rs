//! Takes a provider's API key. It is held apart from any widget, so that nothing can draw it.

use crossterm::event::{KeyCode, KeyModifiers};
use crush_domain::failure::Failure;
use crush_ports::protocol::TypedKey;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::dialog::draw_box;
use crate::input::Input;
use crate::keys::{Action, Scope, key_for};
use crate::theme::styles::{self, SPINNER};
use crate::widgets::text::{draw_lines, wrap_hanging};
use crate::widgets::text_field::MARK_WIDTH;

const WIDTH: u16 = 73;
const MAX_KEY_BYTES: usize = 16 * 1024;
/// How the failure begins when the provider gave no verdict.
const UNCHECKED: &str = "the key could not be checked";

pub(crate) struct KeyEntry {
    provider_name: String,
    key: String,
    state: State,
}

enum State {
    Typing,
    Saving { check: bool, ticks: usize },
    Refused(Failure),
    Unchecked(Failure),
}

pub(crate) enum KeyStep {
    Stay,
    Back,
    Save { key: TypedKey, check: bool },
}

impl KeyEntry {
    pub(crate) fn new(provider_name: &str) -> Self {
        Self { provider_name: provider_name.to_owned(), key: String::new(), state: State::Typing }
    }

    pub(crate) fn scopes(&self) -> &'static [Scope] {
        match self.state {
            State::Saving { .. } => &[],
            State::Unchecked(_) => &[Scope::Entry, Scope::UncheckedKey],
            State::Typing | State::Refused(_) => &[Scope::Entry],
        }
    }

    pub(crate) fn input(&mut self, input: &Input, action: Option<Action>) -> KeyStep {
        match (action, input) {
            _ if matches!(self.state, State::Saving { .. }) => {}
            (Some(Action::Back), _) => return KeyStep::Back,
            (Some(action @ (Action::Accept | Action::SaveUnchecked)), _) if !self.key.is_empty() => {
                let check = action == Action::Accept;
                self.state = State::Saving { check, ticks: 0 };
                return KeyStep::Save { key: TypedKey(self.key.clone()), check };
            }
            (_, Input::Paste(text)) => self.add(text),
            (_, Input::Key(key)) => match (key.code, key.modifiers) {
                (KeyCode::Char(c), KeyModifiers::NONE) => self.add(&c.to_string()),
                (KeyCode::Backspace, KeyModifiers::NONE) | (KeyCode::Char('h'), KeyModifiers::CONTROL) => {
                    self.key.pop();
                    self.state = State::Typing;
                }
                (KeyCode::Backspace, _) | (KeyCode::Char('u' | 'w'), KeyModifiers::CONTROL) => {
                    (self.key, self.state) = (String::new(), State::Typing);
                }
                _ => {}
            },
            _ => {}
        }
        KeyStep::Stay
    }

    fn add(&mut self, text: &str) {
        // Copying from a web page brings invisible marks along.
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
        self.state = if self.key.len() + text.len() > MAX_KEY_BYTES || text.contains(char::is_control) {
            State::Refused(Failure::new("that is not a key").hint("paste the key alone, on one line"))
        } else {
            self.key.push_str(text);
            State::Typing
        };
    }

    /// A key that was turned down is dropped, so that the next paste does not join it unseen.
    pub(crate) fn failed(&mut self, failure: Failure) {
        self.state = if failure.message.starts_with(UNCHECKED) {
            State::Unchecked(failure)
        } else {
            self.key.clear();
            State::Refused(failure)
        };
    }

    /// Turns the spinner, and says whether there still is one.
    pub(crate) fn tick(&mut self) -> bool {
        let State::Saving { ticks, .. } = &mut self.state else { return false };
        *ticks += 1;
        true
    }

    pub(crate) fn draw(&self, frame: &mut Frame, screen: Rect) {
        let width = usize::from(WIDTH.min(screen.width).saturating_sub(4));
        let say =
            |mark: &str, text: &str, style| wrap_hanging(Span::styled(format!("{mark} "), style), text, style, width);
        let status = match &self.state {
            State::Typing => {
                say(" ", &format!("It is checked with {} before it is saved.", self.provider_name), styles::MUTED)
            }
            State::Saving { check, ticks } => {
                let text = if *check { format!("Checking with {}…", self.provider_name) } else { "Saving…".into() };
                say(SPINNER[ticks % SPINNER.len()], &text, styles::ACCENT)
            }
            State::Refused(Failure { message, hint, .. }) => {
                [say("✗", message, styles::BAD), say(" ", hint.as_deref().unwrap_or("Paste it again."), styles::TEXT)]
                    .concat()
            }
            State::Unchecked(failure) => {
                let (again, save) = (key_for(Action::Accept), key_for(Action::SaveUnchecked));
                let ways = format!("{again} tries again; {save} saves it unchecked.");
                [say("!", &failure.message, styles::WARNING), say(" ", &ways, styles::TEXT)].concat()
            }
        };
        let dots = self.key.chars().count().min(width.saturating_sub(usize::from(MARK_WIDTH) + 1));
        let masked = if dots == 0 {
            Span::styled("Paste your key", styles::MUTED)
        } else {
            Span::styled("•".repeat(dots), styles::TEXT)
        };
        let mut lines = vec![Line::from(vec![Span::styled("❯ ", styles::ACCENT.bold()), masked]), Line::default()];
        lines.extend(status);
        lines.extend(say(" ", "It is kept on this machine, in a file that only you can read.", styles::MUTED));
        if lines.len() + 2 > screen.height.into() {
            lines.remove(1);
        }

        let title = format!("{} API key", self.provider_name);
        let inside = draw_box(frame, screen, &title, (WIDTH, lines.len() as u16 + 2));
        draw_lines(frame, inside, &lines);
        if !inside.is_empty() && !matches!(self.state, State::Saving { .. }) {
            frame.set_cursor_position((inside.x + MARK_WIDTH + dots as u16, inside.y));
        }
    }
}
