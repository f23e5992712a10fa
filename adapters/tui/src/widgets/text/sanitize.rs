//! Makes text from outside safe to draw, so that it cannot send escape sequences to the terminal.

use std::borrow::Cow;

use crush_domain::text::printable;

/// Makes control characters harmless and turns tabs into spaces. Newlines are kept.
pub(crate) fn sanitize(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains('\t') { Cow::Owned(text.replace('\t', "    ")) } else { text }
}

/// Removes the escape sequences with which a command colours its output and erases lines. All others are kept.
pub(crate) fn strip_colors(output: &str) -> String {
    let mut sequences = output.split("\x1b[");
    let mut plain = sequences.next().unwrap_or_default().to_owned();
    for sequence in sequences {
        let after_parameters = sequence.trim_start_matches(|c| matches!(c, '0'..=';'));
        match after_parameters.strip_prefix(['m', 'K']) {
            Some(text) => plain.push_str(text),
            None => plain.extend(["\x1b[", sequence]),
        }
    }
    plain
}

/// Returns a command's output without colours, as a terminal would have left it. A progress bar writes over its
/// line after a carriage return, so only the last version of each line is kept.
pub(crate) fn plain_output(output: &str) -> String {
    let plain = strip_colors(output);
    let lines = plain.trim_end().lines().filter_map(|line| line.trim_end_matches('\r').rsplit('\r').next());
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_are_dropped_from_output() {
        assert_eq!(strip_colors("\x1b[1;31m\x1b[Kred\x1b[m \x1b[2J"), "red \x1b[2J");
    }
}
