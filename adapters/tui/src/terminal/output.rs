//! Collects the bytes of a frame, shortens their escape sequences, and writes them to the terminal at once.

use std::io::{self, Write};

use crate::options::Colors;

/// The control sequence introducer. It is followed by numeric parameters and then by a letter that names the command.
const CSI: &str = "\x1b[";
/// The shortest run of spaces that is replaced with an escape sequence.
const LONG_BLANK: &str = "            ";

/// A writer that holds everything back until it is flushed, which ratatui does once for each frame.
pub(super) struct FrameWriter {
    frame: Vec<u8>,
    colors: Colors,
}

impl FrameWriter {
    pub(super) fn new(colors: Colors) -> Self {
        Self { frame: Vec::new(), colors }
    }
}

impl Write for FrameWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = without_repeats(&String::from_utf8_lossy(&self.frame));
        self.frame.clear();
        let frame = match self.colors {
            Colors::Basic => with_basic_colors(&frame),
            Colors::True => with_blanks_erased(&frame),
            Colors::None | Colors::Indexed => frame,
        };
        io::stdout().write_all(frame.as_bytes())?;
        io::stdout().flush()
    }
}

/// Splits the text after a [`CSI`] into the parameters and the rest, which starts with the command.
fn split_parameters(sequence: &str) -> (&str, &str) {
    sequence.split_at(sequence.find(|c| !matches!(c, '0'..=';')).unwrap_or(0))
}

/// Leaves out what the terminal knows already. Ratatui names the row in every cursor move, and the background in every
/// change of colour.
fn without_repeats(frame: &str) -> String {
    let mut sequences = frame.split(CSI);
    let mut output = sequences.next().unwrap_or_default().to_owned();
    let mut current_row = None;
    let mut current_background = None;
    for sequence in sequences {
        output.push_str(CSI);
        let (parameters, rest) = split_parameters(sequence);
        if let Some(text) = rest.strip_prefix('H')
            && let Some((row, column)) = parameters.split_once(';')
        {
            // `H` moves to a row and a column, and `G` moves within the row.
            if current_row == Some(row) {
                output.extend([column, "G", text]);
                continue;
            }
            current_row = Some(row);
        } else if rest.starts_with('m') {
            if let Some((foreground, background)) = split_colors(parameters) {
                if current_background == Some(background) {
                    output.extend([foreground, rest]);
                    continue;
                }
                current_background = Some(background);
            } else if changes_background(parameters) {
                current_background = None;
            }
        }
        output.push_str(sequence);
    }
    output
}

/// Splits the parameters of a sequence that sets both colours into those for the foreground and the background.
fn split_colors(parameters: &str) -> Option<(&str, &str)> {
    // The foreground is the default, an indexed colour or an RGB colour.
    let foreground_parameters = if parameters.starts_with("39;") {
        1
    } else if parameters.starts_with("38;5;") {
        3
    } else if parameters.starts_with("38;2;") {
        5
    } else {
        return None;
    };
    let (separator, _) = parameters.match_indices(';').nth(foreground_parameters - 1)?;
    Some((&parameters[..separator], &parameters[separator + 1..]))
}

/// Whether the parameters reset all styles, or set only the background.
fn changes_background(parameters: &str) -> bool {
    matches!(parameters, "" | "0" | "49") || parameters.starts_with("48")
}

/// Replaces each long run of spaces with sequences that erase those cells and move past them. This needs a terminal
/// that erases in the current background colour, which those with true colour do.
fn with_blanks_erased(frame: &str) -> String {
    // Spaces that are reversed, underlined or part of a title cannot be replaced.
    if ["\x1b[7m", "\x1b[4m", "\x1b]"].iter().any(|sequence| frame.contains(sequence)) {
        return frame.to_owned();
    }
    let mut output = String::new();
    let mut rest = frame;
    while let Some(start) = rest.find(LONG_BLANK) {
        let after_blank = rest[start..].trim_start_matches(' ');
        let count = rest.len() - start - after_blank.len();
        output.push_str(&rest[..start]);
        output.push_str(&format!("{CSI}{count}X{CSI}{count}C"));
        rest = after_blank;
    }
    output + rest
}

/// Rewrites indexed colours for a terminal that has only sixteen. Crossterm writes even those sixteen as `38;5;N` or
/// `48;5;N`, which only terminals with 256 colours understand.
pub(crate) fn with_basic_colors(frame: &str) -> String {
    let mut sequences = frame.split(CSI);
    let mut output = sequences.next().unwrap_or_default().to_owned();
    for sequence in sequences {
        let (parameters, rest) = split_parameters(sequence);
        output.push_str(CSI);
        if rest.starts_with('m') {
            push_basic_parameters(&mut output, parameters);
        } else {
            output.push_str(parameters);
        }
        output.push_str(rest);
    }
    output
}

/// Appends the parameters of a style sequence to `output`, with each indexed colour in its basic form.
fn push_basic_parameters(output: &mut String, mut parameters: &str) {
    while let Some((before, after)) = parameters.split_once("8;5;") {
        // The digit before the match is 3 for the foreground and 4 for the background.
        let (unchanged, layer) = before.split_at(before.len().saturating_sub(1));
        let (index, rest) = after.split_at(after.find(';').unwrap_or(after.len()));
        let index = index.parse::<u8>().unwrap_or(0) % 16;
        let black = if layer == "4" { 40 } else { 30 };
        let bright_offset = if index >= 8 { 60 } else { 0 };
        output.push_str(unchanged);
        output.push_str(&(black + bright_offset + index % 8).to_string());
        parameters = rest;
    }
    output.push_str(parameters);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_are_rewritten() {
        let frame = "\x1b[38;5H\x1b[38;5;5;48;5;9m38;5;1m\x1b[39;48;5;0m\x1b[?25l";
        assert_eq!(with_basic_colors(frame), "\x1b[38;5H\x1b[35;101m38;5;1m\x1b[39;40m\x1b[?25l");
    }

    #[test]
    fn a_row_or_a_background_is_not_named_twice() {
        let frame = "^2;1H^38;2;48;2;1;48;5;7ma^2;9H^38;5;1;48;5;7mb^3;9H^39;49mc^0m^39;49m".replace('^', CSI);
        let short = "^2;1H^38;2;48;2;1;48;5;7ma^9G^38;5;1mb^3;9H^39;49mc^0m^39;49m".replace('^', CSI);
        assert_eq!(without_repeats(&frame), short);
    }

    #[test]
    fn only_a_long_blank_is_erased() {
        assert_eq!(with_blanks_erased(&format!("a  b{:20}c", "")), "a  b\x1b[20X\x1b[20Cc");
        let reversed = format!("\x1b[7m{:20}", "");
        assert_eq!(with_blanks_erased(&reversed), reversed);
    }
}
