//! Tests diagnostics, references and renaming with real language servers, which are found on `PATH`.

use serde_json::json;

use super::installed;
use crate::kit::{Machine, Reply};

/// A small project in one language, and an error to introduce into it.
struct Project {
    /// The path and content of each file. The first defines `total`, and the second uses it once, after text that is
    /// not ASCII.
    files: &'static [(&'static str, &'static str)],
    /// Code that breaks the second file when it replaces `total(1)`.
    fault: &'static str,
    /// Part of the message that the server gives for `fault`.
    diagnostic: &'static str,
}

/// Has the model break the project, repair it, find the references to `total`, and rename it.
fn check(project: Project) {
    check_after(|_| {}, project);
}

/// Does the same on a machine that `prepare` has changed.
fn check_after(prepare: fn(&Machine), Project { files, fault, diagnostic }: Project) {
    let (defining, _) = files[0];
    let (using, source) = files[1];
    let edit =
        |from: &str, to: &str| Reply::call("edit", json!({"file_path": using, "old_string": from, "new_string": to}));
    let list_problems = || Reply::call("lsp_diagnostics", json!({"file_path": using}));
    let mut machine = Machine::new(vec![
        Reply::call("view", json!({"file_path": using})),
        edit("total(1)", fault),
        list_problems(),
        edit(fault, "total(1)"),
        Reply::call("lsp_references", json!({"symbol": "total", "path": defining})),
        Reply::call("lsp_rename", json!({"symbol": "total", "new_name": "summed", "path": using})),
        Reply::text("Done."),
    ]);
    for (path, content) in files {
        machine.write(path, content);
    }
    let folders = ["npm/node_modules/.bin", "node/bin", "go/bin"].map(|folder| installed(folder).display().to_string());
    machine.set("PATH", format!("{}:/usr/bin:/bin", folders.join(":")));
    machine.env.extend(
        [("GOTOOLCHAIN", "local"), ("GOPROXY", "off"), ("CRUSH_TRUST_PROJECT", "1")]
            .map(|(name, value)| (name, value.into())),
    );
    prepare(&machine);
    machine.crush(&["run", "-y", "go"]).exits(0);

    let results = machine.results();
    for result in &results[1..=2] {
        assert!(result.contains(&format!("Error: {using}:")) && result.contains(diagnostic), "{results:#?}");
    }
    assert!(!results[3].contains("Error: "), "{results:#?}");
    assert!(results[4].contains(defining) && results[4].contains(using), "{results:#?}");
    assert_eq!(machine.read(using), source.replace("total", "summed"), "{results:#?}");
    assert!(machine.read(defining).contains("summed"));
}

#[test]
#[ignore = "run by tests/interop.sh"]
fn pyright() {
    let files = &[
        ("cart.py", "def total(count: int) -> int:\n    return count\n"),
        ("shop.py", "import cart\n\nprint(\"😀é\", cart.total(1))\n"),
    ];
    check(Project { files, fault: "total(\"one\")", diagnostic: "reportArgumentType" });
}

const TYPESCRIPT_FILES: &[(&str, &str)] = &[
    ("cart.ts", "export function total(count: number) {\n  return count;\n}\n"),
    ("shop.ts", "import * as cart from \"./cart\";\n\nconsole.log(\"😀é\", cart.total(1));\n"),
    ("tsconfig.json", "{}"),
];

#[test]
#[ignore = "run by tests/interop.sh"]
fn typescript() {
    check(Project { files: TYPESCRIPT_FILES, fault: "total(\"one\")", diagnostic: "not assignable" });
}

/// The project's own TypeScript 7 is chosen, although `typescript-language-server` may be on `PATH`.
#[test]
#[ignore = "run by tests/interop.sh"]
fn tsc() {
    let install = |machine: &Machine| {
        std::os::unix::fs::symlink(installed("typescript7/node_modules"), machine.project.join("node_modules"))
            .unwrap();
    };
    check_after(install, Project { files: TYPESCRIPT_FILES, fault: "total(\"one\")", diagnostic: "[tsc ts][2345]" });
}

#[test]
#[ignore = "run by tests/interop.sh"]
fn gopls() {
    let files = &[
        ("cart.go", "package main\n\nfunc total(count int) int { return count }\n"),
        ("shop.go", "package main\n\nfunc main() { println(\"😀é\", total(1)) }\n"),
        ("go.mod", "module shop\n\ngo 1.21\n"),
    ];
    check(Project { files, fault: "total(\"one\")", diagnostic: "cannot use" });
}

#[test]
#[ignore = "needs Debian's clangd"]
fn clangd() {
    // With no compilation database, clangd knows only the open file.
    const FILE: (&str, &str) =
        ("shop.c", "static int total(int n) { return n; }\nint main(void) { return sizeof \"😀é\" + total(1); }\n");
    let files = &[FILE, FILE];
    check(Project { files, fault: "total(missing)", diagnostic: "undeclared identifier" });
}

#[test]
#[ignore = "needs Debian's rust-web-analyzer and cargo-web"]
fn rust_analyzer() {
    let files = &[
        ("src/cart.rs", "pub fn total(count: u8) -> u8 {\n    count\n}\n"),
        ("src/main.rs", "mod cart;\n\nfn main() {\n    let _ = (\"😀é\", cart::total(1));\n}\n"),
        ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n"),
    ];
    check(Project { files, fault: "total(1, 2)", diagnostic: "argument" });
}
