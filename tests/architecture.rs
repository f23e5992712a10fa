//! What each crate may know.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// Crates that compute and nothing else.
const PURE: [&str; 11] = [
    "globset",
    "gotmpl",
    "memchr",
    "regex-lite",
    "serde",
    "serde_json",
    "shlex",
    "similar",
    "strsim",
    "unicode-normalization",
    "xxhash-rust",
];
/// Each vendor's crate, and the only folders that may use it.
const VENDORS: [(&str, &[&str]); 11] = [
    ("agent-client-protocol-schema", &["adapters/acp"]),
    ("axum", &["adapters/http"]),
    ("clap", &["app/cli"]),
    ("config", &["adapters/config"]),
    ("crossterm", &["adapters/tui"]),
    ("diesel", &["adapters/checkpoint", "adapters/store"]),
    ("diesel-async", &["adapters/store"]),
    ("ratatui", &["adapters/tui"]),
    ("reqwest", &["adapters/base/net", "adapters/http", "adapters/llm", "adapters/mcp", "adapters/web"]),
    ("rmcp", &["adapters/mcp"]),
    ("tower-lsp", &["adapters/lsp"]),
];
/// The crates whose top-level modules may not import each other in a cycle.
const ACYCLIC: [&str; 20] = [
    "adapters/acp",
    "adapters/checkpoint",
    "adapters/config",
    "adapters/desktop",
    "adapters/git",
    "adapters/headless",
    "adapters/http",
    "adapters/llm",
    "adapters/lsp",
    "adapters/mcp",
    "adapters/metrics",
    "adapters/report",
    "adapters/shell",
    "adapters/store",
    "adapters/tools",
    "adapters/tui",
    "adapters/web",
    "app/cli",
    "app/engine",
    "domain",
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Each member's folder, with what it depends on outside tests: ours by folder, others by name.
fn members() -> BTreeMap<String, (Vec<String>, Vec<String>)> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let folder = |path: &Path| path.canonicalize().unwrap().strip_prefix(root()).unwrap().display().to_string();
    let member = |package: &Value| {
        let used = || package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev");
        let ours = used().filter_map(|used| Some(folder(used["path"].as_str()?.as_ref()))).collect();
        let others =
            used().filter(|used| used["path"].is_null()).map(|used| used["name"].as_str().unwrap().into()).collect();
        (folder(Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap()), (ours, others))
    };
    metadata["packages"].as_array().unwrap().iter().map(member).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).collect()
}

#[track_caller]
fn assert_never_mentions(folder: &str, names: &[&str]) {
    for file in sources(&root().join(folder)) {
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(names.iter().find(|name| text.contains(**name)), None, "in {}", file.display());
    }
}

/// A source file without its comments and its inline unit tests.
fn product_code(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines: Vec<_> = before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    lines.join("\n")
}

/// The modules that `code` declares in files of their own, apart from those that only tests use.
fn declared_modules(code: &str) -> Vec<&str> {
    let mut modules = Vec::new();
    let mut previous = "";
    for line in code.lines() {
        if let Some((visibility, rest)) = line.split_once("mod ")
            && let Some(name) = rest.strip_suffix(';')
            && (visibility.is_empty() || visibility.starts_with("pub"))
            && !previous.starts_with("#[cfg(test)]")
        {
            modules.push(name);
        }
        previous = line;
    }
    modules
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that follows `prefix` in `code`. For `crate::{a::B, c}`, these are `a` and `c`.
fn names_after(code: &str, prefix: &str) -> Vec<String> {
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        names.extend(words(rest).next().map(str::to_owned));
        if !rest.starts_with('{') {
            continue;
        }
        let mut depth = 0;
        for (index, character) in rest.char_indices() {
            match character {
                '{' => depth += 1,
                '}' if depth == 1 => break,
                '}' => depth -= 1,
                ',' if depth == 1 && !rest[index + 1..].trim_start().starts_with('}') => {
                    names.extend(words(&rest[index..]).next().map(str::to_owned));
                }
                _ => {}
            }
        }
    }
    names
}

/// The names at the crate's root that a module and its children use. `depth` is 1 for a top-level module.
fn root_names_used(folder: &Path, module: &str, depth: usize) -> Vec<String> {
    let candidates = [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")];
    let Some(file) = candidates.iter().find(|file| file.exists()) else { return Vec::new() };
    let code = product_code(file);
    let mut names = names_after(&code, "crate::");
    names.extend(names_after(&code, &"super::".repeat(depth)));
    for child in declared_modules(&code) {
        names.extend(root_names_used(&folder.join(module), child, depth + 1));
    }
    names
}

/// The top-level module that `name` is, or that the crate's root imports `name` from.
fn module_of<'a>(name: &str, root_code: &str, modules: &[&'a str]) -> Option<&'a str> {
    let as_module = |name: &str| modules.iter().copied().find(|module| *module == name);
    if let Some(module) = as_module(name) {
        return Some(module);
    }
    for statement in root_code.split("use ").skip(1) {
        let path = statement.split(';').next().unwrap();
        if words(path).any(|word| word == name) {
            return words(path).find(|word| !matches!(*word, "crate" | "self")).and_then(as_module);
        }
    }
    None
}

/// Each top-level module of the crate in `folder`, with the others that it imports outside its tests.
fn module_imports(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let src = root().join(folder).join("src");
    let root_file = if src.join("lib.rs").exists() { "lib.rs" } else { "main.rs" };
    let root_code = product_code(&src.join(root_file));
    let modules = declared_modules(&root_code);
    let mut imports = BTreeMap::new();
    for &module in &modules {
        let names = root_names_used(&src, module, 1);
        let used = names.iter().filter_map(|name| module_of(name, &root_code, &modules));
        imports.insert(module.to_owned(), used.filter(|used| *used != module).map(str::to_owned).collect());
    }
    imports
}

/// Removes modules that import none of the rest, or that none of the rest imports. What remains is in or between cycles.
fn cycles(mut imports: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    loop {
        let is_imported = |module: &String| imports.values().any(|used| used.contains(module));
        let end = imports.iter().find(|(module, used)| used.is_empty() || !is_imported(module));
        let Some(end) = end.map(|(module, _)| module.clone()) else { return imports };
        imports.remove(&end);
        for used in imports.values_mut() {
            used.remove(&end);
        }
    }
}

#[test]
fn the_modules_of_a_crate_form_no_cycle() {
    for folder in ACYCLIC {
        let imports = module_imports(folder);
        assert!(imports.values().any(|used| !used.is_empty()), "found no imports in {folder}");
        let cycles = cycles(imports);
        assert!(cycles.is_empty(), "these modules of {folder} import each other: {cycles:#?}");
    }
}

#[test]
fn an_import_cycle_is_found() {
    let modules = [("a", "use crate::{d::{X, Y}, b};"), ("b", "crate::a::run()"), ("c", "use crate::a;"), ("d", "")];
    let imports = modules.map(|(name, code)| (name.to_owned(), names_after(code, "crate::").into_iter().collect()));
    assert_eq!(cycles(imports.into()).into_keys().collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn dependencies_point_inward() {
    let members = members();
    assert!(members.contains_key("app/engine"));
    for (member, (ours, _)) in &members {
        let is_allowed = |used: &str| match member.as_str() {
            "domain" => false,
            "ports" => used == "domain",
            "app/engine" => matches!(used, "domain" | "ports"),
            "app/cli" | "tests/fuzz" => true,
            base if base.starts_with("adapters/base/") => false,
            adapter if adapter.starts_with("adapters/") => {
                matches!(used, "domain" | "ports") || used.starts_with("adapters/base/")
            }
            other => panic!("{other} is outside the architecture"),
        };
        assert_eq!(ours.iter().find(|used| !is_allowed(used)), None, "used by {member}");
    }
}

#[test]
fn a_vendors_crate_stays_in_its_adapter() {
    for (member, (_, others)) in members() {
        for (vendor, homes) in VENDORS {
            assert!(
                !others.iter().any(|used| used == vendor) || homes.contains(&member.as_str()),
                "{member} uses {vendor}"
            );
        }
    }
}

#[test]
fn the_domain_and_the_engine_do_no_io() {
    assert_eq!(members()["domain"].1.iter().find(|used| !PURE.contains(&used.as_str())), None);
    let effects = ["::fs", "::net", "::process", "env::var", "SystemTime", ".exists()", ".is_dir()", ".canonicalize()"];
    assert_never_mentions("app/engine/src", &effects);
    assert_never_mentions("domain/src", &[&effects[..], &["::io", "::thread", "Instant", "async fn"]].concat());
}

#[test]
fn every_test_file_is_part_of_the_suite() {
    let tests = root().join("tests");
    let manifest = std::fs::read_to_string(root().join("app/cli/Cargo.toml")).unwrap();
    let is_a_root = |file: &PathBuf| manifest.contains(&format!("/{}\"", file.strip_prefix(root()).unwrap().display()));
    for file in sources(&tests).into_iter().filter(|file| !is_a_root(file) && !file.starts_with(tests.join("fuzz"))) {
        let module = if file.ends_with("mod.rs") { file.parent().unwrap().to_owned() } else { file.with_extension("") };
        let parent = ["main.rs", "mod.rs"]
            .map(|name| module.with_file_name(name))
            .into_iter()
            .find(|file| file.exists())
            .unwrap();
        let declaration = format!("mod {};", module.file_name().unwrap().display());
        assert!(std::fs::read_to_string(parent).unwrap().contains(&declaration), "{} never runs", file.display());
    }
}
