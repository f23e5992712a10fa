//! Lays out Markdown while it streams in, without parsing all of it again at each update.
//!
//! A top-level block is *finished* once an independent block has begun after it on a complete line. The rows of
//! finished text are kept, and that text is never parsed again. A block that outgrows [`WINDOW_BYTES`] is cut and
//! finished in chunks, so that the work for each update is bounded. Where it is cut depends only on the text, and not
//! on how the text arrived.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod inline;
mod outline;
mod parser;
mod render;
mod row_writer;
mod table;
#[cfg(test)]
mod tests;

use crush_domain::text::head;

use self::outline::{Cut, Outline, is_independent_block};
use self::parser::normalize_line_ends;
use self::render::{BlockJoin, render};
use crate::widgets::row::Row;
use crate::widgets::syntax::HighlightedCode;

/// The most text that is searched for finished blocks at once.
const WINDOW_BYTES: usize = 8 * 1024;

/// The layout of one Markdown text that grows at its end.
#[derive(Default)]
pub(crate) struct Markdown {
    width: usize,
    /// The rows of the finished text, followed by those of the rest.
    rows: Vec<Row>,
    finished_rows: usize,
    finished_bytes: usize,
    /// The code blocks in the unfinished text. The next update reuses them, so that they keep their colours.
    unfinished_code: Vec<HighlightedCode>,
    /// After a block was cut, this is put before the rest of it so that it still parses as that kind of block. It is a
    /// code fence or the head of a table.
    reopening: String,
    /// How the unfinished text follows the finished rows.
    join: BlockJoin,
    #[cfg(test)]
    parsed_bytes: usize,
}

impl Markdown {
    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Brings the rows up to date. `source` must start with the source of the last update.
    pub(crate) fn update(&mut self, source: &str, width: usize) {
        if width != self.width {
            *self = Self { width, ..Self::default() };
        }
        self.rows.truncate(self.finished_rows);
        loop {
            let unfinished = &source[self.finished_bytes..];
            self.finish_first_window(unfinished);
            if unfinished.len() <= WINDOW_BYTES {
                break;
            }
        }
        self.finished_rows = self.rows.len();
        let unfinished = self.reopened(&source[self.finished_bytes..]);
        self.unfinished_code = self.render(&unfinished);
    }

    /// Finishes as much as it can of the first window of `unfinished`. If there is more than a window of text, it
    /// always finishes some.
    fn finish_first_window(&mut self, unfinished: &str) {
        let window = head(unfinished, WINDOW_BYTES);
        let overflows = window.len() < unfinished.len();
        let end = match window.rfind('\n') {
            Some(newline) => newline + 1,
            None if overflows => window.rfind(' ').map_or(window.len(), |space| space + 1),
            None => return,
        };
        let text = self.reopened(&window[..end]);
        let reopening_len = self.reopening.len();
        let outline = Outline::of(&text);
        #[cfg(test)]
        {
            self.parsed_bytes += text.len();
        }

        // When the window overflows and has no independent block, the start of any block has to do as a boundary.
        let any_block_will_do =
            overflows && !outline.later_blocks(reopening_len).any(|start| is_independent_block(&text, start));
        let mut finished = 0;
        for start in outline.later_blocks(reopening_len) {
            if any_block_will_do || is_independent_block(&text, start) {
                self.finish(&text[finished..start], String::new(), BlockJoin::NewBlock);
                finished = start;
            }
        }
        if finished == 0 && overflows {
            let Cut { end, reopening, join } = outline.cut_block(&text, reopening_len);
            self.finish(&text[..end], reopening, join);
        }
    }

    /// Returns unfinished text as the parser must see it.
    fn reopened(&self, unfinished: &str) -> String {
        normalize_line_ends(&[&self.reopening, unfinished].concat())
    }

    /// Renders `text`, which starts with the current reopening, for the last time. The other two arguments are for the
    /// text that follows it.
    fn finish(&mut self, text: &str, reopening: String, join: BlockJoin) {
        self.render(text);
        self.finished_bytes += text.len() - self.reopening.len();
        self.reopening = reopening;
        self.join = join;
    }

    /// Appends the rows of `text`, and returns its code blocks.
    fn render(&mut self, text: &str) -> Vec<HighlightedCode> {
        #[cfg(test)]
        {
            self.parsed_bytes += text.len();
        }
        render(text, self.join, self.width, &mut self.rows, &mut self.unfinished_code)
    }
}
