//! Completes the path of a workspace file after the user types `@`.
//!
//! Ranking many paths is slow, so it is normally done on another thread. The popup shows the last ranking until the
//! next one arrives.

use std::sync::Arc;

use ratatui::Frame;

use super::editor::Editor;
use super::popup::draw_popup;
use super::ranking::rank;
use crate::keys::Action;

/// The workspace's paths, and the completion that is in progress.
#[derive(Default)]
pub(crate) struct Completions {
    /// This is `None` until the first list of files arrives.
    paths: Option<Arc<[String]>>,
    /// This is `None` while the popup is closed.
    active: Option<ActiveCompletion>,
    /// Whether a ranking is running on another thread. Only one runs at a time.
    is_ranking: bool,
}

#[derive(Default)]
struct ActiveCompletion {
    /// What the user typed after the `@`.
    query: String,
    /// What follows the `@` in the editor now. It is the query, or a match that was inserted in its place.
    text_in_editor: String,
    ranked: Option<Ranked>,
    /// The index of the selected match.
    selected: usize,
}

/// The paths that match a query, with the inputs that they were found from.
pub(crate) struct Ranked {
    query: String,
    paths: Arc<[String]>,
    matches: Vec<String>,
}

/// The inputs of a ranking, which can be sent to another thread.
pub(crate) struct RankingJob {
    query: String,
    paths: Arc<[String]>,
}

impl RankingJob {
    /// Ranks the paths. This is slow in a large workspace.
    pub(crate) fn run(self) -> Ranked {
        Ranked { matches: rank(&self.paths, &self.query), query: self.query, paths: self.paths }
    }
}

impl ActiveCompletion {
    fn matches(&self) -> &[String] {
        self.ranked.as_ref().map_or(&[], |ranked| &ranked.matches)
    }

    fn selected_path(&self) -> Option<&String> {
        self.matches().get(self.selected)
    }

    /// Returns the last ranking if it was made for the current query.
    fn current_ranking(&self) -> Option<&Ranked> {
        self.ranked.as_ref().filter(|ranked| ranked.query == self.query)
    }

    /// Moves the selection, and wraps around at either end.
    fn select_by(&mut self, step: isize) {
        let count = self.matches().len().max(1);
        self.selected = (self.selected as isize + step).rem_euclid(count as isize) as usize;
    }
}

impl Completions {
    pub(super) fn open(&mut self) {
        self.active = Some(ActiveCompletion::default());
    }

    pub(super) fn close(&mut self) {
        self.active = None;
    }

    /// Whether the popup is visible and takes keys. It hides once it is known that nothing matches, so that Enter sends
    /// a prompt that ends in `@someone`.
    pub(super) fn is_shown(&self) -> bool {
        let Some(active) = &self.active else { return false };
        active.current_ranking().is_none_or(|ranked| !ranked.matches.is_empty())
    }

    pub(crate) fn set_paths(&mut self, paths: Arc<[String]>) {
        self.paths = Some(paths);
    }

    /// Updates the query after an edit, or closes the popup if the cursor has left the word with the `@`.
    pub(crate) fn sync_with(&mut self, editor: &Editor) {
        let Some(word) = editor.word_before_cursor().strip_prefix('@') else {
            self.close();
            return;
        };
        if let Some(active) = &mut self.active
            && word != active.text_in_editor
        {
            active.query = word.to_owned();
            active.text_in_editor = word.to_owned();
            active.selected = 0;
        }
    }

    /// Returns the work of ranking the paths, if the matches are out of date and no ranking is running. The caller must
    /// run it on another thread and pass the result to [`Completions::finish_ranking`].
    pub(crate) fn start_ranking(&mut self) -> Option<RankingJob> {
        if self.is_ranking {
            return None;
        }
        let active = self.active.as_ref()?;
        let paths = self.paths.clone()?;
        if active.current_ranking().is_some_and(|ranked| Arc::ptr_eq(&ranked.paths, &paths)) {
            return None;
        }
        let query = active.query.clone();
        self.is_ranking = true;
        Some(RankingJob { query, paths })
    }

    pub(crate) fn finish_ranking(&mut self, ranked: Ranked) {
        self.is_ranking = false;
        let Some(active) = &mut self.active else { return };
        // If the user has moved the selection, a fresh list of files must leave it on the same path.
        if active.selected > 0 {
            let selected_path = active.selected_path();
            active.selected = ranked.matches.iter().position(|path| Some(path) == selected_path).unwrap_or(0);
        }
        active.ranked = Some(ranked);
    }

    /// Ranks the paths on this thread if the matches are for an older query. Call this before a key that depends on the
    /// matches, because the key may arrive before the other thread has finished.
    pub(crate) fn rank_now(&mut self) {
        if let Some(active) = &mut self.active
            && let Some(paths) = &self.paths
            && active.current_ranking().is_none()
        {
            let job = RankingJob { query: active.query.clone(), paths: Arc::clone(paths) };
            active.ranked = Some(job.run());
        }
    }

    /// Applies an action to the open popup, and returns the path if the action accepts one.
    pub(super) fn handle_action(&mut self, action: Action, editor: &mut Editor) -> Option<String> {
        let active = self.active.as_mut()?;
        match action {
            Action::Previous => active.select_by(-1),
            Action::Next => active.select_by(1),
            Action::Insert(step) => {
                // The first press inserts the selected match, and later presses move on from it.
                let has_inserted = active.text_in_editor != active.query;
                active.select_by(if has_inserted { step } else { 0 });
                let path = active.selected_path()?.clone();
                editor.replace_before_cursor(&active.text_in_editor, &path);
                active.text_in_editor = path;
            }
            Action::Accept => {
                // `rank_now` may have left the selection past the end of the matches, which this wraps around.
                active.select_by(0);
                let path = active.selected_path()?.clone();
                editor.replace_before_cursor(&format!("@{}", active.text_in_editor), &format!("{path} "));
                self.close();
                return Some(path);
            }
            Action::Back => self.close(),
            _ => {}
        }
        None
    }

    /// Draws the popup just above the row `bottom`, with its text starting at the column `x` if there is room.
    pub(super) fn draw(&self, frame: &mut Frame, x: u16, bottom: u16) {
        if let Some(active) = &self.active {
            draw_popup(frame, active.matches(), active.selected, x, bottom);
        }
    }
}
