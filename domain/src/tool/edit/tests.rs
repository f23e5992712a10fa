//! Tests of edits, from single cases to random bytes.

use super::*;

fn once(content: impl AsRef<[u8]>, old: &str, new: &str) -> Result<Applied, EditError> {
    apply(content.as_ref(), Edit { old, new, replace_all: false })
}

fn everywhere(content: impl AsRef<[u8]>, old: &str, new: &str) -> Result<Applied, EditError> {
    apply(content.as_ref(), Edit { old, new, replace_all: true })
}

#[track_caller]
fn check(content: impl AsRef<[u8]>, old: &str, new: &str, expected: impl AsRef<[u8]>) {
    let edited = once(content, old, new).unwrap().content;
    assert_eq!(edited.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
}

fn closest(content: &str, old: &str) -> Option<(usize, String)> {
    let Err(EditError::NotFound { closest }) = once(content, old, "new") else { panic!("{old:?} was found") };
    closest.map(|block| (block.first_line, block.lines.join("\n")))
}

#[test]
fn marks_and_line_endings_survive() {
    check("\u{feff}a\r\nb\r\n", "a\nb", "x\ny\nb", "\u{feff}x\r\ny\r\nb\r\n");
    check("\u{feff}a\n", "\u{feff}a", "b", "\u{feff}b\n");
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    check("a\r\nb\r\n", "\nb", "", "a\r\n");
    check("a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n");
    check("a\rb\n", "b", "c", "a\rc\n");
}

#[test]
fn mixed_endings_stay_with_their_lines() {
    check("a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n");
    check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "1\n2\n3\n4", "1\r\n2\n3\r\n4\n");
    check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "1\nc\n4", "1\r\nc\r\n4\n");
}

#[test]
fn bytes_of_another_encoding_survive() {
    check(b"one\ntwo\x99", "one", "1", b"1\ntwo\x99");
    check(b"caf\xe9 = 1\n", "caf\u{fffd} = 1", "caf\u{fffd} = 2", b"caf\xe9 = 2\n");
    check(b"a\n\xe9\nb\n", "a\n\u{fffd}\nb", "x\n\u{fffd}\ny", b"x\n\xe9\ny\n");
    check(b"a\n\xe9\nb\n", "\u{fffd}\n", "", "a\nb\n");
    assert_eq!(once(b"a\xe9b", "a\u{fffd}b", "x\u{fffd}y"), Err(EditError::Lossy));
    check("a", "a", "\u{fffd}", "\u{fffd}");
}

#[test]
fn utf8_never_goes_into_a_file_of_another_encoding() {
    let shift_jis = b"# \x90\xdd\x92\xe8\nport = 80\n";
    assert_eq!(once(shift_jis, "port", "# 待ち受ける番号\nport"), Err(EditError::MixedEncodings));
    assert_eq!(once(shift_jis, "  port = 80", "  port = 80 # é"), Err(EditError::MixedEncodings));
    assert_eq!(rewrite(shift_jis, "# é\n"), Err(EditError::MixedEncodings));
    assert_eq!(check_encoding(shift_jis, "é"), Err(EditError::MixedEncodings));
    check(shift_jis, "80", "81", b"# \x90\xdd\x92\xe8\nport = 81\n");
}

#[test]
fn look_alike_characters_match_and_the_file_keeps_its_own() {
    check(
        "at 9\u{202f}PM, “it’s” on – now\n",
        "at 9 PM, \"it's\" on - now",
        "by 9 PM, \"it's\" off - ok",
        "by 9\u{202f}PM, “it’s” off – ok\n",
    );
    check("a cafe\u{301} b", "a café b", "x café y", "x cafe\u{301} y");
    check("a café b", "cafe\u{301} b", "cafe\u{301} c", "a café c");
    check("\u{1112}\u{1161}\u{11ab} = 1", "한 = 1", "한 = 2", "\u{1112}\u{1161}\u{11ab} = 2");
    check("x = 'a'", "x = ‘a’", "y = ‘a’", "y = 'a'");
    check("“a”", "\"a\"", "'a'", "'a'");
    check("a-b a–b", "a-b", "c", "c a–b");
    assert_eq!(once("a–b", "a-b", "c").unwrap().matched, Match::LookAlike);
    assert_eq!(once("a–b\na—b", "a-b", "c"), Err(EditError::Ambiguous { count: 2, lines: vec![1, 2] }));
    assert_eq!(everywhere("a–b\na—b", "a-b", "c-d").unwrap().content, "c–d\nc—d".as_bytes());
    for file in ["a café", "a\u{a0}cafe\u{301}"] {
        assert!(matches!(once(file, "a cafe", "b"), Err(EditError::NotFound { .. })), "{file}");
    }
}

#[test]
fn several_matches_need_replace_all() {
    assert_eq!(once("x\ny\nx\n", "x", "z"), Err(EditError::Ambiguous { count: 2, lines: vec![1, 3] }));
    assert_eq!(once("é\né\né\n", "é\né", "z"), Err(EditError::Ambiguous { count: 2, lines: vec![1, 2] }));
    assert_eq!(once("a  b\n\na   b\n", "a b", "z"), Err(EditError::Ambiguous { count: 2, lines: vec![1, 3] }));
    let applied = everywhere("x\r\nx\n", "x", "x\nx").unwrap();
    assert_eq!(applied.content, b"x\r\nx\r\nx\nx\n");
    assert_eq!(applied.replacements, 2);
}

#[test]
fn an_edit_must_change_something() {
    assert_eq!(once("a\r\n", "a\r\n", "a\n"), Err(EditError::NoChange));
    assert_eq!(once("\ta = 1\n", "  a  = 1", "  a = 1"), Err(EditError::NoChange));
    assert_eq!(once("a", "", "b"), Err(EditError::EmptyOld));
    check("", "", "b\r\n", "b\r\n");
}

#[test]
fn wrong_whitespace_matches_and_is_reindented() {
    let go = "func f() {\r\n\tif a {  \r\n\t\tb()\r\n\t}\r\n}\r\n";
    let expected = "func f() {\r\n\tif a {  \r\n\t\tfor {\r\n\t\t\tb()\r\n\t\t}\r\n\t}\r\n}\r\n";
    check(go, "if a {\n  b()\n}\n", "if a {\n  for {\n    b()\n  }\n}\n", expected);
    assert_eq!(once(go, "if a {\n  b()", "c").unwrap().matched, Match::Loose);

    let python = "class A:\n  def f():\n    x = 1\n";
    check(python, "        x = 1", "        x = 2\n\n    def g():", "class A:\n  def f():\n    x = 2\n\n  def g():\n");
    check("a\n  b", "\tb\n", "\tc\n", "a\n  c");
    check("a\n  b \nc\n", "b\n", "", "a\nc\n");
    let applied = everywhere("\tx  y\n\t\tx  y\n", "x y", "z").unwrap();
    assert_eq!(applied.content, b"\tz\n\t\tz\n");
    assert_eq!(applied.replacements, 2);
}

#[test]
fn a_loose_match_is_refused_if_it_would_change_white_space_that_was_meant_to_stay() {
    for (file, old, new) in [
        ("x = line.split(\"\t\")\n", "x = line.split(\" \")", "cols = line.split(\" \")"),
        ("a\tb\tc\n", "a b c", "a b d"),
        ("if a:\n    x()\ny()\n", "if a:\n    x()\n    y()", "if a:\n    x()\n    z()"),
    ] {
        assert!(matches!(once(file, old, new), Err(EditError::NotFound { closest: Some(_) })), "{old}");
    }
}

#[test]
fn a_miss_shows_the_closest_block() {
    let file = "zero\n  one\n  two\n  let three = 3;\nfour\n";
    assert_eq!(closest(file, "one\n2\nlet three = 3;"), Some((2, "  one\n  two\n  let three = 3;".into())));
    assert_eq!(closest(file, "minus\nzero"), Some((1, "zero".into())));
    assert_eq!(closest(file, "let three = 4;"), Some((4, "  let three = 3;".into())));
    assert_eq!(closest("let a\u{200b} = 1;", "let a = 1;"), Some((1, r"let a\u{200b} = 1;".into())));
    assert_eq!(closest(file, "one\n2\n3"), None);
    assert_eq!(closest(file, "unlike anything"), None);
    assert_eq!(closest(file, "\n\n"), None);
    assert_eq!(closest("", "a\nb"), None);
}

#[test]
fn a_rewrite_keeps_the_files_conventions() {
    assert_eq!(rewrite("\u{feff}a\r\n".as_bytes(), "x\ny\n").unwrap(), "\u{feff}x\r\ny\r\n".as_bytes());
    assert_eq!(rewrite("\u{feff}a".as_bytes(), "\u{feff}b").unwrap(), "\u{feff}b".as_bytes());
    assert_eq!(rewrite(b"a\n", "a\r\n").unwrap(), b"a\r\n");
    assert_eq!(rewrite(b"a\n\x99\nb\n", "x\n\u{fffd}\ny\n").unwrap(), b"x\n\x99\ny\n");
    assert_eq!(rewrite(b"a\x99\n", "b\u{fffd}\r\n"), Err(EditError::Lossy));
    assert_eq!(rewrite(b"a\r\n", "a\n"), Err(EditError::NoChange));
}

#[test]
fn growth_stops_at_the_limit() {
    assert_eq!(everywhere("x".repeat(1 << 20), "x", &"y".repeat(1 << 20)), Err(EditError::TooLarge));
}

/// Quadratic work on any of these would not finish.
#[test]
fn repetitive_files_are_no_slower() {
    let file = "a\n".repeat(200_000);
    let run = "a\n".repeat(100_000);
    assert!(matches!(once(&file, &run, "b"), Err(EditError::Ambiguous { count: 2, .. })));
    assert!(matches!(once(&file, &(run + "b"), "c"), Err(EditError::NotFound { .. })));
    assert_eq!(everywhere("a ".repeat(100_000), "a", "b\n").unwrap().replacements, 100_000);
}

const PIECES: &[&[u8]] =
    &[b"a", b"b", b" ", b"\t", b"\n", b"\r\n", b"\x99", b"\xe2\x82", "é".as_bytes(), "한".as_bytes(), b"\r."];

fn random_bytes(random: &mut fastrand::Rng) -> Vec<u8> {
    (0..random.usize(..20)).flat_map(|_| PIECES[random.usize(..PIECES.len())]).copied().collect()
}

fn as_model_sees(bytes: &[u8]) -> String {
    Original::new(bytes).text.into_owned()
}

#[test]
fn bytes_outside_the_match_never_change() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        let mark = if random.bool() { BOM.as_bytes() } else { b"" };
        let before = [mark, &random_bytes(&mut random), b"\n"].concat();
        let after = [b"\r\n", &random_bytes(&mut random)[..]].concat();
        let target = [b"< ", &random_bytes(&mut random)[..], b">"].concat();
        let content = [&before[..], &target, &after].concat();
        let is_utf8 = str::from_utf8(&content).is_ok();
        let cannot_be_written = |c: char| c == '\u{fffd}' || (!is_utf8 && !c.is_ascii());
        let new = as_model_sees(&random_bytes(&mut random)).replace(cannot_be_written, "?");
        let is_loose = random.bool();
        let old = if is_loose { as_model_sees(&target).replace(' ', "  ") } else { as_model_sees(&target) };

        let applied = once(&content, &old, &new).unwrap();

        let edited = applied.content;
        assert_eq!(applied.matched, if is_loose { Match::Loose } else { Match::Exact });
        assert!(edited.starts_with(&before) && edited.ends_with(&after), "{}", content.escape_ascii());
        let middle = as_model_sees(&edited[before.len()..edited.len() - after.len()]);
        assert!(if is_loose { middle.split_whitespace().eq(new.split_whitespace()) } else { middle == new });
    }
}

#[test]
fn any_edit_of_any_bytes_gives_a_result_or_an_error() {
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..20_000 {
        let content = random_bytes(&mut random);
        let old: String = as_model_sees(&random_bytes(&mut random)).chars().take(3).collect();
        let new = as_model_sees(&random_bytes(&mut random));
        if let Ok(Applied { content: edited, matched: Match::Exact, .. }) = everywhere(&content, &old, &new) {
            // Stray bytes that become neighbours may form a character, so only ASCII is compared.
            let ascii = |text: String| text.replace(|c: char| !c.is_ascii(), "");
            assert_eq!(ascii(as_model_sees(&edited)), ascii(as_model_sees(&content).replace(&old, &new)));
        }
    }
}
