//! Asks whether to trust a project's files, on a screen of its own, before there is a workspace.

use crossterm::event::KeyCode;
use crush_domain::failure::Failure;
use crush_ports::protocol::TrustRequest;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin};

use crate::Options;
use crate::dialog::{Reaction, Stack, Trust, answer_hint};
use crate::event_loop::{is_quit, lost};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Keymap, Scope};
use crate::terminal::Screen;
use crate::theme::Theme;
use crate::widgets::text::BaseDirs;
use crate::widgets::text_field::TextField;

const MAX_DRAFT_ROWS: usize = 3;
const PAGE_ROWS: isize = 10;

/// People start typing their prompt right after starting the program. Such text answers nothing: it is shown under
/// the question, and added to `typed_ahead` for the editor.
pub(crate) async fn ask(
    screen: &mut impl Screen,
    request: &TrustRequest,
    options: &Options,
    typed_ahead: &mut Vec<Input>,
) -> Result<bool, Failure> {
    let theme = Theme::basic(options.colors);
    let keys = Keymap::default();
    let mut dialogs = Stack::default();
    dialogs.open_prompt(Trust::new(request, &BaseDirs { cwd: None, home: options.home.clone() }));
    let mut draft = TextField::new("");
    loop {
        let paint = |frame: &mut Frame| {
            draw(frame, &mut dialogs, &draft, &keys);
            theme.apply(frame.buffer_mut());
        };
        screen.draw(paint).map_err(lost)?;
        let mut inputs = screen.input().await.map_err(lost)?.into_iter();
        while let Some(input) = inputs.next() {
            if is_quit(&input) {
                return Err(Failure::new("cancelled"));
            }
            let action = input.key().and_then(|key| keys.action(&[Scope::Prompt], key));
            if action == Some(Action::Run(AppCommand::Answer)) {
                dialogs.set_answering(dialogs.is_waiting());
                continue;
            }
            match dialogs.input(&input) {
                Some(Reaction::Trust(is_trusted)) => {
                    if !draft.text().trim().is_empty() {
                        typed_ahead.push(Input::Paste(draft.text()));
                    }
                    typed_ahead.extend(inputs);
                    return Ok(is_trusted);
                }
                Some(_) => {}
                None => type_or_scroll(&input, &mut draft, &mut dialogs),
            }
        }
    }
}

fn type_or_scroll(input: &Input, draft: &mut TextField, dialogs: &mut Stack) {
    match input {
        Input::Key(key) => match key.code {
            KeyCode::PageUp => dialogs.scroll(-PAGE_ROWS),
            KeyCode::PageDown => dialogs.scroll(PAGE_ROWS),
            // Enter sends nothing from here, since the user may have mistaken it for a way to answer.
            KeyCode::Enter if !draft.textarea.is_empty() => draft.insert("\n"),
            _ => draft.handle_key(*key),
        },
        Input::Paste(text) => draft.insert(text),
        Input::Wheel(rows) => dialogs.scroll(*rows),
        Input::Mouse(_) | Input::Report(_) => {}
    }
}

fn draw(frame: &mut Frame, dialogs: &mut Stack, draft: &TextField, keys: &Keymap) {
    let draft_rows = draft.textarea.lines().len().min(MAX_DRAFT_ROWS) as u16;
    let rows = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(draft_rows)];
    let [above, hint_row, draft_area] = Layout::vertical(rows).areas(frame.area());
    if dialogs.is_waiting() {
        let margin = Margin::new(2, 0);
        frame.render_widget(answer_hint(keys.key_for(AppCommand::Answer)), hint_row.inner(margin));
        draft.draw(frame, draft_area.inner(margin), "", true);
    }
    dialogs.draw(frame, above, keys, &mut Vec::new());
}
