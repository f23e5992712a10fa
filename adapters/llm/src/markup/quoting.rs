//! Follows Markdown as it streams, to tell whether the next character is quoted.

/// A line's first characters are enough to tell whether it is a fence or a quotation.
const LINE_START_BYTES: usize = 24;
const MIN_FENCE_LENGTH: usize = 3;

#[derive(Default)]
pub(super) struct Quoting {
    /// The characters that opened the code block which the text is in.
    fence: Option<String>,
    /// The start of the current line, without its indentation.
    line_start: String,
    /// The number of backticks that opened the inline code which the text is in, or 0.
    code_span: usize,
    /// The number of backticks that the text ends with. They have not been counted in `code_span` yet.
    backticks: usize,
    has_text: bool,
}

impl Quoting {
    pub(super) fn advance(&mut self, text: &str) {
        for character in text.chars() {
            if character == '`' {
                self.backticks += 1;
            } else {
                self.code_span = self.code_span_after_backticks();
                self.backticks = 0;
            }
            if character == '\n' {
                self.end_line();
            } else if self.line_start.len() < LINE_START_BYTES
                && !(self.is_at_line_start() && character.is_whitespace())
            {
                self.line_start.push(character);
                self.has_text = true;
            }
        }
    }

    /// Whether the text so far is blank.
    pub(super) fn is_at_start(&self) -> bool {
        !self.has_text
    }

    pub(super) fn is_at_line_start(&self) -> bool {
        self.line_start.is_empty()
    }

    /// Whether the text has ended in a code block, in inline code or in a quotation.
    pub(super) fn is_quoted(&self) -> bool {
        if self.fence.is_some() {
            return !self.line_closes_fence();
        }
        self.code_span_after_backticks() > 0 || self.line_start.starts_with('>')
    }

    fn code_span_after_backticks(&self) -> usize {
        match self.code_span {
            0 => self.backticks,
            length if length == self.backticks => 0,
            length => length,
        }
    }

    fn end_line(&mut self) {
        if self.line_closes_fence() {
            self.fence = None;
        } else if self.fence.is_none() {
            self.fence = self.fence_of_line().map(str::to_owned);
        }
        self.line_start.clear();
        self.code_span = 0;
    }

    fn line_closes_fence(&self) -> bool {
        let line = self.line_start.trim_end();
        let is_only_fence = line.chars().all(|character| matches!(character, '`' | '~'));
        is_only_fence && self.fence.as_deref().is_some_and(|fence| line.starts_with(fence))
    }

    /// Backticks that are closed on their own line are inline code, and no fence.
    fn fence_of_line(&self) -> Option<&str> {
        let marker = if self.code_span > 0 { '`' } else { '~' };
        let length = self.line_start.len() - self.line_start.trim_start_matches(marker).len();
        (length >= MIN_FENCE_LENGTH).then(|| &self.line_start[..length])
    }
}
