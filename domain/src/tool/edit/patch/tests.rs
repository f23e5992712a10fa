//! Tests of parsing patches and of applying them.

use super::*;

fn patched(content: &str, hunks: &str) -> Result<String, String> {
    let files = parse(&format!("*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch"))?;
    let Operation::Update { hunks, .. } = &files[0].operation else { panic!("no update") };
    apply(content.as_bytes(), hunks)
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .map_err(|mismatch| mismatch.to_string())
}

#[test]
fn hunks_change_only_their_own_lines() {
    for (content, hunks, after) in [
        ("a\nb\nc\n", "@@\n a\n-b\n+B", "a\nB\nc\n"),
        ("\u{feff}a\r\nb\r\n", " a\n+x\r\n b\n", "\u{feff}a\r\nx\r\nb\r\n"),
        ("f:\n x\ng:\n x\n", "@@ g:\n- x\n+ y", "f:\n x\ng:\n y\n"),
        ("f(a):\n x\n z\n", "@@ f(\n- x\n+ y\n@@ f(\n- z\n+ w", "f(a):\n y\n w\n"),
        ("x\nx\nx\n", "@@\n-x\n+1\n@@ -2,1 +2,1 @@\n-x\n+2", "1\n2\nx\n"),
        ("x\ny\nx\n", "-x\n+z\n*** End of File", "x\ny\nz\n"),
        ("\ta — b  \nc\n", " a - b\n-c\n+d", "\ta — b  \nd\n"),
        ("a\n\nb\n", " a\n\n-b\n+c", "a\n\nc\n"),
        ("a\nb", "-b\n+c", "a\nc"),
        ("a", "+b", "a\nb"),
        ("a\nb", "@@\n-b\n@@\n+c", "a\nc\n"),
        ("", "+b", "b\n"),
        ("a\nb\n", "@@ a\n+x", "a\nx\nb\n"),
    ] {
        assert_eq!(patched(content, hunks).as_deref(), Ok(after), "{hunks:?}");
    }
}

#[test]
fn a_near_miss_shows_the_closest_text() {
    let error = patched("one\nlet a = 1;\nlet b = 2;\n", " let a = 1;\n-let b = 3;\n+x").unwrap_err();
    assert!(error.ends_with("The closest text is:\n2|let a = 1;\n3|let b = 2;"), "{error}");
    assert!(patched("a\n", "@@ fn gone\n-a").unwrap_err().contains("\"fn gone\""));
}

#[test]
fn the_error_for_a_malformed_patch_names_the_problem() {
    for (patch, problem) in [
        ("--- a\n+++ b", "must start with"),
        ("*** Begin Patch\n*** Add File: a\n+cut", "may be cut off"),
        ("*** Begin Patch\n*** Add File: a\nbare\n*** End Patch", "Line 3"),
        ("*** Begin Patch\n*** Update File: a\n*** End Patch", "no change for a"),
        ("*** Begin Patch\n*** End Patch", "names no file"),
        (&format!("*** Begin Patch\n{}*** End Patch", "*** Delete File: a\n".repeat(600)), "at most 500"),
    ] {
        assert!(parse(patch).unwrap_err().contains(problem), "{problem}");
    }
}

#[test]
fn a_move_is_two_edits() {
    let patch = "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n x\n-y\n+z\n*** End Patch\nE";
    let edits = json!(parse(patch).unwrap()[0].as_edits());
    let gone = json!({"file_path": "a", "old_string": "", "new_string": "", "deleted": true});
    assert_eq!(edits, json!([gone, {"file_path": "b", "old_string": "x\ny", "new_string": "x\nz"}]));
}

#[test]
fn only_models_trained_on_the_format_get_the_tool() {
    assert!(["gpt-5.2", "openai/gpt-4.1-mini", "codex-mini-latest", "gpt-oss:20b"].into_iter().all(suits_model));
    assert!(!["gpt-4o", "claude-opus-4", "gpt-3.5-turbo"].into_iter().any(suits_model));
}
