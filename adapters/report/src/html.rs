//! Helpers that turn text, numbers and tables into HTML.

use crush_domain::text::{attribute, printable};

/// Makes `text` safe in an element or a quoted attribute, and keeps it from reordering the text around it.
pub(crate) fn escape(text: &str) -> String {
    attribute(&printable(text))
}

/// Writes a number with commas between its thousands.
pub(crate) fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Writes an amount of money. Less than a cent gets more digits, so that it does not look like nothing.
pub(crate) fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 {
        return format!("${amount:.4}");
    }
    let cents = (amount * 100.0).round() as u64;
    format!("${}.{:02}", count(cents / 100), cents % 100)
}

/// Builds a table in which the first cell of each row names the row. The cells must already be HTML.
pub(crate) fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let head: String = headings.iter().map(|heading| format!(r#"<th scope="col">{heading}</th>"#)).collect();
    let mut body = String::new();
    for cells in rows {
        let figures: String = cells[1..].iter().map(|cell| format!("<td>{cell}</td>")).collect();
        body += &format!("<tr><th scope=\"row\">{}</th>{figures}</tr>\n", cells[0]);
    }
    format!(r#"<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"#)
}

/// Hides `content` until the reader clicks on `summary`.
pub(crate) fn collapsed(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>{content}</details>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_a_small_cost_is_not_zero() {
        assert_eq!([0, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([0.0, 0.0042, 0.999, 1234.5].map(dollars), ["$0.00", "$0.0042", "$1.00", "$1,234.50"]);
    }
}
