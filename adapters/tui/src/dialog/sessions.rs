//! Lists the project's sessions, to open, rename or delete one. The filter also searches their messages.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crush_domain::recall::{Hit, Kind};
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{Command, SessionList};
use crush_ports::recall::Found;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::picker::{BUSY_MARK, Entry, Picker};
use super::{AgentAction, Dialog, Reaction, RootChoice};
use crate::effect::{DialogEffect, DialogResult, Effect};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::text::shorten;
use crate::widgets::text_field::TextField;

/// A search waits for a pause in typing this long. It is also repeated at this rate while the index is catching up.
const SEARCH_DELAY: Duration = Duration::from_millis(120);
const DELETE_WIDTH: u16 = 60;
const MAX_TITLE_WIDTH: usize = 200;

/// The session picker.
pub(crate) struct Sessions {
    picker: Picker<SessionId>,
    open_session: Option<SessionId>,
    busy_sessions: Vec<SessionId>,
    /// One entry for each session, which the filter finds by its title.
    session_entries: Vec<Entry<SessionId>>,
    /// What the filter's text has found in the sessions' messages.
    hits: Vec<Hit>,
    mode: Mode,
}

enum Mode {
    Choosing,
    Renaming { session: SessionId, title: Box<TextField> },
    Deleting { session: SessionId, question: Pager, buttons: Buttons },
}

impl Sessions {
    pub(crate) fn new(open_session: Option<SessionId>) -> Self {
        Self {
            picker: Picker::new("This project has no sessions yet"),
            open_session,
            busy_sessions: Vec::new(),
            session_entries: Vec::new(),
            hits: Vec::new(),
            mode: Mode::Choosing,
        }
    }

    pub(super) fn show_list(&mut self, list: SessionList) {
        let selected = self.picker.selected().map(|entry| entry.value.clone());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        self.session_entries = list.sessions.iter().map(|session| self.session_entry(session, &list, now)).collect();
        self.busy_sessions = list.busy;
        self.fill_picker();
        // The selection follows its session, which renaming may have moved.
        if let Some(id) = selected
            && list.sessions.iter().any(|session| session.id == id)
        {
            self.picker.select(|entry| entry.value == id);
        }
    }

    fn session_entry(&self, session: &Session, list: &SessionList, now: i64) -> Entry<SessionId> {
        let is_current = self.open_session.as_ref() == Some(&session.id);
        let mut detail = if list.busy.contains(&session.id) {
            format!("{BUSY_MARK} working")
        } else {
            format_age(now.saturating_sub(session.updated_at))
        };
        // That the user is alone in their own session is not worth pointing out.
        let viewers = list.viewers.get(&session.id).copied().unwrap_or(0);
        if viewers > usize::from(is_current) {
            detail = format!("{viewers} attached · {detail}");
        }
        Entry {
            value: session.id.clone(),
            label: session.title.clone(),
            detail,
            group: String::new(),
            keywords: session.title.clone(),
            is_current,
        }
    }

    /// Returns the search for `text`, unless the user has typed on since.
    pub(super) fn start_search(&self, text: String) -> Option<Effect> {
        if text != self.picker.filter_text() {
            return None;
        }
        Some(DialogEffect::SearchSessions(text).into())
    }

    /// Shows what was found for `text`. If the index is still catching up, it returns the timer for another search.
    pub(super) fn show_found(&mut self, text: String, found: Found) -> Option<Effect> {
        if text == self.picker.filter_text() {
            self.hits = found.hits;
            self.fill_picker();
        }
        if found.is_partial { Some(search_timer(text)) } else { None }
    }

    /// Lists the sessions, and after them each hit under the title of its session.
    fn fill_picker(&mut self) {
        let mut hit_entries = Vec::new();
        for hit in self.hits.iter().filter(|hit| hit.kind != Kind::Title) {
            if let Some(session) = self.session_entries.iter().find(|entry| entry.value == hit.session) {
                hit_entries.push(Entry { label: hit.snippet.clone(), group: session.label.clone(), ..session.clone() });
            }
        }
        self.picker.set_entries_and_pinned(self.session_entries.clone(), hit_entries);
    }

    fn handle_list_input(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        let action = self.picker.handle_click(input).or(action);
        match (action, self.picker.selected()) {
            (Some(Action::Back), _) => return Reaction::Close,
            (Some(Action::Accept), Some(entry)) => {
                let session = entry.value.clone();
                return Reaction::done(RootChoice::Agent { session, folder: None, action: AgentAction::Open });
            }
            (Some(Action::Rename), Some(entry)) => self.mode = Mode::renaming(entry),
            (Some(Action::Delete), Some(entry)) if self.busy_sessions.contains(&entry.value) => {
                return Reaction::Warn("That session is still working, so it cannot be deleted.");
            }
            (Some(Action::Delete), Some(entry)) => self.mode = Mode::deleting(entry),
            _ => return self.handle_filter_input(input, action),
        }
        Reaction::Handled
    }

    fn handle_filter_input(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        let before = self.picker.filter_text();
        self.picker.handle_input(input, action);
        let text = self.picker.filter_text();
        if text == before {
            return Reaction::Handled;
        }
        self.hits.clear();
        self.fill_picker();
        Reaction::run(search_timer(text))
    }
}

/// Both modes take the title from the entry's keywords, since the label of a hit is a snippet.
impl Mode {
    fn renaming(entry: &Entry<SessionId>) -> Self {
        let title = Box::new(TextField::new(&entry.keywords.replace('\n', " ")));
        Self::Renaming { session: entry.value.clone(), title }
    }

    fn deleting(entry: &Entry<SessionId>) -> Self {
        let mut listing = Listing::default();
        listing.push_prose(&shorten(&entry.keywords, MAX_TITLE_WIDTH), styles::STRONG);
        listing.push_prose("This cannot be undone.", styles::WARNING);
        Self::Deleting {
            session: entry.value.clone(),
            question: Pager::new("Delete session?", listing, DELETE_WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Delete"), (Action::No, "Keep")], Action::No),
        }
    }
}

impl Dialog for Sessions {
    fn scopes(&self) -> &'static [Scope] {
        match self.mode {
            Mode::Choosing => &[Scope::List, Scope::Sessions],
            Mode::Renaming { .. } => &[Scope::Entry],
            Mode::Deleting { .. } => &[Scope::Buttons, Scope::YesNo],
        }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        let reaction = match &mut self.mode {
            Mode::Choosing => return self.handle_list_input(input, action),
            Mode::Renaming { session, title } => match action {
                Some(Action::Accept) => rename(session, title.text().trim()),
                Some(Action::Back) => Reaction::Handled,
                _ => {
                    title.handle_line_input(input);
                    return Reaction::Handled;
                }
            },
            Mode::Deleting { session, buttons, .. } => match buttons.handle_action(action) {
                Some(Action::Yes) => send_and_refresh(Command::DeleteSession { session: session.clone() }),
                Some(Action::No) => Reaction::Handled,
                _ => return Reaction::Handled,
            },
        };
        self.mode = Mode::Choosing;
        reaction
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        match &mut self.mode {
            Mode::Choosing => self.picker.draw(frame, screen, "Sessions"),
            Mode::Renaming { title, .. } => self.picker.draw_with_field(frame, screen, "Rename session", Some(title)),
            Mode::Deleting { question, buttons, .. } => question.draw_with_buttons(frame, screen, buttons),
        }
    }
}

fn search_timer(text: String) -> Effect {
    Effect::after(SEARCH_DELAY, DialogResult::SessionSearchDue(text))
}

fn rename(session: &SessionId, title: &str) -> Reaction {
    if title.is_empty() {
        return Reaction::Handled;
    }
    send_and_refresh(Command::RenameSession { session: session.clone(), title: title.to_owned() })
}

fn send_and_refresh(command: Command) -> Reaction {
    Reaction::Submit(vec![Effect::send(command), DialogEffect::ListSessions.into()])
}

/// Formats a span of time in its largest unit, such as `3h ago`.
fn format_age(seconds: i64) -> String {
    for (unit_seconds, unit) in [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m")] {
        if seconds >= unit_seconds {
            return format!("{}{unit} ago", seconds / unit_seconds);
        }
    }
    "just now".to_owned()
}
