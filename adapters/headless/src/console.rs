//! Plain lines for a terminal. They may quote a model or a file, so characters that a terminal would obey are replaced.

use std::fmt::Display;
use std::io::{self, Write};

use crush_domain::failure::Failure;
use crush_domain::text::printable;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

/// Writes a line to stderr. A failure is ignored, since there is nowhere left to report it.
pub fn note(line: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Writes a warning to stderr.
pub fn warn(warning: impl Display) {
    note(&format!("warning: {warning}"));
}

/// Describes a failed write to stdout.
pub fn stdout_failure(error: &io::Error) -> Failure {
    Failure::new(format!("cannot write to stdout: {error}"))
}

/// Renders `value` as one line that ends in a newline.
///
/// JSON allows some characters that a terminal acts on. They are escaped here, which leaves the data the same.
pub fn json_line(value: &Value) -> String {
    let mut line = String::new();
    for character in value.to_string().chars() {
        let mut buffer = [0; 4];
        let encoded = &*character.encode_utf8(&mut buffer);
        if printable(encoded) == encoded {
            line += encoded;
        } else {
            line += &format!("\\u{:04x}", u32::from(character));
        }
    }
    line + "\n"
}

/// Lays rows out in columns, one row a line.
pub fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let width_of = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width_of);
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{cell}{}  ", " ".repeat(width - cell.width()));
        }
        text += &format!("{}\n", printable(line.trim_end()).replace('\n', " "));
    }
    text
}
