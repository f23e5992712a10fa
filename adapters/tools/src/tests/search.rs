//! Tests of `ls`, `glob` and `grep`.

use std::time::{Duration, SystemTime};

use crush_domain::permission::Rules;

use super::*;

/// Makes a project with the named files, each of which holds the word `needle`.
fn project_with(files: &str) -> Project {
    let project = Project::new();
    for file in files.split_whitespace() {
        project.write_file(file, "needle\n");
    }
    project
}

fn grepped_files(project: &mut Project, mut input: Value) -> String {
    input["pattern"] = "needle".into();
    let text = project.text("grep", input);
    let mut files: Vec<_> = text.lines().filter_map(|line| line.strip_suffix(':')).collect();
    files.sort();
    files.join(" ")
}

#[test]
fn ls_draws_a_tree() {
    let mut project = project_with("a.md a/b/c a/d.rs z node_modules/p/x");
    project.write_file("two\nlines", "");
    let output = project.run("ls", json!({})).unwrap();
    assert_eq!(output.text, "- ./\n  - a/\n    - b/\n      - c\n    - d.rs\n  - a.md\n  - two\\nlines\n  - z");
    assert_eq!(output.metadata, json!({"number_of_files": 7, "truncated": false}));
    assert_eq!(project.text("ls", json!({"path": "a", "ignore": ["b/"]})), "- a/\n  - d.rs");
    assert_eq!(project.text("ls", json!({"path": "node_modules", "depth": 1})), "- node_modules/\n  - p/");
    project.assert_refused("ls", json!({"path": "node_module"}), "Similar names: node_modules");
}

#[test]
fn a_cut_listing_keeps_the_upper_levels() {
    let mut project = project_with("a/1 a/2 z");
    project.settings().search.ls_max_items = 3;
    let output = project.run("ls", json!({})).unwrap();
    assert!(output.text.starts_with("- ./\n  - a/\n    - 1\n  - z\n\nCut at 3"), "{}", output.text);
    assert_eq!(output.metadata["truncated"], true);
    project.settings().search.ls_max_depth = Some(1);
    assert!(project.text("ls", json!({})).starts_with("- ./\n  - a/\n  - z\n\nShown to depth 1"));
}

#[test]
fn glob_matches_from_its_folder() {
    let mut project = project_with("a.ts src/b.tsx src/[id]/c.ts .github/d.ts dist/e.ts debug.log ../build/f.ts");
    let outside = project.home.join("build/f.ts");
    for (pattern, expected) in [
        ("*.ts", "a.ts"),
        ("./**/*.{ts,tsx}", "a.ts\n.github/d.ts\nsrc/b.tsx\nsrc/[id]/c.ts"),
        ("{src/*,a}.ts{,x}", "a.ts\nsrc/b.tsx"),
        ("src/[id]/*", "src/[id]/c.ts"),
        ("dist/*", "dist/e.ts"),
        ("debug.log", "debug.log"),
        ("../build/*.ts", outside.to_str().unwrap()),
        ("*.tsx", "No files found\n\nTo look in subfolders too, use **/*.tsx"),
        ("lib/*", "No files found\n\nThere is no folder lib."),
    ] {
        assert_eq!(project.text("glob", json!({"pattern": pattern})), expected);
    }
    project.assert_refused("glob", json!({"pattern": "{a"}), "Invalid glob");
    project.assert_refused("glob", json!({"pattern": "{".repeat(990) + &"}".repeat(990)}), "Invalid glob");
}

#[test]
fn grep_gives_lines_and_columns() {
    let mut project = Project::new();
    project.write_file("a", "\u{feff}é -x(\r\nnone\r\n\r\n");
    project.write_file("b", b"\x99 --y\n");
    let mut grep = |input| project.text("grep", input);
    assert_eq!(grep(json!({"pattern": "-x(", "literal_text": true})), "Found 1 match\na:\n  Line 1, Char 3: é -x(");
    assert_eq!(grep(json!({"pattern": "(?i)^NONE$"})), "Found 1 match\na:\n  Line 2, Char 1: none");
    assert_eq!(grep(json!({"pattern": "^$"})), "Found 1 match\na:\n  Line 3, Char 1: ");
    assert_eq!(grep(json!({"pattern": "--y"})), "Found 1 match\nb:\n  Line 1, Char 3: \u{fffd} --y");
    assert!(grep(json!({"pattern": "\\r$"})).starts_with("Found 3 matches"));
    assert_eq!(grep(json!({"pattern": "absent"})), "No matches found");
    project.assert_refused("grep", json!({"pattern": "x("}), "literal_text");
    project.assert_refused("grep", json!({"pattern": "a\\nb"}), "span lines");
}

#[test]
fn grep_skips_what_is_hidden_binary_or_elsewhere_unless_named() {
    let mut project = project_with(".env .github/a src/a.rs src/deep/b.ts a.log ../outside");
    project.write_file("program", b"needle\n\0");
    project.make_link("link", "../outside");
    project.make_link("settings", ".env");
    project.make_pipe("pipe");
    for (input, expected) in [
        (json!({}), "src/a.rs src/deep/b.ts"),
        (json!({"include": ".env"}), ""),
        (json!({"include": "*.{ts,js}"}), "src/deep/b.ts"),
        (json!({"include": "!*.ts"}), "src/a.rs"),
        (json!({"include": "src/*.rs", "path": "src"}), "src/a.rs"),
        (json!({"path": ".github"}), ".github/a"),
        (json!({"path": "a.log"}), "a.log"),
    ] {
        assert_eq!(grepped_files(&mut project, input), expected);
    }
    project.assert_refused("grep", json!({"pattern": "needle", "path": "program"}), "binary");
    project.assert_refused("grep", json!({"pattern": "needle", "path": "pipe"}), "a pipe,");
}

#[test]
fn many_results_are_cut_and_grep_keeps_the_newest() {
    let mut project = Project::new();
    for number in 0..500 {
        let name = format!("{}/{number}", number % 7);
        project.write_file(&name, "needle");
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(number);
        fs::File::open(project.path(&name)).unwrap().set_modified(modified).unwrap();
    }
    let output = project.run("grep", json!({"pattern": "needle"})).unwrap();
    let files = output.text.lines().filter_map(|line| line.strip_suffix(':'));
    assert!(files.eq((400..500).rev().map(|number| format!("{}/{number}", number % 7))));
    assert_eq!(output.metadata, json!({"number_of_matches": 100, "truncated": true}));
    let output = project.run("glob", json!({"pattern": "**"})).unwrap();
    assert_eq!(output.metadata, json!({"number_of_files": 100, "truncated": true}));

    project.context.max_output_bytes = 900;
    for (tool, pattern) in [("ls", ""), ("glob", "**"), ("grep", "needle")] {
        let text = project.text(tool, json!({"pattern": pattern}));
        assert!(text.len() <= 900 && text.contains("Cut at"), "{text}");
    }
}

#[test]
fn a_long_line_is_shown_around_its_match_and_a_giant_one_reported() {
    let mut project = Project::new();
    project.write_file("long", format!("{0}needle{0}", "é".repeat(5000)));
    project.write_file("giant", "x".repeat(17 << 20));
    project.settings().search.grep_timeout = Duration::MAX;
    let text = project.text("grep", json!({"pattern": "needle"}));
    assert!(text.contains(&format!("Char 5001: …{}needle{}…\n", "é".repeat(100), "é".repeat(394))), "{text}");
    assert!(text.ends_with("a line over 16 MiB: 1, such as giant"), "{text}");
}

#[test]
fn denied_and_ignored_paths_are_left_out() {
    let mut project = project_with("open secret/key private/key");
    project.write_file("private/.crushignore", "key");
    project.make_link("alias", "secret");
    project.settings().rules = Rules::parse(&["bash"], &["view(secret/**)"]).unwrap();
    assert_eq!(grepped_files(&mut project, json!({})), "open");
    assert!(!project.text("ls", json!({})).contains("key"));
    for pattern in ["**/key", "secret/key", "alias/*"] {
        assert_eq!(project.text("glob", json!({"pattern": pattern})), "No files found");
    }
    project.assert_refused("view", json!({"file_path": "secret/keys"}), "does not exist. Look");
}

#[test]
fn an_interrupted_search_says_so() {
    let mut project = project_with("a");
    project.settings().search.grep_timeout = Duration::ZERO;
    project.settings().search.glob_timeout = Duration::ZERO;
    for (tool, note) in [("grep", "Timed out"), ("glob", "Timed out"), ("ls", "Canceled")] {
        if tool == "ls" {
            project.context.cancel.cancel();
        }
        let output = project.run(tool, json!({"pattern": "a*"})).unwrap();
        assert!(output.text.contains(note) && output.metadata["truncated"] == true, "{}", output.text);
    }
}
