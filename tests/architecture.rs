//! What each crate may know.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// Crates that compute and nothing else.
const PURE: [&str; 8] = ["globset", "memchr", "regex-lite", "serde", "serde_json", "shlex", "strsim", "xxhash-rust"];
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
        let parent =
            ["main.rs", "mod.rs"].map(|name| module.with_file_name(name)).into_iter().find(|it| it.exists()).unwrap();
        let declaration = format!("mod {};", module.file_name().unwrap().display());
        assert!(std::fs::read_to_string(parent).unwrap().contains(&declaration), "{} never runs", file.display());
    }
}
