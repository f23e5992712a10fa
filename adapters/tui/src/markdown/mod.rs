//! Markdown that is laid out as it streams.
//!
//! Top-level blocks are finished once one that stands alone has begun on a complete line. Their lines are then kept,
//! and they are never parsed again. A block that outgrows [`WINDOW`] is finished piece by piece, so that
//! the work for each update has a bound. The cuts depend only on the text, not on how it arrived.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod render;
mod table;
#[cfg(test)]
mod tests;

use crush_domain::text::head;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use self::render::{BlockJoin, render};
use crate::syntax::HighlightedCode;
use crate::widgets::row::Row;

const WINDOW: usize = 8 * 1024;

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// A lone carriage return ends a line too, though not everywhere for the parser. No offset moves.
fn with_line_feeds(parts: [&str; 2]) -> String {
    parts.concat().split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// Whether the block at `start` reads the same without the text before it, and stays a block whatever follows.
/// One that opens with a bracket may yet become a link's definition.
fn stands_alone(text: &str, start: usize) -> bool {
    let (before, block) = text.split_at(start);
    let follows_a_blank = before.lines().next_back().is_some_and(|line| line.trim_matches([' ', '\t']).is_empty());
    follows_a_blank && !block.trim_start().starts_with('[')
}

#[derive(Default)]
pub(crate) struct Markdown {
    width: usize,
    lines: Vec<Row>,
    /// The code of the last update, whose colours the next one keeps.
    open_code: Vec<HighlightedCode>,
    finished_lines: usize,
    finished_bytes: usize,
    /// Puts the rest of a block that was cut back in its context: a code fence, or a table's head.
    reopening: String,
    join: BlockJoin,
    #[cfg(test)]
    parsed_bytes: usize,
}

impl Markdown {
    pub(crate) fn lines(&self) -> &[Row] {
        &self.lines
    }

    /// `source` must start with that of the last update.
    pub(crate) fn update(&mut self, source: &str, width: usize) {
        if width != self.width {
            *self = Self { width, ..Self::default() };
        }
        self.lines.truncate(self.finished_lines);
        while self.finish_some(&source[self.finished_bytes..]) {}
        self.finished_lines = self.lines.len();
        self.open_code = self.render(&with_line_feeds([&self.reopening, &source[self.finished_bytes..]]));
    }

    /// Finishes what it can of the first window of `rest`. Returns whether more is left than a window.
    fn finish_some(&mut self, rest: &str) -> bool {
        let window = head(rest, WINDOW);
        let overflows = window.len() < rest.len();
        let end = match window.rfind('\n') {
            Some(newline) => newline + 1,
            None if overflows => window.rfind(' ').map_or(window.len(), |space| space + 1),
            None => return false,
        };
        let text = with_line_feeds([&self.reopening, &window[..end]]);
        let outline = Outline::of(&text);
        #[cfg(test)]
        {
            self.parsed_bytes += text.len();
        }
        let mut start = 0;
        let reopened = self.reopening.len();
        let later = outline.blocks.iter().copied().skip(1).filter(|&next| next >= reopened);
        let must_take_any = overflows && !later.clone().any(|next| stands_alone(&text, next));
        for next in later.filter(|&next| must_take_any || stands_alone(&text, next)) {
            self.finish(&text[start..next], String::new(), BlockJoin::NewBlock);
            start = next;
        }
        if start == 0 && overflows {
            let (end, reopening, join) = outline.cut(&text, reopened);
            self.finish(&text[..end], reopening, join);
        }
        overflows
    }

    fn finish(&mut self, text: &str, reopening: String, join: BlockJoin) {
        self.render(text);
        self.finished_bytes += text.len() - self.reopening.len();
        (self.reopening, self.join) = (reopening, join);
    }

    fn render(&mut self, text: &str) -> Vec<HighlightedCode> {
        #[cfg(test)]
        {
            self.parsed_bytes += text.len();
        }
        render(text, self.join, self.width, &mut self.lines, &mut self.open_code)
    }
}

/// Where the parts of a text begin. Offsets are those of the starts of lines.
#[derive(Default)]
struct Outline {
    blocks: Vec<usize>,
    /// The last item of a top-level list.
    last_item: usize,
    /// A code fence, at any depth, that is still open at the end.
    open_fence: Option<usize>,
    is_table: bool,
}

impl Outline {
    fn of(text: &str) -> Self {
        let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let (mut outline, mut depth, mut fence) = (Self::default(), 0, None);
        for (event, range) in parser(text).into_offset_iter() {
            if depth == 0 {
                outline.blocks.push(line_start(range.start));
                outline.is_table = matches!(event, Event::Start(Tag::Table(_)));
            }
            match event {
                Event::Start(Tag::Item) if depth == 1 => outline.last_item = line_start(range.start),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    fence = Some(line_start(range.start));
                    outline.open_fence = fence.filter(|_| text[range.start..].lines().nth(1).is_none());
                }
                Event::Text(_) if range.end == text.len() => outline.open_fence = fence,
                Event::End(TagEnd::CodeBlock) => fence = None,
                _ => {}
            }
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        }
        outline.blocks.dedup();
        outline
    }

    /// Where to end a piece of the one block in `text`, and how the next piece goes on.
    fn cut(&self, text: &str, reopened: usize) -> (usize, String, BlockJoin) {
        let lines = |from: usize, count| text[from..].lines().take(count).flat_map(|line| [line, "\n"]).collect();
        match self.open_fence {
            _ if self.last_item > reopened => (self.last_item, String::new(), BlockJoin::SameBlock),
            Some(fence) => (text.len(), lines(fence, 1), BlockJoin::SameFence),
            None if text.ends_with("\n\n") => (text.len(), String::new(), BlockJoin::NewBlock),
            None if self.is_table => (text.len(), lines(self.blocks[0], 2), BlockJoin::NewBlock),
            None => (text.len(), String::new(), BlockJoin::SameBlock),
        }
    }
}
