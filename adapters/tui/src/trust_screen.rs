//! Asks whether to trust a project's files before there is a workspace, on a screen of its own.
//!
//! People start typing their prompt right after starting the program. Such text must not answer the question, so it is
//! shown under the question and later handed to the editor.

use crossterm::event::KeyCode;
use crush_domain::failure::Failure;
use crush_ports::protocol::TrustRequest;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin};

use crate::dialog::{ChatChoice, Choice, Reaction, Stack, Trust, answer_hint};
use crate::event_loop::terminal_lost;
use crate::input::Input;
use crate::keys::{self, Action, AppCommand, Keymap, Scope};
use crate::options::Options;
use crate::terminal::Screen;
use crate::theme::Theme;
use crate::widgets::text::BaseDirs;
use crate::widgets::text_field::TextField;

const MAX_DRAFT_ROWS: usize = 3;
const PAGE_ROWS: isize = 10;

/// Returns whether the user trusts the files, and adds whatever else they typed to `typed_ahead`. Quitting is an error.
pub(crate) async fn ask(
    screen: &mut impl Screen,
    request: &TrustRequest,
    options: &Options,
    typed_ahead: &mut Vec<Input>,
) -> Result<bool, Failure> {
    let mut page = TrustPage::new(request, options);
    loop {
        screen.draw(|frame| page.draw(frame)).map_err(terminal_lost)?;
        let inputs = screen.input().await.map_err(terminal_lost)?;
        for (index, input) in inputs.iter().enumerate() {
            if keys::is_quit(input) {
                return Err(Failure::new("cancelled"));
            }
            let Some(is_trusted) = page.handle_input(input) else { continue };
            let draft = page.draft.text();
            if !draft.trim().is_empty() {
                typed_ahead.push(Input::Paste(draft));
            }
            typed_ahead.extend_from_slice(&inputs[index + 1..]);
            return Ok(is_trusted);
        }
    }
}

/// The trust prompt above a small editor. It uses the default keys and colours, since no config has been read yet.
struct TrustPage {
    dialogs: Stack,
    draft: TextField,
    keys: Keymap,
    theme: Theme,
}

impl TrustPage {
    fn new(request: &TrustRequest, options: &Options) -> Self {
        let mut dialogs = Stack::default();
        dialogs.open_prompt(Trust::new(request, &BaseDirs { cwd: None, home: options.home.clone() }));
        Self { dialogs, draft: TextField::new(""), keys: Keymap::default(), theme: Theme::basic(options.colors) }
    }

    /// Returns whether the files are trusted, once the user has answered.
    fn handle_input(&mut self, input: &Input) -> Option<bool> {
        let action = input.key().and_then(|key| self.keys.action(&[Scope::Prompt], key));
        if action == Some(Action::Run(AppCommand::Answer)) {
            self.dialogs.toggle_answering();
            return None;
        }
        match self.dialogs.handle_input(input) {
            Some(Reaction::Done(choice)) => return Some(matches!(choice, Choice::Chat(ChatChoice::GrantTrust))),
            Some(_) => {}
            None => self.type_or_scroll(input),
        }
        None
    }

    fn type_or_scroll(&mut self, input: &Input) {
        match input {
            Input::Key(key) => match key.code {
                KeyCode::PageUp => self.dialogs.scroll(-PAGE_ROWS),
                KeyCode::PageDown => self.dialogs.scroll(PAGE_ROWS),
                // Enter sends nothing from here, since the user may have mistaken it for a way to answer.
                KeyCode::Enter if !self.draft.textarea.is_empty() => self.draft.insert("\n"),
                _ => self.draft.handle_key(*key),
            },
            Input::Paste(text) => self.draft.insert(text),
            Input::Wheel(rows) => self.dialogs.scroll(*rows),
            Input::Mouse(_) | Input::Report(_) => {}
        }
    }

    fn draw(&mut self, frame: &mut Frame) {
        let draft_rows = self.draft.textarea.lines().len().min(MAX_DRAFT_ROWS) as u16;
        let heights = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(draft_rows)];
        let [dialog_area, hint_row, draft_area] = Layout::vertical(heights).areas(frame.area());
        if self.dialogs.is_waiting() {
            let margin = Margin::new(2, 0);
            let has_focus = true;
            frame.render_widget(answer_hint(self.keys.key_for(AppCommand::Answer)), hint_row.inner(margin));
            self.draft.draw(frame, draft_area.inner(margin), "", has_focus);
        }
        self.dialogs.draw(frame, dialog_area, &self.keys);
        self.theme.apply(frame.buffer_mut());
    }
}
