//! Tests of diagnostics that a language server has to be asked for or withholds, and of the choice of TypeScript's server.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::kit::{Machine, Reply, script};

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"file_path": path, "content": content}))
}

fn list_problems(path: &str) -> Reply {
    Reply::call("lsp_diagnostics", json!({"file_path": path}))
}

/// Returns the results of `calls`, with a scripted server that gives its diagnostics in the way that `mode` names.
fn results_with(mode: &str, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let machine = Machine::new(calls.into_iter().chain([Reply::text("Done.")]).collect());
    let [command, flag, path] = script("language_server.py");
    machine.configure(json!({"lsp": {"toy": {"command": command, "args": [flag, path, mode], "filetypes": ["toy"]}}}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    machine.results()
}

#[test]
fn a_server_with_a_provider_is_asked_for_its_diagnostics() {
    for mode in ["pull", "register", "both"] {
        let calls = [write("a.toy", "BROKEN"), list_problems("a.toy"), write("a.toy", "fine"), list_problems("a.toy")];
        let results = results_with(mode, calls);
        let errors: Vec<_> = results.iter().map(|result| result.matches("Error: a.toy:1:1").count()).collect();
        assert_eq!(errors, [1, 1, 0, 0], "{mode}: {results:#?}");
        assert!(results[3].starts_with("No problems were found."), "{mode}: {results:#?}");
        assert!(!results.concat().contains("not checked"), "{mode}: {results:#?}");
    }
}

#[test]
fn the_other_open_files_are_asked_about_after_an_edit() {
    let defined = || write("a.toy", "fn total {\n}\n");
    let calls = [defined(), write("b.toy", "NEEDS_total"), write("a.toy", "gone"), defined(), list_problems(".")];
    let results = results_with("pull", calls);
    let has_error: Vec<_> = results.iter().map(|result| result.contains("Error: b.toy")).collect();
    assert_eq!(has_error, [false, false, true, false, false], "{results:#?}");
}

#[test]
fn silence_is_not_reported_as_a_clean_file() {
    for mode in ["push", "pull"] {
        let calls =
            [write("a.toy", "fine"), write("b.toy", "SILENT BROKEN"), list_problems("b.toy"), list_problems(".")];
        for result in &results_with(mode, calls)[1..] {
            assert!(
                result.contains("toy has not checked b.toy") && !result.contains("No problems"),
                "{mode}: {result}"
            );
        }
    }
    let results = results_with("once", [write("a.toy", "fine"), write("a.toy", "BROKEN"), list_problems("a.toy")]);
    assert!(results[2].starts_with("toy has said nothing about a.toy since it changed"), "{results:#?}");
}

#[test]
fn a_file_whose_server_has_crashed_is_not_reported_as_clean() {
    for result in results_with("push", [write("a.toy", "CRASH"), list_problems("a.toy")]) {
        assert!(result.contains("toy has not checked a.toy"), "{result}");
    }
}

/// Installs a stand-in for TypeScript into `modules`. Its compiler leaves `label` and its arguments in the file `ran`.
fn install_typescript(machine: &Machine, modules: &str, version: &str, label: &str) {
    machine.write(&format!("{modules}/typescript/package.json"), json!({"version": version}).to_string());
    machine.write(&format!("{modules}/typescript/bin/tsc"), format!("#!/bin/sh\n{}\n", server_script(label)));
    let modules = machine.project.join(modules);
    std::fs::set_permissions(modules.join("typescript/bin/tsc"), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::create_dir(modules.join(".bin")).unwrap();
    symlink("../typescript/bin/tsc", modules.join(".bin/tsc")).unwrap();
}

fn server_script(label: &str) -> String {
    format!("echo {label} \"$@\" > ran; exec {} pull", script("language_server.py").join(" "))
}

#[test]
fn the_version_of_typescript_decides_which_server_runs() {
    for (own, installed, has_classic, expected) in [
        (Some("7.1.2"), "5.9.3", true, "own --lsp --stdio"),
        (Some("10.0.0-beta"), "7.1.2", false, "own --lsp --stdio"),
        (Some("5.9.3"), "7.1.2", true, "classic --stdio"),
        (Some("5.9.3"), "7.1.2", false, "installed --lsp --stdio"),
        (None, "7.1.2", true, "installed --lsp --stdio"),
        (None, "6.0.0", true, "classic --stdio"),
        (None, "6.0.0", false, ""),
    ] {
        let mut machine = Machine::new(vec![write("a.ts", "BROKEN"), Reply::text("Done.")]);
        machine.write("web/package.json", "{}");
        if let Some(version) = own {
            install_typescript(&machine, "node_modules", version, "own");
        }
        install_typescript(&machine, "../home/modules", installed, "installed");
        if has_classic {
            machine.install("typescript-language-server", &server_script("classic"));
        }
        machine.set("PATH", format!("{0}/bin:{0}/modules/.bin", machine.home.display()));
        machine.set("CRUSH_TRUST_PROJECT", "1");
        machine.crush(&["--cwd", "web", "run", "-y", "go"]).exits(0);
        assert_eq!(machine.read("web/ran").trim(), expected, "{own:?} {installed} {has_classic}");
    }
}

#[test]
fn a_projects_own_compiler_waits_for_trust() {
    let machine = Machine::new(vec![write("a.ts", "BROKEN"), list_problems("a.ts"), Reply::text("Done.")]);
    machine.write("package.json", "{}");
    install_typescript(&machine, "node_modules", "7.1.2", "own");
    machine.crush(&["run", "-y", "go"]).exits(0).says("crush trust");
    assert_eq!(machine.read("ran"), "");
    assert_eq!(machine.results()[1], "No language server has looked at that.");
}
