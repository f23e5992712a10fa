//! Tests of the Markdown layout. Most of them compare the streaming layout with a single pass over the same text.

use super::*;
use crate::widgets::text::display_width;

/// A sample of each kind of block.
const BLOCKS: [&str; 14] = [
    "# Title\n\n",
    "Some *slanted*, **strong**, ~~struck~~ and `coded` words that run on for more than one row, 한국어 too.\n\n",
    "A [link](https://example.com) and <https://example.org>\n#hashtag\n\n",
    "Setext\n------\n",
    "- one\n- two\n  - nested\n- [x] done\n\n",
    "1. first\n\n   more of it\n\n1. second\n   ```sh\n   ls\n   ```\n\n",
    "> quoted\n>\n> - and listed\n\n",
    "```rust\nfn main() {\n\n\tprintln!(\"hi\");\n}\n```\n",
    "| Name | Count |\n|:--|--:|\n| a long cell that has to wrap somewhere | 1 |\n| `b` | 22 |\n\n",
    "Right above a table\n| a | b |\n|---|---|\n| 1 | 2 |\n\n",
    "***\n",
    "    indented code\n\n",
    "<div>\nhtml &#27;\n</div>\n\n",
    "Windows\r\nlines &#27;\r\n\r\n",
];

fn text(rows: &[Row]) -> Vec<String> {
    rows.iter().map(ToString::to_string).collect()
}

/// Renders all of `source` at once, without finishing or cutting any block.
fn in_one_pass(source: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    render(source, BlockJoin::NewBlock, width, &mut lines, &mut Vec::new());
    text(&lines)
}

/// Feeds `source` in random steps of up to `step` bytes, and calls `check` after each.
fn stream(source: &str, step: usize, width: usize, mut check: impl FnMut(&str, &Markdown)) -> Markdown {
    let mut markdown = Markdown::default();
    let mut random = fastrand::Rng::with_seed(7);
    let mut end = 0;
    while end < source.len() {
        end = source.ceil_char_boundary(end + random.usize(1..=step));
        markdown.update(&source[..end], width);
        check(&source[..end], &markdown);
    }
    markdown
}

#[test]
fn every_kind_of_block() {
    let lines = in_one_pass(&(BLOCKS.concat() + "See [this][1].\n\n[1]: https://example.net\n"), 40);
    insta::assert_snapshot!(lines.iter().map(|line| format!("{}\n", line.trim_end())).collect::<String>());
}

#[test]
fn a_stream_always_looks_like_one_pass_over_what_has_arrived() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let source: String = (0..8).map(|_| BLOCKS[random.usize(..BLOCKS.len())]).collect();
        let width = random.usize(12..70);
        stream(&source, 9, width, |arrived, markdown| {
            assert_eq!(text(markdown.rows()), in_one_pass(arrived, width), "{arrived:?}");
        });
    }
}

#[test]
fn finished_blocks_are_not_parsed_again() {
    let source = BLOCKS.concat().repeat(40);
    let parsed = stream(&source, 100, 80, |_, _| {}).parsed_bytes;
    assert!(parsed < 8 * source.len(), "{parsed} bytes parsed of {}", source.len());
}

#[test]
fn work_on_one_long_block_is_bounded() {
    let numbered = |line: fn(usize) -> String| (1..3000).map(line).collect::<String>();
    // These blocks look the same when they are cut into chunks.
    let seamless = [
        format!("```rust\n{}```\n\nafter", numbered(|n| format!("let x = {n};\n\n"))),
        numbered(|n| format!("{n}. an item\n   - below it\n")),
        numbered(|n| format!("> quoted line {n}\n")),
    ];
    // A cut in these shows, as a repeated head or a short row.
    let with_seams = [format!("a|b\n-|-\n{}", numbered(|n| format!("row {n}|cell\n"))), "word ".repeat(20_000)];
    for source in seamless.iter().chain(&with_seams) {
        let mut parsed = 0;
        let streamed = stream(source, 3000, 60, |_, markdown| {
            assert!(markdown.parsed_bytes - parsed < 5 * WINDOW_BYTES);
            parsed = markdown.parsed_bytes;
        });
        let mut at_once = Markdown::default();
        at_once.update(source, 60);
        assert!(text(streamed.rows()) == text(at_once.rows()));
        if seamless.contains(source) {
            assert!(text(streamed.rows()) == in_one_pass(source, 60));
        }
    }
}

#[test]
fn any_text_fits_its_width() {
    let pieces =
        ["\n", "\n\n", "\r", "> ", "- ", "1. ", "```", "|", "-|-", "*", "[a]", ": b", "    ", "\t", "한", "word"];
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..300 {
        let length = if round % 100 == 0 { 9000 } else { 40 };
        let source: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let markdown = stream(&source, length, 16, |_, _| {});
        assert!(markdown.rows().iter().all(|line| display_width(&line.to_string()) <= 16), "{source:?}");
    }
    assert!(in_one_pass(&(">".repeat(2000) + "deep"), 30)[0].ends_with("deep"));
}

#[test]
fn lone_carriage_returns_and_long_definitions_stream_like_one_pass() {
    for source in ["a\n\r\rb\r\rc\n\nd\n", "a\n\n[b]:\nc\n\nd\n", "a\n\n[b]: c\n'd\ne'\n\nf\n"] {
        let mut at_once = Markdown::default();
        at_once.update(source, 40);
        assert_eq!(text(stream(source, 1, 40, |_, _| {}).rows()), text(at_once.rows()), "{source:?}");
    }
    assert_eq!(text(stream("a\r\rb\r\nc", 1, 40, |_, _| {}).rows()), in_one_pass("a\n\nb\nc", 40));
}
