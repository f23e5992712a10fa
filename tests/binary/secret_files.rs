//! Tests that secrets and denied files do not reach the model without approval, and that everyday reading and searching
//! need no approval.

use serde_json::json;

use super::bash;
use super::rule_enforcement::{run, view};
use crate::kit::{Machine, Reply};

const SECRET: &str = "hunter2";

#[track_caller]
fn assert_each_asks(machine: &Machine, flags: &[&str], calls: Vec<Reply>) {
    run(machine, flags, calls).exits(3);
    let results = machine.results();
    assert!(results.iter().all(|result| result.contains("needs approval")), "{results:#?}");
}

#[track_caller]
fn assert_none_asks_or_leaks(machine: &Machine, flags: &[&str], commands: &[&str]) {
    run(machine, flags, commands.iter().map(|command| bash(command))).exits(0);
    let results = machine.results();
    assert!(results.iter().all(|result| !result.contains(SECRET) && !result.contains("Refused")), "{results:#?}");
}

/// Returns a repository with two commits. `file` holds the secret, and only the first commit touches it.
fn repository_with(file: &str) -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write(file, format!("KEY={SECRET}\n"));
    machine.commit();
    machine.write("src/main.rs", "fn main() {}\n");
    machine.commit();
    machine
}

#[test]
fn a_secret_asks_under_a_broad_rule_and_not_under_one_that_names_it() {
    let machine = Machine::new(Vec::new());
    let files = [
        "prod.env",
        ".envrc",
        ".npmrc",
        "certs/server.pem",
        "other/crush.json",
        ".env_old",
        "terraform.tfvars",
        "secrets.yml",
    ];
    for file in files {
        machine.write(file, SECRET);
    }
    machine.write("crush.json", r#"{"providers": {"chat": {"api_key": "hunter2-hunter2"}}}"#);
    machine.crush(&["trust"]).exits(0);
    let secrets = files.into_iter().chain(["crush.json", ".crush/crush.db"]);
    let calls = secrets.flat_map(|file| [view(file), bash(&format!("head {file}"))]).collect();
    assert_each_asks(&machine, &["--allow", "view", "--allow", "view(**)", "--allow", "bash"], calls);

    run(&machine, &["--allow", "view(*.pem)"], [view("certs/server.pem")]).exits(0);
    assert!(machine.results()[0].contains(SECRET));
}

#[test]
fn in_the_home_folder_credentials_and_our_own_keys_ask() {
    let machine = Machine::new(Vec::new());
    let files = [".ssh/config", ".aws/credentials", ".config/gh/hosts.yml"];
    for file in files {
        machine.write(&format!("../home/{file}"), SECRET);
    }
    machine.configure(json!({}));
    let own = [".config/crush/crush.json", ".local/share/crush/crush.json"];
    let mut calls: Vec<_> = files.into_iter().chain(own).map(view).collect();
    calls.push(bash("grep -r hunte ."));
    assert_each_asks(&machine, &["--cwd", "../home"], calls);
}

#[test]
fn the_grep_tool_leaves_out_secrets_and_files_under_an_ask_rule_and_says_so() {
    let machine = Machine::new(Vec::new());
    for file in ["prod.env", "notes/a.txt", "src/main.rs"] {
        machine.write(file, format!("needle in {file}"));
    }
    machine.configure(json!({"permissions": {"ask": ["view(notes/**)"]}}));
    run(&machine, &[], [Reply::call("grep", json!({"pattern": "needle"}))]).exits(0);
    let result = &machine.results()[0];
    assert!(
        result.starts_with("src/main.rs\n1:needle in src/main.rs\n\nFiles left out")
            && result.contains("need approval: 2, such as notes/a.txt, prod.env."),
        "{result}"
    );
}

#[test]
fn git_and_grep_ask_when_they_would_show_a_secret() {
    let machine = repository_with(".env");
    machine.write(".env", format!("KEY={SECRET}\nMORE=1\n"));
    let commands = [
        "git diff",
        "git diff HEAD -- . | head",
        "git log -p --oneline",
        "git show HEAD~1",
        "git show HEAD:.env",
        "git blame .env",
        "git grep KEY",
        "git grep KEY HEAD",
        "git status -vv",
        "grep -rn KEY .",
        "grep -rh --color=always KEY .",
        "git grep -h KEY",
        "git -C . grep KEY",
        "cd src && git grep KEY -- ..",
        "egrep -r KEY .",
        "grep -r --include=* KEY",
    ];
    assert_each_asks(&machine, &[], commands.map(bash).into());
    let only_under_a_rule = [
        "cd src && git diff",
        "git -C src diff",
        "git diff $(git rev-parse HEAD)",
        "grep -R KEY .",
        "git ls-files | xargs grep KEY",
        "find . -name '.e*' -exec cat {} +",
        "diff -rN . src",
    ];
    assert_each_asks(&machine, &["--allow", "bash"], only_under_a_rule.map(bash).into());

    run(&machine, &["--allow", "view(./.env)"], [bash("git diff")]).exits(0);
    assert!(machine.results()[0].contains("+MORE=1"));
}

#[test]
fn git_searches_a_subfolder_unasked_unless_it_is_another_repository() {
    let machine = repository_with(".env");
    assert_none_asks_or_leaks(
        &machine,
        &[],
        &["cd src && git grep main", "git -C src grep main", "git -C src ls-files"],
    );
    assert!(machine.results().iter().all(|result| result.contains("main.rs")), "{:?}", machine.results());

    run(&machine, &["--allow", "bash"], [bash("git init -q inner")]).exits(0);
    assert_each_asks(&machine, &[], vec![bash("cd inner && git grep a"), bash("git -C inner grep a")]);
}

#[test]
fn git_and_grep_do_not_ask_when_they_would_show_none() {
    let machine = repository_with(".env");
    machine.write("src/main.rs", "fn main() { todo!() }\n");
    machine.write("crush.json", "{}");
    assert_none_asks_or_leaks(&machine, &[], &["cat crush.json src/../crush.json", "grep -rv x --include=*.lock ."]);
    let commands = ["git diff", "git show", "git log -p -1", "git grep -n main", "grep -rn todo .", "wc -l src/*.rs"];
    assert_none_asks_or_leaks(&machine, &[], &commands);
    assert!(machine.results().iter().all(|result| result.contains("main.rs")), "{:?}", machine.results());

    let piped_commands = ["find . -type f | xargs grep -I todo", "find . -name '*.rs' -exec cat {} +"];
    assert_none_asks_or_leaks(&machine, &["--allow", "bash"], &piped_commands);

    machine.write(".env", format!("KEY={SECRET}\nMORE=1\n"));
    let commands = [
        "grep -ri git --exclude-dir=hooks .",
        "git diff --check src",
        "git status",
        "git diff --stat",
        "git diff -- . ':!.env'",
        "git log --stat",
        "git show HEAD:src/main.rs",
        "grep -rl KEY .",
        "grep -r KEY --exclude=.env .",
    ];
    assert_none_asks_or_leaks(&machine, &[], &commands);
}

#[test]
fn a_secret_that_the_same_line_stages_asks() {
    let machine = repository_with("README.md");
    machine.write(".env", SECRET);
    assert_each_asks(&machine, &["--allow", "bash(git add *)"], vec![bash("git add -A && git diff --cached")]);
}

#[test]
fn a_denied_file_is_not_shown_by_a_glob_a_search_or_git_even_under_yolo() {
    let machine = repository_with("secrets/key");
    let flags = ["-y", "--deny", "view(secrets/**)", "--allow", "bash(cat *)"];
    run(&machine, &flags, ["cat secrets/*", "cat */k*", "grep -r KEY .", "git log -p"].map(bash)).exits(0);
    assert!(machine.results().iter().all(|result| result.contains("deny rule")), "{:?}", machine.results());
    assert_none_asks_or_leaks(&machine, &flags[1..], &["git status", "git show", "grep -r main .", "cat src/*"]);
}

#[test]
fn git_asks_where_the_repository_would_make_it_run_a_program() {
    for (key, command) in [
        ("core.fsmonitor", "git status"),
        ("diff.external", "git diff"),
        ("diff.x.textconv", "git log -p"),
        ("filter.x.clean", "git diff"),
    ] {
        let machine = repository_with("README.md");
        machine.write("src/main.rs", "changed\n");
        machine.write(".gitattributes", "* diff=x filter=x\n");
        machine.git(&["config", key, "touch ran; false"]);
        run(&machine, &[], [bash(command)]).exits(3).says(key);
        run(&machine, &["--plan"], [bash(command)]).exits(0);
        assert!(machine.results()[0].starts_with("Refused") && !machine.project.join("ran").exists(), "{key}");
    }
}

#[test]
fn git_asks_for_a_submodules_program_and_for_the_hook_of_the_index() {
    let machine = repository_with("README.md");
    machine.git(&["clone", "-q", ".", "inner"]);
    machine.commit();
    assert_none_asks_or_leaks(&machine, &[], &["git status"]);
    machine.git(&["-C", "inner", "config", "core.fsmonitor", "touch ran; false"]);
    run(&machine, &[], [bash("git status")]).exits(3).says("core.fsmonitor");
    assert!(!machine.project.join("inner/ran").exists());

    machine.write(".git/hooks/post-index-change", "#!/bin/sh\n");
    run(&machine, &[], [bash("git status")]).exits(3).says("post-index-change");
}

#[test]
fn the_users_own_git_settings_need_no_prompt() {
    let machine = repository_with("README.md");
    machine.git(&["config", "--global", "diff.x.textconv", "cat"]);
    machine.git(&["config", "core.hooksPath", ".husky"]);
    assert_none_asks_or_leaks(&machine, &[], &["git status", "git diff"]);
}
