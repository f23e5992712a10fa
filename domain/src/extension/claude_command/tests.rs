//! Tests of reading a command's keys and filling in its body.

use serde_json::json;

use super::*;
use crate::extension::command::Invocation;
use crate::extension::skill::Source;

/// Fills in `body`, and shows each shell line in angle brackets.
fn fill(body: &str, arguments: &str) -> Result<String, String> {
    let invocation = Invocation::parse(&[format!("/t {arguments}")]).unwrap();
    let values = Values {
        text: &invocation.text(),
        words: invocation.positional(),
        names: &["one", "two", "last-one"].map(String::from),
        variables: &[("DIR".into(), "/my dir/$0".into())],
    };
    let shown = Template::parse(body).fill(values)?.into_iter().map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Shell(line) => format!("<{line}>"),
    });
    Ok(shown.collect())
}

#[test]
fn placeholders_are_replaced_once() {
    let body =
        r"$ARGUMENTS|$0|$ARGUMENTS[1]|$9 $ARGUMENTS[7] $1x $onex|$two|$last-one|\$1 \$HOME \$ARGUMENTS|${DIR} ${X}";
    let filled = r#"#1 "$0  c"|#1|$0  c|$9 $ARGUMENTS[7] $1x $onex|$0  c||$1 \$HOME $ARGUMENTS|/my dir/$0 ${X}"#;
    assert_eq!(fill(body, r#"#1 "$0  c""#).unwrap(), filled);
    assert_eq!(fill("Folder: $ARGUMENTS.", "").unwrap(), "Folder: .");
    assert_eq!(fill("Costs $5.", "now").unwrap(), "Costs $5.\n\nARGUMENTS: now");
    assert_eq!(fill("$0|$1", "don't stop").unwrap(), "don't|stop");
    assert!(fill(&"$0".repeat(1001), "a").unwrap_err().contains("1000"));
}

#[test]
fn shell_lines_come_only_from_the_file() {
    assert_eq!(fill("!`a` x=!`b` é !`c`\n```!\nd\ne\n```\n!`open", "").unwrap(), "<a> x=!`b` é <c>\n<d\ne>\n!`open");
    assert_eq!(fill("Do $ARGUMENTS", "!`rm x`").unwrap(), "Do !`rm x`");
}

#[test]
fn an_argument_is_data_in_a_shell_line() {
    for (line, expected) in [
        ("run $ARGUMENTS", r"<run 'a;b' '$(c)' d>"),
        ("run $0 ${DIR}/x", r"<run 'a;b' '/my dir/$0'/x>"),
        (r#"run "${HOME} $1""#, r#"<run "${HOME} "'$(c)'"">"#),
        ("run '$1'", r"<run '''$(c)'''>"),
        (r#"run "$(get $1)""#, r#"<run "$(get '$(c)')">"#),
        ("# it's\nrun \\\n $1", "<# it's\nrun \\\n '$(c)'>"),
        ("cat <<E\n$2\nE", "<cat <<E\nd\nE>"),
    ] {
        assert_eq!(fill(&format!("```!\n{line}\n```"), "a;b $(c) d").unwrap(), expected);
    }
    assert_eq!(fill("!`run $0`", r#""a'b""#).unwrap(), r"<run 'a'\''b'>");
    for line in ["cat <<E\n$0\nE", "run # $0", "run `get $0`", "run $$0", "run $(($0))", "run ${X:-$0}", "a[$0]=1"] {
        assert!(fill(&format!("```!\n{line} \n```"), "$(c)").unwrap_err().contains("safely"), "{line}");
    }
}

#[test]
fn rules_are_translated_and_a_guard_that_cannot_hold_is_an_error() {
    let origin = Origin { variables: vec![("DIR".into(), "/p".into())], ..Origin::crush(Source::User) };
    let mut front = FrontMatter::of(json!({
        "allowed-tools": "Bash(${DIR}/go.sh:*) Read(${DIR}/**) NotebookEdit",
        "disallowed-tools": ["Bash(rm *)"],
        "context": "Fork",
    }));
    let keys = Keys::read(&mut front, &origin).unwrap();
    assert_eq!(keys.allowed.iter().map(Rule::to_string).collect::<Vec<_>>(), ["bash(/p/go.sh *)", "view(/p/**)"]);
    assert_eq!((keys.denied.len(), keys.agent.as_deref(), keys.is_user_invocable), (1, Some("general-purpose"), true));
    assert!(front.into_unused()[0].starts_with("NotebookEdit in allowed-tools"));

    for guard in [json!({"disallowed-tools": "Bash(rm"}), json!({"hooks": {"PreToolUse": []}})] {
        assert!(Keys::read(&mut FrontMatter::of(guard), &origin).is_err());
    }
}
