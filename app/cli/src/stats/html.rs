//! Text and numbers as markup.

use crush_domain::text::{attribute, printable};

/// Safe in an element or a quoted attribute, and kept from reordering the text around it.
pub(crate) fn text(text: &str) -> String {
    attribute(&printable(text))
}

pub(super) fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(super) fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 {
        return format!("${amount:.4}");
    }
    let cents = (amount * 100.0).round() as u64;
    format!("${}.{:02}", count(cents / 100), cents % 100)
}

/// The first cell names the row, and the others are figures. All are markup.
pub(super) fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let head: String = head.iter().map(|name| format!(r#"<th scope="col">{name}</th>"#)).collect();
    let row = |cells: [String; N]| {
        let figures: String = cells[1..].iter().map(|cell| format!("<td>{cell}</td>")).collect();
        format!("<tr><th scope=\"row\">{}</th>{figures}</tr>\n", cells[0])
    };
    let body: String = rows.into_iter().map(row).collect();
    format!(r#"<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"#)
}

pub(super) fn folded(summary: &str, content: &str) -> String {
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
