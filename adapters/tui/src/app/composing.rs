//! Writing a prompt.

use crossterm::event::KeyCode;
use crush_domain::command::Invocation;
use crush_ports::protocol::{Event, Prompt, Query};
use ratatui::Frame;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::{App, Focus};
use crate::editor::Editor;
use crate::input::Input;
use crate::keys::{self, composing::Action};

pub(crate) struct Composing {
    editor: Editor,
}

impl Composing {
    pub(super) fn new() -> Self {
        Self { editor: Editor::new() }
    }
}

impl App {
    /// Carries out an action that a key or the palette names.
    pub(super) fn composing_act(&mut self, action: Action) {
        match action {}
    }

    /// How the palette lists `action` now, if it does. `label` is the table's.
    pub(super) fn composing_offers(&self, _action: Action, label: &str) -> Option<String> {
        Some(label.to_owned())
    }

    pub(super) fn composing_scopes(&self) -> Vec<keys::Scope> {
        if self.focus != Focus::Editor {
            return Vec::new();
        }
        self.composing.editor.chips.scope().into_iter().chain([keys::Scope::Editor]).collect()
    }

    /// Returns whether it took the input.
    pub(super) fn composing_input(&mut self, input: &Input) -> bool {
        let action = self.action_of(input);
        match input {
            Input::Paste(text) => {
                self.focus = Focus::Editor;
                self.composing.editor.paste(text).unwrap_or_else(|failure| self.fail(failure));
            }
            Input::Key(key) if self.focus == Focus::Editor && !action.is_some_and(keys::Action::is_of_an_area) => {
                let (editor, chat) = (&mut self.composing.editor, &self.chat);
                if *key == KeyCode::Char('/').into() && !editor.has_text() {
                    self.open_palette();
                } else if let Some(text) = editor.key(*key, action, |age| chat.as_ref()?.transcript.prompt(age)) {
                    self.submit(text);
                }
            }
            _ => return false,
        }
        true
    }

    /// Sees each event, of any session, once the shared state shows it.
    pub(super) fn composing_event(&mut self, _event: &Event) {}

    pub(super) fn composing_changes_at(&self) -> Option<Instant> {
        None
    }

    /// Puts a prompt back into the editor, before what is there.
    pub(crate) fn restore_draft(&mut self, Prompt { text, attachments }: Prompt) {
        self.composing.editor.restore(&text);
        self.composing.editor.chips.add(attachments);
        self.focus = Focus::Editor;
    }

    pub(super) fn composer_height(&mut self, width: u16, max_height: u16) -> u16 {
        let editor = &mut self.composing.editor;
        editor.height(width).min(max_height) + u16::from(!editor.chips.is_empty())
    }

    /// Drawn after the other panes, so that a popup may cover them.
    pub(super) fn draw_composer(&mut self, frame: &mut Frame, area: Rect) {
        let placeholder = if self.turn().is_some() { "Add to the request" } else { "What shall we work on?" };
        let (editor, focused) = (&mut self.composing.editor, self.dialogs.is_empty() && self.focus == Focus::Editor);
        let chips = u16::from(!editor.chips.is_empty() && area.height > 1);
        frame.render_widget(editor.chips.line(&self.theme), Rect { height: chips, ..area });
        editor.draw(
            frame,
            Rect { y: area.y + chips, height: area.height - chips, ..area },
            placeholder,
            focused,
            &self.theme,
        );
    }

    fn submit(&mut self, text: String) {
        if matches!(text.trim(), "exit" | "quit") {
            self.ask_to_quit();
        } else if let Some(invocation) = Invocation::parse(std::slice::from_ref(&text)) {
            self.ask(Query::Invoke { invocation });
        } else {
            let attachments = self.composing.editor.chips.take();
            self.post(Prompt { text, attachments });
        }
    }
}
