//! Gives new text the indentation that the file uses where the old text was found.

use std::collections::BTreeMap;

use super::splice::pair_up;
use super::{EditError, MAX_BYTES};

const TAB_COLUMNS: usize = 4;

/// Fits the new text of one edit to each block that its old text matched loosely.
pub(super) struct Reindenter<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// For each new line that only repeats an old one, the index of that old line.
    repeats: Vec<Option<usize>>,
    file_has_tabs: bool,
    /// The columns for one level of indentation in the file.
    file_indent_width: usize,
    /// The columns for one level of indentation in the model's text.
    model_indent_width: usize,
}

impl<'a> Reindenter<'a> {
    pub(super) fn new(file: &str, old: &'a str, new: &'a str) -> Self {
        let count_starting_with = |c: char| indents(file).filter(|indent| indent.starts_with(c)).count();
        let file_indent_width = indent_width(file);
        let model_indent_width = indent_width(old).or_else(|| indent_width(new));
        let old: Vec<_> = old.lines().collect();
        let new: Vec<_> = new.split('\n').collect();
        Self {
            repeats: pair_up(&new, old.iter().copied().zip(0..)),
            old,
            new,
            file_has_tabs: count_starting_with('\t') > count_starting_with(' '),
            file_indent_width: file_indent_width.or(model_indent_width).unwrap_or(TAB_COLUMNS),
            model_indent_width: model_indent_width.or(file_indent_width).unwrap_or(TAB_COLUMNS),
        }
    }

    /// Returns the new text for `block`, which holds the old text's lines as the file has them.
    pub(super) fn fit(&self, block: &str) -> Result<String, EditError> {
        let found: Vec<_> = block.split('\n').collect();
        let mut levels = BTreeMap::new();
        for (old, found) in self.old.iter().zip(&found).filter(|(old, _)| !old.trim().is_empty()) {
            levels.entry(columns(indent(old))).or_insert(indent(found));
        }
        let mut fitted = String::new();
        for (line, repeats) in self.new.iter().zip(&self.repeats) {
            match repeats.and_then(|index| found.get(index)) {
                Some(found) => fitted.push_str(found),
                None if line.trim().is_empty() => {}
                None => {
                    fitted.push_str(&self.translate(columns(indent(line)), &levels));
                    fitted.push_str(&line[indent(line).len()..]);
                }
            }
            if fitted.len() > MAX_BYTES {
                return Err(EditError::TooLarge);
            }
            fitted.push('\n');
        }
        fitted.pop();
        Ok(fitted)
    }

    /// Converts an indentation of `wanted` columns in the model's text to the file's. `levels` maps the model's columns
    /// to the file's indentation for the matched lines, and the nearest of them is the starting point.
    fn translate(&self, wanted: usize, levels: &BTreeMap<usize, &str>) -> String {
        let Some((&known, &found)) = levels.range(..=wanted).next_back().or(levels.first_key_value()) else {
            return " ".repeat(wanted);
        };
        if known == wanted {
            return found.to_owned();
        }
        let distance = known.abs_diff(wanted);
        let is_same_scale = known > 0 && known == columns(found);
        let distance = if is_same_scale {
            distance
        } else {
            (distance / self.model_indent_width * self.file_indent_width + distance % self.model_indent_width)
                .min(MAX_BYTES)
        };
        let width = if wanted > known { columns(found) + distance } else { columns(found).saturating_sub(distance) };
        let has_tabs = if found.is_empty() { self.file_has_tabs } else { found.starts_with('\t') };
        let tabs = if has_tabs { width / TAB_COLUMNS } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(width - tabs * TAB_COLUMNS)
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn indents(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty()).map(indent)
}

fn columns(indent: &str) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { TAB_COLUMNS } else { 1 }).sum()
}

/// Returns the most common change of indentation from one line to the next. A change of one column is ignored, since it
/// only aligns a comment.
fn indent_width(text: &str) -> Option<usize> {
    let mut counts = BTreeMap::new();
    let changes =
        indents(text).zip(indents(text).skip(1)).map(|(above, below)| columns(above).abs_diff(columns(below)));
    for change in changes.filter(|&change| change > 1) {
        *counts.entry(change).or_insert(0_usize) += 1;
    }
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(change, _)| change)
}
