//! Finds the places where Markdown can be split, so that each part can be rendered by itself.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::parser::parse;
use super::render::BlockJoin;

/// Where the parts of a text begin. Every offset is that of the start of a line.
#[derive(Default)]
pub(super) struct Outline {
    /// The start of each top-level block.
    blocks: Vec<usize>,
    /// The start of the last item of a top-level list, or 0 if there is none.
    last_item: usize,
    /// The start of a fenced code block, at any depth, that is still open at the end of the text.
    open_fence: Option<usize>,
    ends_in_table: bool,
}

/// Where a block that is too long is cut, and how the text after the cut goes on.
pub(super) struct Cut {
    pub end: usize,
    /// The lines to put before the rest of the block, so that it parses as the same kind of block.
    pub reopening: String,
    pub join: BlockJoin,
}

impl Outline {
    pub(super) fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let mut depth = 0;
        let mut current_fence = None;
        for (event, range) in parse(text).into_offset_iter() {
            if depth == 0 {
                outline.blocks.push(line_start(text, range.start));
                outline.ends_in_table = matches!(event, Event::Start(Tag::Table(_)));
            }
            // The parser closes every fence at the end of the text. A fence is really open if the text ends in its
            // first line or in its code.
            match event {
                Event::Start(Tag::Item) if depth == 1 => outline.last_item = line_start(text, range.start),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    current_fence = Some(line_start(text, range.start));
                    let is_last_line = text[range.start..].lines().nth(1).is_none();
                    outline.open_fence = if is_last_line { current_fence } else { None };
                }
                Event::Text(_) if range.end == text.len() => outline.open_fence = current_fence,
                Event::End(TagEnd::CodeBlock) => current_fence = None,
                _ => {}
            }
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        outline.blocks.dedup();
        outline
    }

    /// Returns the start of each top-level block after the first, except those that start within the reopening.
    pub(super) fn later_blocks(&self, reopening_len: usize) -> impl Iterator<Item = usize> {
        self.blocks.iter().copied().skip(1).filter(move |&start| start >= reopening_len)
    }

    /// Chooses where to cut `text`, which holds only one block and starts with a reopening of the given length.
    pub(super) fn cut_block(&self, text: &str, reopening_len: usize) -> Cut {
        if self.last_item > reopening_len {
            return Cut { end: self.last_item, reopening: String::new(), join: BlockJoin::SameBlock };
        }
        let end = text.len();
        if let Some(fence) = self.open_fence {
            Cut { end, reopening: first_lines(&text[fence..], 1), join: BlockJoin::SameFence }
        } else if text.ends_with("\n\n") {
            Cut { end, reopening: String::new(), join: BlockJoin::NewBlock }
        } else if self.ends_in_table {
            // The rest becomes a table of its own, under a copy of the head and the line below that.
            Cut { end, reopening: first_lines(&text[self.blocks[0]..], 2), join: BlockJoin::NewBlock }
        } else {
            Cut { end, reopening: String::new(), join: BlockJoin::SameBlock }
        }
    }
}

/// Whether the block at `start` parses the same without the text before it, and stays a block whatever follows. A
/// block that opens with a bracket does not, because it may yet become a link's definition.
pub(super) fn is_independent_block(text: &str, start: usize) -> bool {
    let (before, block) = text.split_at(start);
    let follows_blank_line = before.lines().next_back().is_some_and(|line| line.trim_matches([' ', '\t']).is_empty());
    follows_blank_line && !block.trim_start().starts_with('[')
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

fn first_lines(text: &str, count: usize) -> String {
    text.lines().take(count).flat_map(|line| [line, "\n"]).collect()
}
