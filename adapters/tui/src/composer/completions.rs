//! The paths on offer for an `@`.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear};

use super::editor::Editor;
use super::ranking::rank;
use crate::keys::Action;
use crate::theme::styles;
use crate::widgets::text::{display_width, draw_lines, shorten, shorten_start};

const MAX_ROWS: usize = 10;
const WIDTHS: (usize, usize) = (24, 100);

#[derive(Default)]
pub(crate) struct Completions {
    /// `None` until the first list arrives.
    paths: Option<Arc<[String]>>,
    popup: Option<Popup>,
    is_ranking: bool,
}

#[derive(Default)]
struct Popup {
    query: String,
    /// What follows the `@` now: the query, or a path that was put in its place.
    written: String,
    ranked: Option<Ranked>,
    selected: usize,
}

pub(crate) struct Ranked {
    query: String,
    paths: Arc<[String]>,
    matches: Vec<String>,
}

impl Ranked {
    fn new(query: String, paths: Arc<[String]>) -> Self {
        Self { matches: rank(&paths, &query), query, paths }
    }
}

impl Popup {
    fn matches(&self) -> &[String] {
        self.ranked.as_ref().map_or(&[], |ranked| &ranked.matches)
    }

    fn is_current(&self) -> bool {
        self.ranked.as_ref().is_some_and(|ranked| ranked.query == self.query)
    }
}

impl Completions {
    pub(super) fn open(&mut self) {
        self.popup = Some(Popup::default());
    }

    pub(super) fn close(&mut self) {
        self.popup = None;
    }

    /// With nothing to offer it leaves the keys alone, so that a prompt that ends in `@someone` is sent.
    pub(super) fn is_shown(&self) -> bool {
        self.popup.as_ref().is_some_and(|popup| !popup.is_current() || !popup.matches().is_empty())
    }

    pub(crate) fn set_paths(&mut self, paths: Arc<[String]>) {
        self.paths = Some(paths);
    }

    /// Keeps up with an edit.
    pub(crate) fn sync_with(&mut self, editor: &Editor) {
        match (&mut self.popup, editor.word().strip_prefix('@')) {
            (Some(popup), Some(word)) if word != popup.written => {
                (popup.query, popup.written, popup.selected) = (word.to_owned(), word.to_owned(), 0);
            }
            (_, Some(_)) => {}
            (_, None) => self.close(),
        }
    }

    /// The search that is due, which is for another thread. Its result goes to [`Completions::ranked`].
    pub(crate) fn start_ranking(&mut self) -> Option<impl FnOnce() -> Ranked + use<>> {
        let (popup, paths) = (self.popup.as_ref().filter(|_| !self.is_ranking)?, self.paths.clone()?);
        let is_done = popup.is_current() && popup.ranked.as_ref().is_some_and(|it| Arc::ptr_eq(&it.paths, &paths));
        let query = popup.query.clone();
        self.is_ranking = !is_done;
        self.is_ranking.then_some(|| Ranked::new(query, paths))
    }

    pub(crate) fn finish_ranking(&mut self, ranked: Ranked) {
        self.is_ranking = false;
        if let Some(popup) = &mut self.popup {
            // A fresh list of files must not move the selection off its path.
            let chosen = popup.matches().get(popup.selected).filter(|_| popup.selected > 0);
            popup.selected = ranked.matches.iter().position(|path| Some(path) == chosen).unwrap_or(0);
            popup.ranked = Some(ranked);
        }
    }

    /// Before a key that depends on the matches, since it may come sooner than the search.
    pub(crate) fn rank_now(&mut self) {
        if let (Some(popup), Some(paths)) = (self.popup.as_mut().filter(|popup| !popup.is_current()), &self.paths) {
            popup.ranked = Some(Ranked::new(popup.query.clone(), Arc::clone(paths)));
        }
    }

    /// Returns the path that was accepted.
    pub(super) fn act(&mut self, action: Action, editor: &mut Editor) -> Option<String> {
        let popup = self.popup.as_mut()?;
        let step = match action {
            Action::Previous => -1,
            Action::Next => 1,
            Action::Insert(step) if popup.written != popup.query => step,
            _ => 0,
        };
        popup.selected = (popup.selected as isize + step).rem_euclid(popup.matches().len().max(1) as isize) as usize;
        match (action, popup.matches().get(popup.selected).cloned()) {
            (Action::Accept, Some(path)) => {
                editor.replace(&format!("@{}", popup.written), &format!("{path} "));
                self.close();
                return Some(path);
            }
            (Action::Insert(_), Some(path)) => {
                editor.replace(&popup.written, &path);
                popup.written = path;
            }
            (Action::Back, _) => self.close(),
            _ => {}
        }
        None
    }

    /// Its text starts at column `x` if there is room, and it ends above row `bottom`.
    pub(super) fn draw(&self, frame: &mut Frame, x: u16, bottom: u16) {
        let Some(popup) = &self.popup else { return };
        let (screen, matches) = (frame.area(), popup.matches());
        let rows = matches.len().clamp(1, MAX_ROWS).min(bottom.saturating_sub(2).into());
        let shown = || matches.iter().enumerate().skip((popup.selected + 1).saturating_sub(rows)).take(rows);
        let widest = shown().map(|(_, path)| display_width(path)).max().unwrap_or(0);
        let width = ((widest + 4).clamp(WIDTHS.0, WIDTHS.1) as u16).min(screen.width);
        let height = (rows as u16 + 2).min(bottom);
        let area = Rect::new(x.saturating_sub(2).min(screen.width - width), bottom - height, width, height);
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(styles::SUBTLE);
        let (inside, room) = (block.inner(area), usize::from(width).saturating_sub(4));
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);

        let line = |(index, path): (usize, &String)| {
            let path = shorten_start(&shorten(path, 4096), room);
            let (folder, name) = path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1));
            let styles = if index == popup.selected { [styles::SELECTED; 2] } else { [styles::MUTED, styles::TEXT] };
            let name = format!("{name}{} ", " ".repeat(room.saturating_sub(display_width(&path))));
            Line::from(vec![Span::styled(format!(" {folder}"), styles[0]), Span::styled(name, styles[1])])
        };
        let mut lines: Vec<_> = shown().map(line).collect();
        lines.extend(matches.is_empty().then(|| Line::styled(" Looking for files…", styles::MUTED)));
        draw_lines(frame, inside, &lines);
    }
}
