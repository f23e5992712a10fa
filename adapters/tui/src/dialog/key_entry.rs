//! Takes a provider's API key. The key is kept in a plain string and never given to a widget, so nothing can draw it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use crush_domain::failure::Failure;
use crush_ports::protocol::EnteredApiKey;
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::frame::draw_box;
use crate::input::Input;
use crate::keys::{Action, Scope, key_for};
use crate::pane::border::{BORDER_COLUMNS, BORDER_ROWS};
use crate::theme::styles::{self, SPINNER};
use crate::widgets::text::{draw_lines, wrap_hanging};
use crate::widgets::text_field::MARK_WIDTH;

const WIDTH: u16 = 73;
const MAX_KEY_BYTES: usize = 16 * 1024;
/// The engine's failure starts with this when the provider neither accepted nor rejected the key.
const UNCHECKED_PREFIX: &str = "the key could not be checked";

/// The part of the model picker in which a key is typed or pasted.
pub(super) struct KeyEntry {
    provider_name: String,
    key: String,
    state: State,
}

enum State {
    Typing,
    Saving {
        check: bool,
        spinner_steps: usize,
    },
    Rejected(Failure),
    /// The provider could not be asked. The user may try again, or save the key anyway.
    Unchecked(Failure),
}

/// What the model picker should do after an input.
pub(super) enum KeyStep {
    Stay,
    Back,
    Save { key: EnteredApiKey, check: bool },
}

impl KeyEntry {
    pub(super) fn new(provider_name: &str) -> Self {
        Self { provider_name: provider_name.to_owned(), key: String::new(), state: State::Typing }
    }

    pub(super) fn scopes(&self) -> &'static [Scope] {
        match self.state {
            State::Saving { .. } => &[],
            State::Unchecked(_) => &[Scope::Entry, Scope::UncheckedKey],
            State::Typing | State::Rejected(_) => &[Scope::Entry],
        }
    }

    pub(super) fn is_saving(&self) -> bool {
        matches!(self.state, State::Saving { .. })
    }

    pub(super) fn handle_input(&mut self, input: &Input, action: Option<Action>) -> KeyStep {
        if self.is_saving() {
            return KeyStep::Stay;
        }
        match (action, input) {
            (Some(Action::Back), _) => return KeyStep::Back,
            (Some(Action::Accept | Action::SaveUnchecked), _) if !self.key.is_empty() => {
                let check = action == Some(Action::Accept);
                self.state = State::Saving { check, spinner_steps: 0 };
                return KeyStep::Save { key: EnteredApiKey(self.key.clone()), check };
            }
            (_, Input::Paste(text)) => self.append(text),
            (_, Input::Key(key)) => self.edit(*key),
            _ => {}
        }
        KeyStep::Stay
    }

    fn edit(&mut self, press: KeyEvent) {
        match (press.code, press.modifiers) {
            (KeyCode::Char(character), KeyModifiers::NONE) => self.append(&character.to_string()),
            (KeyCode::Backspace, KeyModifiers::NONE) | (KeyCode::Char('h'), KeyModifiers::CONTROL) => {
                self.key.pop();
                self.state = State::Typing;
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('u' | 'w'), KeyModifiers::CONTROL) => {
                self.key.clear();
                self.state = State::Typing;
            }
            _ => {}
        }
    }

    fn append(&mut self, text: &str) {
        let text = text.trim_matches(is_invisible);
        if self.key.len() + text.len() > MAX_KEY_BYTES || text.contains(char::is_control) {
            self.state = State::Rejected(Failure::new("that is not a key").hint("paste the key alone, on one line"));
            return;
        }
        self.key.push_str(text);
        self.state = State::Typing;
    }

    /// Shows why the key was not saved. A rejected key is dropped, so that the next paste does not join it unseen.
    pub(super) fn show_failure(&mut self, failure: Failure) {
        if failure.message.starts_with(UNCHECKED_PREFIX) {
            self.state = State::Unchecked(failure);
        } else {
            self.key.clear();
            self.state = State::Rejected(failure);
        }
    }

    pub(super) fn turn_spinner(&mut self) {
        if let State::Saving { spinner_steps, .. } = &mut self.state {
            *spinner_steps += 1;
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame, screen: Rect) {
        let width = usize::from(WIDTH.min(screen.width).saturating_sub(BORDER_COLUMNS));
        let dot_count = self.key.chars().count().min(width.saturating_sub(usize::from(MARK_WIDTH) + 1));
        let masked_key = if dot_count == 0 {
            Span::styled("Paste your key", styles::MUTED)
        } else {
            Span::styled("•".repeat(dot_count), styles::TEXT)
        };
        let mut lines = vec![Line::from(vec![Span::styled("❯ ", styles::ACCENT.bold()), masked_key]), Line::default()];
        lines.extend(self.status_lines(width));
        lines.extend(remark(
            " ",
            "It is kept on this machine, in a file that only you can read.",
            styles::MUTED,
            width,
        ));
        // A low window does without the blank row under the key.
        if lines.len() + usize::from(BORDER_ROWS) > screen.height.into() {
            lines.remove(1);
        }

        let title = format!("{} API key", self.provider_name);
        let inside = draw_box(frame, screen, &title, Size::new(WIDTH, lines.len() as u16 + BORDER_ROWS));
        draw_lines(frame, inside, &lines);
        if !inside.is_empty() && !self.is_saving() {
            frame.set_cursor_position((inside.x + MARK_WIDTH + dot_count as u16, inside.y));
        }
    }

    fn status_lines(&self, width: usize) -> Vec<Line<'static>> {
        let provider = &self.provider_name;
        match &self.state {
            State::Typing => {
                remark(" ", &format!("It is checked with {provider} before it is saved."), styles::MUTED, width)
            }
            State::Saving { check, spinner_steps } => {
                let text = if *check { format!("Checking with {provider}…") } else { "Saving…".to_owned() };
                remark(SPINNER[spinner_steps % SPINNER.len()], &text, styles::ACCENT, width)
            }
            State::Rejected(failure) => {
                let mut lines = remark("✗", &failure.message, styles::BAD, width);
                lines.extend(remark(" ", failure.hint.as_deref().unwrap_or("Paste it again."), styles::TEXT, width));
                lines
            }
            State::Unchecked(failure) => {
                let retry_key = key_for(Action::Accept);
                let save_key = key_for(Action::SaveUnchecked);
                let options = format!("{retry_key} tries again; {save_key} saves it unchecked.");
                let mut lines = remark("!", &failure.message, styles::WARNING, width);
                lines.extend(remark(" ", &options, styles::TEXT, width));
                lines
            }
        }
    }
}

/// Copying from a web page brings a byte order mark or a zero-width space along.
fn is_invisible(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

fn remark(mark: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    wrap_hanging(Span::styled(format!("{mark} "), style), text, style, width)
}
