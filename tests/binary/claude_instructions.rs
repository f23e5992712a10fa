//! Tests of the context files that were written for Claude Code, Codex and Cursor.

use serde_json::json;

use crate::kit::{Machine, Reply};

/// Runs a prompt, and returns what the model was sent.
fn sent(machine: &Machine) -> String {
    machine.model.push(Reply::text("Hi."));
    machine.crush(&["run", "hi"]).exits(0);
    machine.last_sent()
}

/// The numbers, up to 20, for which `text` holds a mark such as `[mark 7]`.
fn marks(text: &str) -> Vec<u32> {
    (1..=20).filter(|number| text.contains(&format!("[mark {number}]"))).collect()
}

fn view(path: &str) -> Reply {
    Reply::call("view", json!({"file_path": path}))
}

#[test]
fn imports_are_followed_four_deep_outside_code_and_comments() {
    let machine = Machine::new(Vec::new());
    let text =
        "See @../docs/1.md, and `@../6.md`.\n\n```\n@../6.md\n```\n\n<!-- [mark 7]\n@../6.md -->\n@../AGENTS.md\n";
    machine.write(".claude/Claude.MD", format!("\u{feff}\n{text}").replace('\n', "\r\n"));
    for hop in 1..=5 {
        machine.write(&format!("docs/{hop}.md"), format!("[mark {hop}] @1.md @{}.md", hop + 1));
    }
    machine.write("6.md", "[mark 6]");
    machine.write("AGENTS.md", "[mark 8]");
    let sent = sent(&machine);
    assert_eq!(marks(&sent), [1, 2, 3, 4, 8]);
    assert_eq!((sent.matches("[mark 1]").count(), sent.matches("[mark 8]").count()), (1, 1));
    assert!(machine.crush(&["doctor"]).stdout.contains("@5.md is not used: it is more than 4 imports deep"));
}

#[test]
fn an_import_from_outside_waits_for_trust_and_a_guarded_one_never_comes() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"permissions": {"deny": ["view(private/**)"]}}));
    machine.write("CLAUDE.md", "@~/notes.md @link.md @.env.local @private/a.md @~/.ssh/config");
    for (number, path) in
        ["../home/notes.md", "../home/linked", ".env.local", "private/a.md", "../home/.ssh/config"].iter().enumerate()
    {
        machine.write(path, format!("[mark {}]", number + 1));
    }
    std::os::unix::fs::symlink(machine.home.join("linked"), machine.project.join("link.md")).unwrap();
    std::os::unix::fs::symlink("private/a.md", machine.project.join("CLAUDE.local.md")).unwrap();
    assert!(marks(&sent(&machine)).is_empty());
    machine.crush(&["trust"]).exits(0);
    assert_eq!(marks(&sent(&machine)), [1, 2]);
}

#[test]
fn a_conditional_rule_is_appended_once_when_its_file_is_read() {
    let files = ["notes.txt", "src/a.ts", "src/b.ts", "web/c.css"];
    let machine = Machine::new(files.iter().map(|file| view(file)).chain([Reply::text("Done.")]).collect());
    for file in files {
        machine.write(file, "code");
    }
    machine.write(".claude/rules/deep/always.md", "---\ndescription: unsent\n---\n[mark 1]");
    machine
        .write(".claude/rules/ts.MD", "\u{feff}\r\n---\r\n\r\nPaths:\r\n  - src/**/*.{ts,tsx}\r\n---\r\n[mark 2]\r\n");
    machine.write(".claude/rules/top.md", "---\npaths: *.ts\n---\n[mark 3]");
    machine.write(".cursor/rules/always.mdc", "---\nglobs: *.x\nalwaysApply: true\n---\n[mark 4]");
    machine.write(".cursor/rules/css.mdc", "---\ndescription:\nglobs: *.scss,*.css\nalwaysApply: false\n---\n[mark 5]");
    machine.write(".cursor/rules/chosen.mdc", "---\ndescription: Use for [mark 6]\n---\n[mark 7]");
    machine.write(".cursor/rules/manual.mdc", "---\ndescription:\nglobs:\nalwaysApply: false\n---\n[mark 8]");
    machine.write("web/.claude/rules/own.md", "---\npaths: '*.css'\n---\n[mark 9]");
    machine.write(".claude/skills/style/SKILL.md", "---\ndescription: For [mark 10]\npaths: web/**\n---\nBody");

    machine.crush(&["run", "go"]).exits(0);
    let first = &machine.model.requests()[0].raw_body;
    assert!(marks(first) == [1, 4, 6] && !first.contains("unsent"), "{first}");
    let appended: Vec<_> = machine.results().iter().map(|result| marks(result)).collect();
    assert_eq!(appended, [vec![], vec![2], vec![], vec![5, 9, 10]]);
    assert!(machine.crush(&["doctor"]).stdout.contains("manual.mdc is not used"));
}

#[test]
fn the_users_own_files_need_an_import_and_any_file_can_be_excluded() {
    let machine = Machine::new(Vec::new());
    let files = [
        "../home/.claude/CLAUDE.md",
        "../home/.claude/rules/a.md",
        "../CLAUDE.md",
        "../home/.codex/AGENTS.override.md",
        "../home/.codex/AGENTS.md",
        "AGENTS.override.md",
        "AGENTS.md",
        ".claude/rules/old/b.md",
    ];
    for (index, file) in files.iter().enumerate() {
        machine.write(file, format!("[mark {}]", index + 1));
    }
    assert_eq!(marks(&sent(&machine)), [6, 8]);
    assert!(machine.crush(&["doctor"]).stdout.contains("CLAUDE.md is not used: add `option import claude-code`"));

    machine.configure(json!({"options": {"imports": ["claude-code", "codex"]}}));
    machine.write(".claude/settings.json", json!({"claudeMdExcludes": ["**/rules/old/**"]}).to_string());
    machine.crush(&["trust"]).exits(0);
    assert_eq!(marks(&sent(&machine)), [1, 2, 3, 4, 6]);
}
