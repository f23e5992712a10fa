//! Tests of viewing PDFs, which a second copy of the binary reads.

use serde_json::json;

use super::rule_enforcement::{run, view};
use crate::kit::{Machine, Reply};

/// Builds a PDF with a page for each content stream. A page can draw the form `/Loop`, which draws itself.
fn pdf(pages: &[&str], trailer: &str) -> String {
    let stream = |keys, content: &str| format!("<<{keys}/Length {}>>\nstream\n{content}\nendstream", content.len());
    let resources = "/Resources<</Font<</F 3 0 R>>/XObject<</Loop 4 0 R>>>>";
    let kids: Vec<_> = (0..pages.len()).map(|index| format!("{} 0 R", 6 + 2 * index)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{}]/Count {}/MediaBox[0 0 600 800]{resources}>>", kids.join(" "), pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
        stream("/Type/XObject/Subtype/Form/BBox[0 0 9 9]", "/Loop Do"),
        format!("<</Filter/Standard/V 1/R 2/P -4/O<{0}>/U<{0}>>>", "ab".repeat(32)),
    ];
    for content in pages {
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(stream("", content));
    }
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n", file.len())
}

const TWO_LINES: &str = "BT /F 12 Tf 50 700 Td (First line) Tj 0 -20 Td (Second line) Tj ET";

#[test]
fn a_pdf_is_shown_as_lines_under_page_numbers() {
    let machine = Machine::new(Vec::new());
    machine.write("a.pdf", pdf(&[TWO_LINES, "", "BT /Missing 1 Tf (a) Tj ET"], ""));
    let second_line = Reply::call("view", json!({"file_path": "a.pdf", "offset": 2, "limit": 1}));
    run(&machine, &[], [view("a.pdf"), second_line]).exits(0);
    let whole = "1|[page 1 of 3]\n2|First line\n3|Second line\n4|[page 2 of 3]\n5|[This page has no text.]\n\
        6|[page 3 of 3]\n7|[The text of this page cannot be read.]";
    assert_eq!(machine.results(), [whole, "3|Second line\nLines 3–3 of 7. Continue with view at offset 3."]);
}

#[test]
fn a_pdf_that_cannot_be_read_is_explained_and_the_run_goes_on() {
    let cases = [
        (pdf(&["0 0 9 9 re f"], ""), "no text, such as a scan"),
        (pdf(&[TWO_LINES], "/Encrypt 5 0 R/ID[<ab><ab>]"), "needs a password"),
        ("%PDF-1.4\n1 0 obj".to_owned(), "is damaged"),
        (pdf(&["/Loop Do"], ""), "is damaged"),
        (pdf(&[TWO_LINES, "/Loop Do"], ""), "Second line\n4|[The rest is missing"),
    ];
    for (content, expected) in cases {
        let machine = Machine::new(Vec::new());
        machine.write("a.pdf", content);
        run(&machine, &[], [view("a.pdf")]).exits(0);
        assert!(machine.results()[0].contains(expected), "{expected}: {:?}", machine.results());
    }
}
