//! Opens, renames and deletes the project's sessions.

use std::time::{SystemTime, UNIX_EPOCH};

use crush_domain::recall::{Hit, Kind};
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{Answer, Command};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::picker::{Entry, LIVE, Picker};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::text::shorten;
use crate::widgets::text_field::TextField;

pub(crate) struct Sessions {
    picker: Picker<SessionId>,
    open: Option<SessionId>,
    busy: Vec<SessionId>,
    /// By their titles.
    listed: Vec<Entry<SessionId>>,
    /// What the filter finds in their messages.
    hits: Vec<Hit>,
    mode: Mode,
}

enum Mode {
    Choosing,
    Renaming(SessionId, Box<TextField>),
    Deleting(SessionId, Pager, Buttons),
}

impl Sessions {
    pub(crate) fn new(open: Option<SessionId>) -> Self {
        Self {
            picker: Picker::new(),
            open,
            busy: Vec::new(),
            listed: Vec::new(),
            hits: Vec::new(),
            mode: Mode::Choosing,
        }
    }

    pub(crate) fn filter_text(&self) -> String {
        self.picker.filter_text()
    }

    pub(crate) fn show_hits(&mut self, text: &str, hits: Vec<Hit>) {
        if text == self.filter_text() {
            self.hits = hits;
            self.fill();
        }
    }

    /// A hit stands under its session's title.
    fn fill(&mut self) {
        let found = |hit: &Hit| {
            let session =
                self.listed.iter().find(|entry| entry.value == hit.session).filter(|_| hit.kind != Kind::Title)?;
            Some(Entry { label: hit.snippet.clone(), group: session.label.clone(), ..session.clone() })
        };
        self.picker.set_entries_with(self.listed.clone(), self.hits.iter().filter_map(found).collect());
    }

    fn choose(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        let action = if self.picker.is_double_clicked(input) { Some(Action::Accept) } else { action };
        match (action, self.picker.selected()) {
            (Some(Action::Back), _) => return Reaction::Close,
            (Some(Action::Accept), Some(entry)) => return Reaction::Open(entry.value.clone()),
            (Some(Action::Rename), Some(entry)) => {
                self.mode =
                    Mode::Renaming(entry.value.clone(), Box::new(TextField::new(&entry.keywords.replace('\n', " "))));
            }
            (Some(Action::Delete), Some(entry)) if self.busy.contains(&entry.value) => {
                return Reaction::Stay(Box::new(|app| {
                    app.warn("That session is still working, so it cannot be deleted.")
                }));
            }
            (Some(Action::Delete), Some(entry)) => {
                let mut listing = Listing::default();
                listing.push_prose(&shorten(&entry.keywords, 200), styles::STRONG);
                listing.push_prose("This cannot be undone.", styles::WARNING);
                let buttons = Buttons::new(vec![(Action::Yes, "Delete"), (Action::No, "Keep")], Action::No);
                self.mode =
                    Mode::Deleting(entry.value.clone(), Pager::new("Delete session?".into(), listing, 60), buttons);
            }
            _ => {
                let before = self.filter_text();
                self.picker.input(input, action);
                let text = self.filter_text();
                if text != before {
                    self.show_hits(&text, Vec::new());
                    return Reaction::Stay(Box::new(|app| app.search_sessions(text)));
                }
            }
        }
        Reaction::Handled
    }
}

impl Dialog for Sessions {
    fn scopes(&self) -> &'static [Scope] {
        match self.mode {
            Mode::Choosing => &[Scope::List, Scope::Sessions],
            Mode::Renaming(..) => &[Scope::Entry],
            Mode::Deleting(..) => &[Scope::Buttons, Scope::YesNo],
        }
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let action = self.action(input);
        let command = match &mut self.mode {
            Mode::Choosing => return self.choose(input, action),
            Mode::Renaming(session, field) => match action {
                Some(Action::Accept) => Some(field.text().trim().to_owned())
                    .filter(|title| !title.is_empty())
                    .map(|title| Command::RenameSession { session: session.clone(), title }),
                Some(Action::Back) => None,
                _ => {
                    field.handle_line_input(input);
                    return Reaction::Handled;
                }
            },
            Mode::Deleting(session, _, buttons) => match buttons.resolve(action) {
                Some(Action::Yes) => Some(Command::DeleteSession { session: session.clone() }),
                Some(Action::No) => None,
                _ => return Reaction::Handled,
            },
        };
        self.mode = Mode::Choosing;
        command.map_or(Reaction::Handled, Reaction::Send)
    }

    fn answered(&mut self, answer: &Answer) {
        let Answer::Sessions(crush_ports::protocol::SessionList { sessions, busy, viewers }) = answer else { return };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        let detail = |session: &Session| {
            let state = if busy.contains(&session.id) {
                format!("{LIVE} working")
            } else {
                age(now.saturating_sub(session.updated_at))
            };
            // Alone in one's own session is nothing to point out.
            let usual = usize::from(self.open.as_ref() == Some(&session.id));
            viewers
                .get(&session.id)
                .filter(|&&count| count > usual)
                .map_or(state.clone(), |count| format!("{count} attached · {state}"))
        };
        let entry = |session: &Session| Entry {
            value: session.id.clone(),
            label: session.title.clone(),
            detail: detail(session),
            group: String::new(),
            keywords: session.title.clone(),
            current: self.open.as_ref() == Some(&session.id),
        };
        self.busy.clone_from(busy);
        let selected = self.picker.selected().map(|entry| entry.value.clone());
        self.listed = sessions.iter().map(entry).collect();
        self.fill();
        // Renaming may have moved it.
        if let Some(id) = selected.filter(|id| sessions.iter().any(|session| session.id == *id)) {
            self.picker.select(|entry| entry.value == id);
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let (title, field) = match &mut self.mode {
            Mode::Choosing => ("Sessions", None),
            Mode::Renaming(_, field) => ("Rename session", Some(&**field)),
            Mode::Deleting(_, pager, buttons) => {
                pager.draw(frame, screen, |width, rows| buttons.lines(width, rows));
                return;
            }
        };
        self.picker.draw(frame, screen, (title, "This project has no sessions yet"), field);
    }
}

fn age(seconds: i64) -> String {
    let units = [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m")];
    let unit = units.iter().find(|unit| seconds >= unit.0);
    unit.map_or_else(|| "just now".to_owned(), |(size, name)| format!("{}{name} ago", seconds / size))
}
