//! Turns the parser's events into lines.

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::parser;
use super::table::Table;
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::row::{Highlight, Row, SourceLine};
use crate::widgets::text::{Wrap, display_width, sanitize, shorten, wrap_ranges};

/// How a piece of Markdown follows the lines before it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BlockJoin {
    #[default]
    NewBlock,
    SameBlock,
    SameFence,
}

/// Returns the code that it laid out. Code that goes on from one of `earlier` takes that one's place.
pub(super) fn render(
    source: &str,
    join: BlockJoin,
    width: usize,
    lines: &mut Vec<Row>,
    earlier: &mut Vec<HighlightedCode>,
) -> Vec<HighlightedCode> {
    let mut renderer = Renderer {
        earlier,
        code: Vec::new(),
        language: String::new(),
        width,
        gap: join == BlockJoin::NewBlock,
        skip_label: join == BlockJoin::SameFence,
        lines,
        inline: Inline::default(),
        styles: Vec::new(),
        margins: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        table: None,
    };
    let mut events = parser(source);
    events.by_ref().for_each(|event| renderer.event(event));
    // A link in another block cannot see these, so the reader must.
    let mut definitions: Vec<_> = events.reference_definitions().iter().collect();
    definitions.sort_by_key(|(_, definition)| definition.span.start);
    for (label, definition) in definitions {
        renderer.inline.push(&format!("[{label}]: {}", definition.dest), styles::MUTED);
        renderer.flush();
    }
    renderer.code
}

/// Styled text that is yet to be wrapped.
#[derive(Default)]
pub(super) struct Inline {
    pub text: String,
    /// Where each style ends.
    runs: Vec<(usize, Style)>,
}

impl Inline {
    fn push(&mut self, text: &str, style: Style) {
        // Cleaned after parsing, since an entity such as `&#27;` becomes a control character.
        self.text.push_str(&sanitize(text));
        match self.runs.last_mut() {
            Some(last) if last.1 == style => last.0 = self.text.len(),
            _ => self.runs.push((self.text.len(), style)),
        }
    }

    pub(super) fn rows(&self, width: usize) -> impl Iterator<Item = Vec<Span<'static>>> {
        wrap_ranges(self.text.strip_suffix('\n').unwrap_or(&self.text), width, Wrap::Words).map(|row| {
            let (mut spans, mut start) = (Vec::new(), row.start);
            for &(end, style) in &self.runs[self.runs.partition_point(|run| run.0 <= row.start)..] {
                if start == row.end {
                    break;
                }
                let end = end.min(row.end);
                spans.push(Span::styled(self.text[start..end].to_owned(), style));
                start = end;
            }
            spans
        })
    }
}

/// What a quote or an item puts before each of its lines.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

struct Renderer<'a> {
    width: usize,
    lines: &'a mut Vec<Row>,
    earlier: &'a mut Vec<HighlightedCode>,
    code: Vec<HighlightedCode>,
    /// Of the open code block.
    language: String,
    /// Whether a blank line is due before the next one.
    gap: bool,
    skip_label: bool,
    inline: Inline,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list that has numbers.
    numbers: Vec<Option<u64>>,
    /// The address of each open link, and where its text starts.
    links: Vec<(String, usize)>,
    table: Option<Table>,
}

impl Renderer<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => self.text("\n"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::Code(code) => self.inline.push(&code, self.style().patch(styles::CODE)),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::TaskListMarker(done) => self.text(if done { "[✓] " } else { "[ ] " }),
            Event::Rule => {
                self.flush();
                self.line(vec![Span::styled("─".repeat(self.room()), styles::SUBTLE)]);
                self.gap = true;
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => return self.push_style(Style::new().italic()),
            Tag::Strong => return self.push_style(styles::STRONG),
            Tag::Strikethrough => return self.push_style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.inline.text.len()));
                return self.push_style(styles::CODE.underlined());
            }
            // The text of a tight item has no paragraph to end it.
            _ => self.flush(),
        }
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.push_style(styles::GLOW.bold()),
            Tag::Heading { level: HeadingLevel::H2, .. } => self.push_style(styles::ACCENT.bold()),
            Tag::Heading { .. } | Tag::TableHead => self.push_style(styles::STRONG),
            Tag::BlockQuote(_) => self.push_margin(None, Span::styled("│ ", styles::SUBTLE)),
            Tag::List(first) => {
                self.gap &= self.numbers.is_empty();
                self.numbers.push(first);
            }
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(Option::as_mut).map(|next| mem::replace(next, *next + 1));
                let bullet = number.map_or_else(|| "• ".to_owned(), |number| format!("{number}. "));
                let indent = Span::raw(" ".repeat(display_width(&bullet)));
                self.push_margin(Some(Span::styled(bullet, styles::ACCENT)), indent);
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.language = info.split([' ', ',', ':', '{']).next().unwrap_or_default().to_lowercase();
                if !mem::take(&mut self.skip_label) && !info.is_empty() {
                    let room = self.room();
                    let label =
                        Span::styled(format!(" {}", shorten(&info, room.saturating_sub(1))), styles::MUTED.italic());
                    self.line(Row::from(label).with_background(styles::PANEL, room));
                }
            }
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                if let Some((address, start)) = self.links.pop()
                    && !address.is_empty()
                    && self.inline.text.get(start..) != Some(&address)
                {
                    self.inline.push(&format!(" ({address})"), styles::MUTED);
                }
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.push(mem::take(&mut self.inline));
                }
            }
            TagEnd::TableRow => {}
            TagEnd::Item => {
                self.flush();
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.line(Row::default());
                }
                self.margins.pop();
                // Whether a list is loose can change with its last item, so none is drawn loose.
                self.gap = false;
            }
            _ => self.end_block(tag),
        }
    }

    fn end_block(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::CodeBlock => self.flush_code(),
            _ => self.flush(),
        }
        if matches!(tag, TagEnd::Heading(_)) {
            self.styles.pop();
        }
        if matches!(tag, TagEnd::BlockQuote(_)) {
            self.margins.pop();
        }
        if matches!(tag, TagEnd::List(_)) {
            self.numbers.pop();
        }
        if let Some(table) = self.table.take() {
            table.rows(self.room()).into_iter().for_each(|row| self.line(row));
        }
        self.gap = true;
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(styles::TEXT)
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn push_margin(&mut self, first: Option<Span<'static>>, rest: Span<'static>) {
        self.close_gap();
        // Deep nesting stops indenting before it crowds out the text.
        let crowded = self.room() < self.width / 3 + display_width(&rest.content);
        self.margins.push(if crowded { Margin { first: None, rest: Span::default() } } else { Margin { first, rest } });
    }

    fn text(&mut self, text: &str) {
        self.inline.push(text, self.style());
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margins.iter().map(|margin| display_width(&margin.rest.content)).sum())
    }

    fn flush(&mut self) {
        if !self.inline.text.is_empty() {
            mem::take(&mut self.inline).rows(self.room()).for_each(|row| self.line(row));
        }
    }

    fn flush_code(&mut self) {
        let (text, language, room) = (mem::take(&mut self.inline).text, mem::take(&mut self.language), self.room());
        let code = (!language.is_empty()).then(|| HighlightedCode::continuing(self.earlier, &language, &text));
        for (line, text) in text.split_terminator('\n').enumerate() {
            let mut from = 0;
            for part in wrap_ranges(text, room.saturating_sub(1), Wrap::Exact).map(|bytes| &text[bytes]) {
                let (mut row, width) = (Row::from(format!(" {part}")), display_width(part));
                if let Some(code) = code.clone() {
                    row.highlight(1..1 + width, Highlight::Syntax { code, line, from });
                }
                row.source_line = Some(SourceLine { column: 1, continues: from > 0 });
                from += width;
                self.line(row.with_background(styles::PANEL, room));
            }
        }
        self.code.extend(code);
    }

    fn close_gap(&mut self) {
        if mem::take(&mut self.gap) && !self.lines.is_empty() {
            self.lines.push(self.margins.iter().map(|margin| margin.rest.clone()).collect::<Vec<_>>().into());
        }
    }

    fn line(&mut self, row: impl Into<Row>) {
        self.close_gap();
        let indent = self.width - self.room();
        let margins = self.margins.iter_mut().map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
        let margins: Vec<_> = margins.filter(|margin| !margin.content.is_empty()).collect();
        self.lines.push(if margins.is_empty() {
            row.into()
        } else {
            Row::from(margins).followed_by(indent, row.into())
        });
    }
}
