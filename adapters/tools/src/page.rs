//! Reads a page of numbered lines from a text of any size. A page is what one call of `view` shows.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use crush_domain::text;

/// Lines that are longer than this are cut, except in skills.
pub(crate) const MAX_LINE_BYTES: usize = 2000;
/// A line is read this far past its limit, so that a character that the read splits is never shown.
const LOOKAHEAD_BYTES: u64 = 8;
/// How much of a text after a page is read in order to count its lines.
const MAX_COUNTED_BYTES: u64 = 32 << 20;

/// How much one page may hold.
pub(crate) struct PageLimits {
    pub(crate) lines: usize,
    pub(crate) line_bytes: usize,
    pub(crate) total_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Page {
    /// The lines with their numbers, for the model.
    numbered: String,
    /// The same lines without numbers, for front ends.
    plain: String,
    /// How many lines were skipped or shown, which is also the offset of the next page.
    lines_passed: usize,
    /// How many lines were skipped.
    offset: usize,
    has_more: bool,
    /// How many lines were read and did not fit.
    lines_dropped: usize,
    /// How many lines the text has, if those after the page have been counted.
    total_lines: Option<usize>,
    /// The length at which lines were cut, if any were.
    cut_at: Option<usize>,
    has_invalid_utf8: bool,
}

impl Page {
    /// Skips `offset` lines, then takes whole lines while they fit. The first is taken even if it does not fit.
    pub(crate) fn read(mut reader: impl BufRead, offset: usize, limits: &PageLimits) -> io::Result<Self> {
        let mut page = Self { offset, ..Self::default() };
        while page.lines_passed < offset {
            if reader.skip_until(b'\n')? == 0 {
                break;
            }
            page.lines_passed += 1;
        }
        let mut buffer = Vec::new();
        for _ in 0..limits.lines {
            let Some(line) = read_line(&mut reader, &mut buffer, limits.line_bytes)? else { break };
            let decoded = String::from_utf8_lossy(line);
            let kept = text::head(&decoded, limits.line_bytes);
            let is_cut = kept.len() < decoded.len();
            let mark = if is_cut { "…" } else { "" };
            let numbered = format!("{}|{kept}{mark}\n", page.lines_passed + 1);
            if !page.is_empty() {
                if page.numbered.len() + numbered.len() > limits.total_bytes {
                    page.has_more = true;
                    page.lines_dropped = 1;
                    return Ok(page);
                }
                page.plain.push('\n');
            }
            page.numbered.push_str(&numbered);
            page.plain.push_str(kept);
            page.plain.push_str(mark);
            page.lines_passed += 1;
            if is_cut {
                page.cut_at = Some(limits.line_bytes);
            }
            if !line.starts_with(kept.as_bytes()) {
                page.has_invalid_utf8 = true;
            }
        }
        page.has_more = !reader.fill_buf()?.is_empty();
        Ok(page)
    }

    /// Counts the lines in `rest`, the reader that the page was read from, unless there is too much left to read.
    pub(crate) fn count_remaining(&mut self, rest: impl BufRead) -> io::Result<()> {
        let mut rest = rest.take(MAX_COUNTED_BYTES);
        let mut total = self.lines_passed + self.lines_dropped;
        while rest.skip_until(b'\n')? > 0 {
            total += 1;
        }
        if rest.limit() > 0 {
            self.total_lines = Some(total);
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.numbered.is_empty()
    }

    /// Whether the text has lines before or after this page.
    pub(crate) fn is_partial(&self) -> bool {
        self.has_more || self.offset > 0
    }

    pub(crate) fn lines_passed(&self) -> usize {
        self.lines_passed
    }

    pub(crate) fn plain_text(&self) -> &str {
        &self.plain
    }

    pub(crate) fn numbered_text(&self) -> &str {
        &self.numbered
    }

    /// Returns the numbered lines, followed by notes on whatever the page leaves out.
    pub(crate) fn for_model(&self) -> String {
        if self.is_empty() {
            return "The file is empty.".to_owned();
        }
        let mut text = self.numbered.strip_suffix('\n').unwrap_or(&self.numbered).to_owned();
        if let Some(bytes) = self.cut_at {
            let _ = write!(text, "\nLines over {bytes} bytes are cut at the …");
        }
        if self.has_invalid_utf8 {
            text.push_str("\nNot UTF-8: \u{fffd} stands for other bytes. Edits keep them, and can add only ASCII.");
        }
        if self.is_partial() {
            let total = self.total_lines.map_or("a very large file".to_owned(), |total| total.to_string());
            let _ = write!(text, "\nLines {}–{} of {total}.", self.offset + 1, self.lines_passed);
        }
        if self.has_more {
            let _ = write!(text, " Continue with view at offset {}.", self.lines_passed);
        }
        text
    }
}

/// Returns the next line without its ending, or `None` at the end of the text. Of a line that is longer than
/// `max_bytes`, only a little more than that is kept in memory.
fn read_line<'a>(reader: &mut impl BufRead, buffer: &'a mut Vec<u8>, max_bytes: usize) -> io::Result<Option<&'a [u8]>> {
    buffer.clear();
    if reader.by_ref().take(max_bytes as u64 + LOOKAHEAD_BYTES).read_until(b'\n', buffer)? == 0 {
        return Ok(None);
    }
    if let Some(line) = buffer.strip_suffix(b"\n") {
        return Ok(Some(line.strip_suffix(b"\r").unwrap_or(line)));
    }
    reader.skip_until(b'\n')?;
    Ok(Some(buffer.as_slice()))
}
