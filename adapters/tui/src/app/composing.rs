//! Writing a prompt, and recalling an earlier one.

use crush_ports::protocol::{Answer, Command, Prompt, Query};

use super::{App, Focus};
use crate::composer::ComposerAction;
use crate::dialog::Menu;
use crate::dialog::picker::Entry;
use crate::input::Input;
use crate::keys::{Action, AppCommand};

const HISTORY_WIDTH: u16 = 100;

impl App {
    pub(super) fn compose(&mut self, input: &Input, action: Option<Action>) {
        let Input::Key(key) = input else {
            if let Input::Paste(text) = input {
                self.paste(text);
            }
            return;
        };
        if action == Some(Action::Previous) && self.chat.is_none() && self.history.is_none() {
            let input = input.clone();
            return self.load_history(move |app| app.input(&input));
        }
        let (chat, all) = (&self.chat, self.history.as_deref().unwrap_or_default());
        let history =
            |age| chat.as_ref().map_or_else(|| all.get(age).cloned(), |chat| chat.transcript.prompts().nth(age));
        match self.composer.handle_key(*key, action, history) {
            Some(ComposerAction::Send) => self.submit(),
            Some(ComposerAction::OpenPalette) => self.perform(AppCommand::Palette),
            Some(ComposerAction::ListFiles) => self.list_files(),
            Some(ComposerAction::Attach(path)) => self.attach_file(path),
            None => {}
        }
        self.draft_changed();
    }

    fn submit(&mut self) {
        let is_shell = self.composer.editor.is_shell();
        if !self.composer.has_text() {
            if !self.composer.chips.is_empty() {
                self.info("Say what to do with the image.");
            }
            return;
        }
        if is_shell && (self.composer.editor.text()[1..].trim().is_empty() || !self.is_idle()) {
            return;
        }
        let prompt = self.composer.take();
        if is_shell {
            self.chat.iter_mut().for_each(|chat| chat.transcript.follow_bottom());
            let command = prompt.text[1..].trim_start().to_owned();
            self.start_turn(Command::RunShell { session: self.session_id(), command }, prompt);
        } else if matches!(prompt.text.trim(), "exit" | "quit") {
            self.composer.chips.add(prompt.attachments);
            self.ask_to_quit();
        } else {
            self.attaching.drafts_sent += 1;
            self.dispatch(prompt);
        }
    }

    /// Puts a prompt back into the editor, before what is there.
    pub(super) fn restore_draft(&mut self, prompt: Prompt) {
        self.composer.restore(prompt);
        self.set_focus(Focus::Editor);
        self.draft_changed();
    }

    pub(super) fn edit_externally(&mut self) {
        let (Some(editor), text) = (self.desktop.editor.clone(), self.composer.editor.text()) else { return };
        self.away(
            move || editor.edit(&text),
            |app, edited| match edited {
                Ok(text) => {
                    app.composer.editor.set("");
                    app.restore_draft(text.trim_end().into());
                }
                Err(failure) => app.fail(failure),
            },
        );
    }

    fn load_history(&mut self, then: impl FnOnce(&mut App) + Send + 'static) {
        self.query_then(Query::PromptHistory, |app, answer| {
            app.history = Some(match answer.map_err(|failure| app.fail(failure)) {
                Ok(Answer::PromptHistory(prompts)) => prompts,
                _ => Vec::new(),
            });
            then(app);
        });
    }

    pub(super) fn search_history(&mut self) {
        let choose = |app: &mut App, prompt: String| {
            app.composer.editor.show_history_entry(0, &prompt);
            app.set_focus(Focus::Editor);
        };
        self.dialogs.open(Menu::new("Prompt history", Vec::new(), choose).with_width(HISTORY_WIDTH));
        self.load_history(|app| {
            if let (Some(menu), Some(prompts)) = (app.dialogs.get_mut::<Menu<String>>(), &app.history) {
                menu.picker.set_entries(
                    prompts.iter().map(|prompt| Entry::plain(prompt.clone(), prompt, "", false)).collect(),
                );
            }
        });
    }
}
