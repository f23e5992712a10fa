//! Turns the Markdown parser's events into rows.

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::inline::InlineText;
use super::parser::parse;
use super::row_writer::{Margin, RowWriter};
use super::table::Table;
use crate::theme::styles;
use crate::widgets::row::{Highlight, Row, SourceLine};
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::{Wrap, display_width, shorten, wrap_ranges};

/// How a chunk of Markdown follows the rows before it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BlockJoin {
    /// It starts a new block, after a blank row.
    #[default]
    NewBlock,
    /// It continues a block that was cut, with no blank row.
    SameBlock,
    /// It continues a fenced code block that was cut, with no blank row and no second label.
    SameFence,
}

/// Appends the rows of `source` to `rows`, and returns its code blocks. A block that continues one in `earlier_code`
/// takes that one over, with its colours.
pub(super) fn render(
    source: &str,
    join: BlockJoin,
    width: usize,
    rows: &mut Vec<Row>,
    earlier_code: &mut Vec<HighlightedCode>,
) -> Vec<HighlightedCode> {
    let mut writer = RowWriter::new(rows, width);
    if join == BlockJoin::NewBlock {
        writer.request_gap();
    }
    let mut renderer = Renderer {
        writer,
        inline: InlineText::default(),
        style_stack: Vec::new(),
        list_numbers: Vec::new(),
        links: Vec::new(),
        table: None,
        language: String::new(),
        skips_next_label: join == BlockJoin::SameFence,
        earlier_code,
        code_blocks: Vec::new(),
    };
    let mut parser = parse(source);
    for event in &mut parser {
        renderer.handle_event(event);
    }
    // A link in another chunk cannot be resolved with these definitions, so they are shown to the reader.
    let mut definitions: Vec<_> = parser.reference_definitions().iter().collect();
    definitions.sort_by_key(|(_, definition)| definition.span.start);
    for (label, definition) in definitions {
        renderer.inline.push(&format!("[{label}]: {}", definition.dest), styles::MUTED);
        renderer.flush_text();
    }
    renderer.code_blocks
}

/// Keeps track of the elements that are open while the events go by.
struct Renderer<'a> {
    writer: RowWriter<'a>,
    /// The text of the current block that has not been written yet.
    inline: InlineText,
    /// The style within each open element that has one. The last is the current style.
    style_stack: Vec<Style>,
    /// The number of the next item of each open list, or `None` for a list with bullets.
    list_numbers: Vec<Option<u64>>,
    links: Vec<OpenLink>,
    table: Option<Table>,
    /// The language of the open code block. It is empty if the block names none.
    language: String,
    /// Whether the next fence reopens a code block whose label has been shown already.
    skips_next_label: bool,
    earlier_code: &'a mut Vec<HighlightedCode>,
    code_blocks: Vec<HighlightedCode>,
}

struct OpenLink {
    address: String,
    /// The offset in the inline text at which the link's own text starts.
    text_start: usize,
}

impl Renderer<'_> {
    fn handle_event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => self.push_text("\n"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.push_text(&text),
            Event::Code(code) => self.inline.push(&code, self.style().patch(styles::CODE)),
            // A soft break is kept too, because a model breaks a line only where it means to.
            Event::SoftBreak | Event::HardBreak => self.push_text("\n"),
            Event::TaskListMarker(is_done) => self.push_text(if is_done { "[✓] " } else { "[ ] " }),
            Event::Rule => {
                self.flush_text();
                self.writer.write(Span::styled("─".repeat(self.writer.text_width()), styles::SUBTLE));
                self.writer.request_gap();
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => self.push_style(Style::new().italic()),
            Tag::Strong => self.push_style(styles::STRONG),
            Tag::Strikethrough => self.push_style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(OpenLink { address: dest_url.into_string(), text_start: self.inline.text().len() });
                self.push_style(styles::CODE.underlined());
            }
            _ => self.start_block(tag),
        }
    }

    fn start_block(&mut self, tag: Tag) {
        // The text of an item in a tight list is in no paragraph, so nothing else ends it before a nested block.
        self.flush_text();
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.push_style(styles::GLOW.bold()),
            Tag::Heading { level: HeadingLevel::H2, .. } => self.push_style(styles::ACCENT.bold()),
            Tag::Heading { .. } | Tag::TableHead => self.push_style(styles::STRONG),
            Tag::BlockQuote(_) => {
                self.writer.push_margin(Margin { bullet: None, prefix: Span::styled("│ ", styles::SUBTLE) });
            }
            Tag::List(first_number) => {
                let is_nested = !self.list_numbers.is_empty();
                if is_nested {
                    self.writer.cancel_gap();
                }
                self.list_numbers.push(first_number);
            }
            Tag::Item => self.start_list_item(),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.start_fence(&info),
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
    }

    fn start_list_item(&mut self) {
        let bullet = if let Some(Some(number)) = self.list_numbers.last_mut() {
            let bullet = format!("{number}. ");
            *number += 1;
            bullet
        } else {
            "• ".to_owned()
        };
        let prefix = Span::raw(" ".repeat(display_width(&bullet)));
        self.writer.push_margin(Margin { bullet: Some(Span::styled(bullet, styles::ACCENT)), prefix });
    }

    /// `info` is the text after the backticks. It starts with the language, and is shown as the block's label.
    fn start_fence(&mut self, info: &str) {
        self.language = info.split([' ', ',', ':', '{']).next().unwrap_or_default().to_lowercase();
        let skips_label = mem::take(&mut self.skips_next_label);
        if skips_label || info.is_empty() {
            return;
        }
        let width = self.writer.text_width();
        let label = Span::styled(format!(" {}", shorten(info, width.saturating_sub(1))), styles::MUTED.italic());
        self.writer.write(Row::from(label).with_background(styles::PANEL, width));
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => self.pop_style(),
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.push_cell(mem::take(&mut self.inline));
                }
            }
            TagEnd::TableRow => {}
            TagEnd::Item => {
                self.flush_text();
                self.writer.pop_margin();
                // A list can become loose with its last item, which would move rows that are finished. Items
                // therefore never have blank rows between them.
                self.writer.cancel_gap();
            }
            _ => self.end_block(tag),
        }
    }

    /// Shows a link's address after its text, unless the two are the same.
    fn end_link(&mut self) {
        self.pop_style();
        let Some(OpenLink { address, text_start }) = self.links.pop() else { return };
        if !address.is_empty() && self.inline.text().get(text_start..) != Some(&address) {
            self.inline.push(&format!(" ({address})"), styles::MUTED);
        }
    }

    fn end_block(&mut self, tag: TagEnd) {
        if tag == TagEnd::CodeBlock {
            self.flush_code();
        } else {
            self.flush_text();
        }
        match tag {
            TagEnd::Heading(_) => self.pop_style(),
            TagEnd::BlockQuote(_) => self.writer.pop_margin(),
            TagEnd::List(_) => {
                self.list_numbers.pop();
            }
            _ => {}
        }
        if let Some(table) = self.table.take() {
            for row in table.rows(self.writer.text_width()) {
                self.writer.write(row);
            }
        }
        self.writer.request_gap();
    }

    fn style(&self) -> Style {
        self.style_stack.last().copied().unwrap_or(styles::TEXT)
    }

    fn push_style(&mut self, style: Style) {
        self.style_stack.push(self.style().patch(style));
    }

    fn pop_style(&mut self) {
        self.style_stack.pop();
    }

    fn push_text(&mut self, text: &str) {
        self.inline.push(text, self.style());
    }

    /// Writes the pending text as prose.
    fn flush_text(&mut self) {
        if self.inline.text().is_empty() {
            return;
        }
        let inline = mem::take(&mut self.inline);
        for row in inline.rows(self.writer.text_width()) {
            self.writer.write(row);
        }
    }

    /// Writes the pending text as a code block.
    fn flush_code(&mut self) {
        let inline = mem::take(&mut self.inline);
        let language = mem::take(&mut self.language);
        let mut code = None;
        if !language.is_empty() {
            code = Some(HighlightedCode::reuse_or_new(self.earlier_code, &language, inline.text()));
        }
        for (index, text) in inline.text().split_terminator('\n').enumerate() {
            self.write_code_line(text, index, code.as_ref());
        }
        self.code_blocks.extend(code);
    }

    /// Writes `text`, which is line number `line` of a code block, on a panel and behind one space of padding.
    fn write_code_line(&mut self, text: &str, line: usize, code: Option<&HighlightedCode>) {
        let width = self.writer.text_width();
        let mut first_column = 0;
        for bytes in wrap_ranges(text, width.saturating_sub(1), Wrap::Exact) {
            let part = &text[bytes];
            let part_width = display_width(part);
            let mut row = Row::from(format!(" {part}"));
            if let Some(code) = code {
                row.highlight(1..1 + part_width, Highlight::Syntax { code: code.clone(), line, first_column });
            }
            row.source_line = Some(SourceLine { column: 1, continues: first_column > 0 });
            self.writer.write(row.with_background(styles::PANEL, width));
            first_column += part_width;
        }
    }
}
