//! Dialogs. Each owns its state, keys and drawing, and answers input with a [`Reaction`].

mod arguments;
mod buttons;
mod help;
mod images;
mod initialize;
mod jobs;
mod key_entry;
mod menu;
mod models;
mod pager;
mod palette;
mod permission;
pub(crate) mod picker;
mod queue;
mod quit;
mod review;
mod rewind;
mod sessions;
mod sign_in;
mod stack;
mod trust;
mod welcome;
mod yolo;

use std::any::Any;

use crush_domain::extension::command::Invocation;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Answer, Command};
use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

pub(crate) use self::arguments::Arguments;
pub(crate) use self::help::Help;
pub(crate) use self::images::{Images, PREVIEW_PIXELS};
pub(crate) use self::initialize::Initialize;
pub(crate) use self::jobs::Jobs;
pub(crate) use self::key_entry::KeyEntry;
pub(crate) use self::menu::Menu;
pub(crate) use self::models::{Models, Offer};
pub(crate) use self::palette::Palette;
pub(crate) use self::permission::Permission;
pub(crate) use self::queue::Queue;
pub(crate) use self::quit::Quit;
pub(crate) use self::review::Review;
pub(crate) use self::rewind::Rewind;
pub(crate) use self::sessions::Sessions;
pub(crate) use self::sign_in::SignIn;
pub(crate) use self::stack::Stack;
pub(crate) use self::trust::Trust;
pub(crate) use self::welcome::Welcome;
pub(crate) use self::yolo::Yolo;
use crate::app::Then;
use crate::input::Input;
use crate::keys::{self, Action, AppCommand, Keymap, Scope};
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::text::shorten;

/// The rows and columns that a dialog's border and padding take.
pub(crate) const BORDER_ROWS: u16 = 2;
pub(crate) const BORDER_COLUMNS: u16 = 4;
/// In a window lower than this, a dialog also takes the help line's row.
const ROOMY_HEIGHT: u16 = 10;

pub(crate) trait Dialog: Any + Send {
    /// The keys that apply now.
    fn scopes(&self) -> &'static [Scope];

    fn input(&mut self, input: &Input) -> Reaction;

    /// Draws itself somewhere within `screen`.
    fn draw(&mut self, frame: &mut Frame, screen: Rect);

    /// Tells the dialog whether keys reach it, so that it highlights no answer while they do not.
    fn set_focused(&mut self, _is_focused: bool) {}

    /// Sees the answer to any query.
    fn answered(&mut self, _answer: &Answer) {}

    /// The code that it last drew without colours.
    fn uncolored(&mut self) -> Vec<HighlightedCode> {
        Vec::new()
    }

    fn action(&self, input: &Input) -> Option<Action> {
        match input {
            Input::Key(key) => keys::action(self.scopes(), *key),
            Input::Wheel(rows) => Some(Action::Scroll(keys::Scroll::Lines(*rows))),
            _ => None,
        }
    }
}

pub(crate) enum Reaction {
    Handled,
    Close,
    /// The dialog closes, and the input goes to what lies under it.
    GiveWay,
    /// The dialog stays open.
    Send(Command),
    /// The dialog closes, and then this runs.
    Do(Then),
    /// This runs, and the dialog stays open.
    Stay(Then),
    Quit,
    Open(SessionId),
    Trust(bool),
    Perform(AppCommand),
    Invoke(Invocation),
    /// Text to send.
    Prompt(String),
    /// Text for the editor.
    Draft(String),
    DeclineInitialization,
}

/// The line under a waiting prompt that tells how to answer it. `key` is empty if the user has unbound it.
pub(crate) fn answer_hint(key: &str) -> Line<'static> {
    let action = match key {
        "" => " Choose Answer in the command palette ".to_owned(),
        key => format!(" Press {key} to answer "),
    };
    let aside = "  Until then, what you type goes to your message.";
    Line::from(vec![Span::styled(action, styles::Role::Warning.badge()), Span::styled(aside, styles::MUTED)])
}

pub(crate) fn draw_with_help(dialog: &mut dyn Dialog, frame: &mut Frame, keys: &Keymap) {
    let mut screen = frame.area();
    // What lies behind recedes.
    frame.buffer_mut().set_style(screen, styles::MUTED.not_bold().bg(Color::Reset));
    if screen.height >= ROOMY_HEIGHT {
        screen.height -= 1;
        let row = Rect { y: screen.bottom(), height: 1, ..screen }.inner(Margin::new(2, 0));
        frame.render_widget(keys.help_line(dialog.scopes(), row.width.into()), row);
    }
    dialog.draw(frame, screen);
}

/// Draws a titled box in the middle of `screen`, as near the given size as fits, and returns its inside.
pub(crate) fn draw_box(frame: &mut Frame, screen: Rect, title: &str, (width, height): (u16, u16)) -> Rect {
    let area = screen.centered(Constraint::Length(width), Constraint::Length(height));
    let title = format!(" {} ", shorten(title, area.width.saturating_sub(BORDER_COLUMNS).into()));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(styles::ACCENT)
        .padding(Padding::horizontal(1))
        .title(Span::styled(title, styles::ACCENT.bold()));
    let inside = block.inner(area);
    // A column more on each side, so that no wide character behind lies half under the border.
    frame.render_widget(Clear, area.outer(Margin::new(1, 0)).intersection(screen));
    frame.render_widget(block, area);
    inside
}
