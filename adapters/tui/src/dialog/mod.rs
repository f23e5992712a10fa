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
mod trust;
pub(crate) mod typing_guard;
mod welcome;
mod yolo;

use std::any::Any;

use crush_domain::command::Invocation;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Answer, Command};
use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::Span;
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
pub(crate) use self::trust::Trust;
pub(crate) use self::welcome::Welcome;
pub(crate) use self::yolo::Yolo;
use crate::app::Then;
use crate::ink;
use crate::input::Input;
use crate::keys::{self, Action, Errand, Keymap, Scope};
use crate::syntax::Code;
use crate::text::shorten;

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

    /// Sees the answer to any query.
    fn answered(&mut self, _answer: &Answer) {}

    /// The code that it last drew without colours.
    fn uncolored(&mut self) -> Vec<Code> {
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
    Perform(Errand),
    Invoke(Invocation),
    /// Text to send.
    Prompt(String),
    /// Text for the editor.
    Draft(String),
    DeclineInitialization,
}

/// The open dialogs, at most one of each type. The last is on top, and takes all input.
#[derive(Default)]
pub(crate) struct Stack(Vec<Box<dyn Dialog>>);

impl Stack {
    pub(crate) fn open<D: Dialog>(&mut self, dialog: D) {
        self.close::<D>();
        self.0.push(Box::new(dialog));
    }

    pub(crate) fn close<D: Dialog>(&mut self) {
        self.0.retain(|dialog| !is::<D>(dialog.as_ref()));
    }

    pub(crate) fn close_top(&mut self) {
        self.0.pop();
    }

    pub(crate) fn has<D: Dialog>(&self) -> bool {
        self.0.iter().any(|dialog| is::<D>(dialog.as_ref()))
    }

    pub(crate) fn get_mut<D: Dialog>(&mut self) -> Option<&mut D> {
        self.0.iter_mut().find_map(|dialog| (dialog.as_mut() as &mut dyn Any).downcast_mut())
    }

    pub(crate) fn top_is<D: Dialog>(&self) -> bool {
        self.0.last().is_some_and(|dialog| is::<D>(dialog.as_ref()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` when no dialog is open.
    pub(crate) fn input(&mut self, input: &Input) -> Option<Reaction> {
        self.0.last_mut().map(|dialog| dialog.input(input))
    }

    pub(crate) fn answered(&mut self, answer: &Answer) {
        self.0.iter_mut().for_each(|dialog| dialog.answered(answer));
    }

    /// Draws the top dialog only, since two at once would each claim the cursor and the help line.
    pub(crate) fn draw(&mut self, frame: &mut Frame, keys: &Keymap, uncolored: &mut Vec<Code>) {
        if let Some(dialog) = self.0.last_mut() {
            draw_with_help(dialog.as_mut(), frame, keys);
            uncolored.append(&mut dialog.uncolored());
        }
    }
}

fn is<D: Dialog>(dialog: &dyn Dialog) -> bool {
    (dialog as &dyn Any).is::<D>()
}

pub(crate) fn draw_with_help(dialog: &mut dyn Dialog, frame: &mut Frame, keys: &Keymap) {
    let mut screen = frame.area();
    // What lies behind recedes.
    frame.buffer_mut().set_style(screen, ink::MUTED.not_bold().bg(Color::Reset));
    if screen.height >= ROOMY_HEIGHT {
        screen.height -= 1;
        let row = Rect { y: screen.bottom(), height: 1, ..screen }.inner(Margin::new(2, 0));
        frame.render_widget(keys.help(dialog.scopes(), row.width.into()), row);
    }
    dialog.draw(frame, screen);
}

/// Draws a titled box in the middle of `screen`, as near the given size as fits, and returns its inside.
pub(crate) fn draw_box(frame: &mut Frame, screen: Rect, title: &str, (width, height): (u16, u16)) -> Rect {
    let area = screen.centered(Constraint::Length(width), Constraint::Length(height));
    let title = format!(" {} ", shorten(title, area.width.saturating_sub(BORDER_COLUMNS).into()));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(ink::ACCENT)
        .padding(Padding::horizontal(1))
        .title(Span::styled(title, ink::ACCENT.bold()));
    let inside = block.inner(area);
    // A column more on each side, so that no wide character behind lies half under the border.
    frame.render_widget(Clear, area.outer(Margin::new(1, 0)).intersection(screen));
    frame.render_widget(block, area);
    inside
}
