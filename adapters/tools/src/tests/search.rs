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
    input["files_only"] = true.into();
    let text = project.text("grep", input);
    let mut files: Vec<_> = text.lines().filter_map(|line| line.strip_suffix(":1")).collect();
    files.sort();
    files.join(" ")
}

#[test]
fn ls_draws_a_tree() {
    let mut project = project_with("a.md a/b/c a/d.rs z node_modules/p/x");
    project.write_file("two\nlines", "");
    let output = project.run("ls", json!({})).unwrap();
    assert_eq!(
        output.text,
        "- ./\n  - a/\n    - b/\n      - c\n    - d.rs\n  - a.md\n  - two\\nlines\n  - z\n\nIgnored unless given as path: node_modules/"
    );
    assert_eq!(output.metadata, json!({"number_of_files": 7, "truncated": false}));
    assert_eq!(project.text("ls", json!({"path": "a", "ignore": ["b/"]})), "- a/\n  - d.rs");
    assert_eq!(project.text("ls", json!({"path": "node_modules", "depth": 1})), "- node_modules/\n  - p/ (1 more)");
    project.assert_refused("ls", json!({"path": "node_module"}), "Similar names: node_modules");
}

#[test]
fn ls_shows_our_data_folder_only_if_git_would_track_something_in_it() {
    let mut project = project_with(".git/HEAD a .crush/crush.db .crush/skills/b");
    project.write_file(".crush/.gitignore", "*");
    assert_eq!(project.text("ls", json!({})), "- ./\n  - a");
    project.write_file(".crush/.gitignore", "*\n!skills/\n!skills/**");
    assert_eq!(project.text("ls", json!({})), "- ./\n  - .crush/\n    - skills/\n      - b\n  - a");
}

#[test]
fn a_cut_listing_keeps_the_upper_levels() {
    let mut project = project_with("a/1 a/2 b/1 z");
    project.settings().search.ls_max_items = 4;
    let output = project.run("ls", json!({})).unwrap();
    assert!(output.text.starts_with("- ./\n  - a/ (2 more)\n  - b/\n    - 1\n  - z\n\nCut at 4"), "{}", output.text);
    assert_eq!(output.metadata["truncated"], true);
    project.settings().search.ls_max_depth = Some(1);
    assert!(
        project.text("ls", json!({})).starts_with("- ./\n  - a/ (2 more)\n  - b/ (1 more)\n  - z\n\nShown to depth 1")
    );
    project.settings().search.ls_max_items = 1;
    assert!(project.text("ls", json!({})).starts_with("- ./ (2 more)\n  - a/ (2 more)\n\nCut at 1"));
}

#[test]
fn glob_matches_from_its_folder() {
    let mut project = project_with("a.ts src/b.tsx src/[id]/c.ts .github/d.ts dist/e.ts debug.log ../build/f.ts");
    let outside = project.home.join("build/f.ts");
    for (pattern, expected) in [
        ("*.ts", "a.ts"),
        ("./**/*.{ts,tsx}", "a.ts\n.github/d.ts\nsrc/b.tsx\nsrc/[id]/c.ts\n\nIgnored unless given as path: dist/"),
        ("{src/*,a}.ts{,x}", "a.ts\nsrc/b.tsx\n\nIgnored unless given as path: dist/"),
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
fn grep_gives_numbered_lines() {
    let mut project = Project::new();
    project.write_file("a", "\u{feff}é -x(\r\nnone\r\n\r\n");
    project.write_file("b", b"\x99 --y\n");
    let mut grep = |input| project.text("grep", input);
    assert_eq!(grep(json!({"pattern": "-x(", "literal_text": true})), "a\n1:é -x(");
    assert_eq!(grep(json!({"pattern": "(?i)^NONE$"})), "a\n2:none");
    assert_eq!(grep(json!({"pattern": "É -X(", "literal_text": true, "ignore_case": true})), "a\n1:é -x(");
    assert_eq!(grep(json!({"pattern": "^$"})), "a\n3:");
    assert_eq!(grep(json!({"pattern": "--y"})), "b\n1:\u{fffd} --y");
    assert_eq!(grep(json!({"pattern": "\\r$", "files_only": true})), "a:3");
    assert_eq!(grep(json!({"pattern": "absent"})), "No matches found");
    project.assert_refused("grep", json!({"pattern": "x("}), "literal_text");
    project.assert_refused("grep", json!({"pattern": "a\\nb"}), "span lines");
}

#[test]
fn grep_skips_what_is_ignored_secret_binary_or_elsewhere_unless_named() {
    let mut project = project_with(".env .github/a src/a.rs src/deep/b.ts a.log ../outside");
    project.write_file("program", b"needle\n\0");
    project.make_link("link", "../outside");
    project.make_link("settings", ".env");
    project.make_pipe("pipe");
    for (input, expected) in [
        (json!({}), ".github/a src/a.rs src/deep/b.ts"),
        (json!({"include": ".env"}), ""),
        (json!({"include": "*.{ts,js}"}), "src/deep/b.ts"),
        (json!({"include": "!*.ts"}), ".github/a src/a.rs"),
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
fn grep_shows_context_and_stops_at_its_limit() {
    let mut project = Project::new();
    project.write_file("a", "1\nx\nx\n4\n5\n6\nx\n8\n");
    project.write_file("b", "x\n");
    fs::File::open(project.path("b")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let mut grep = |mut input: Value| {
        input["pattern"] = "x".into();
        project.text("grep", input)
    };
    assert_eq!(grep(json!({"context": 1})), "a\n1-1\n2:x\n3:x\n4-4\n--\n6-6\n7:x\n8-8\n\nb\n1:x");
    let cut = "a\n1-1\n2:x\n3:x\n4-4\n\nCut at 2 of 4 matches. Not shown:\na:1\nb:1";
    assert_eq!(grep(json!({"context": 1, "limit": 2})), cut);
    assert_eq!(grep(json!({"files_only": true})), "a:3\nb:1");
    assert!(
        grep(json!({"files_only": true, "limit": 1})).starts_with("a:3\n\nCut at 1 of 2 files, which have 4 matches.")
    );
    project.assert_refused("grep", json!({"pattern": "x", "context": u64::MAX}), "1000 at most");
}

#[test]
fn a_search_finds_what_git_would_track_and_mentions_what_is_ignored() {
    let mut project = project_with(".git/HEAD .github/workflows/ci.yml src/bin/tool.rs target/x a.log");
    project.write_file(".gitignore", "target\n*.log");
    assert_eq!(grepped_files(&mut project, json!({})), ".github/workflows/ci.yml src/bin/tool.rs");
    assert_eq!(
        project.text("glob", json!({"pattern": "**/*.rs"})),
        "src/bin/tool.rs\n\nIgnored unless given as path: target/"
    );
    let text = project.text("grep", json!({"pattern": "absent"}));
    assert_eq!(text, "No matches found\n\nIgnored unless given as path: target/, 1 other path");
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
    let (shown, cut) = output.text.split_once("\n\nCut at 100 of 500 matches. Not shown:\n").unwrap();
    assert!(cut.starts_with("0/399:1\n") && cut.ends_with("\n360 in 360 more files"), "{cut}");
    let files = shown.lines().filter(|line| line.contains('/'));
    assert!(files.eq((400..500).rev().map(|number| format!("{}/{number}", number % 7))));
    assert_eq!(output.metadata, json!({"number_of_matches": 100, "truncated": true}));
    let output = project.run("glob", json!({"pattern": "**"})).unwrap();
    assert!(output.text.contains("Cut at 100 paths, with 400 left out."));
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
    assert!(text.contains(&format!("1:…{}needle{}…\n", "é".repeat(100), "é".repeat(394))), "{text}");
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
    assert_eq!(
        project.text("glob", json!({"pattern": "**/key"})),
        "No files found\n\nIgnored unless given as path: 1 path"
    );
    for pattern in ["secret/key", "alias/*"] {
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
