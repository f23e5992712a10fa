//! Tests of diagnostics and the `lsp_*` tools, with a scripted language server for `.toy` files.

use serde_json::{Value, json};

use crate::kit::{Machine, Reply, Terminal, is_running, script};

const CART: &str = "\u{feff}fn total {\r\n  1\r\n}\r\n";
const SHOP: &str = "fn pay {\n  \"😀é\" total\n}\n";

/// Returns a project with two `.toy` files and their language server, and a model that makes `calls`.
fn project(calls: impl IntoIterator<Item = (&'static str, Value)>) -> Machine {
    let calls = calls.into_iter().map(|(name, arguments)| Reply::call(name, arguments));
    let machine = Machine::new(calls.chain([Reply::text("Done.")]).collect());
    let [command, args @ ..] = script("language_server.py");
    let toy = json!({"command": command, "args": args, "filetypes": ["toy"], "init_options": {"licence": "k-123"}});
    machine.configure(json!({"lsp": {"toy": toy}, "options": {"debug_lsp": true}}));
    machine.write("cart.toy", CART);
    machine.write("shop.toy", SHOP);
    machine
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({"file_path": path, "content": content}))
}

#[test]
fn an_edit_returns_its_own_diagnostics() {
    let check = ("lsp_diagnostics", json!({}));
    let machine =
        project([write("new.toy", "😀é BROKEN\n"), check, write("new.toy", "fine\n"), write("a.txt", "BROKEN")]);
    machine.crush(&["run", "-y", "go"]).exits(0);
    let has_diagnostic = machine
        .results()
        .iter()
        .map(|result| result.contains("Error: new.toy:1:4 [toy] this is broken"))
        .collect::<Vec<_>>();
    assert_eq!(has_diagnostic, [true, true, false, false], "{:?}", machine.results());
    assert!(!is_running(&machine.project.join("server.pid")));
    let log = machine.read(".crush/logs/crush.log");
    assert!(machine.read("server.log").contains("k-123") && log.contains("didOpen") && !log.contains("k-123"));
}

#[test]
fn a_server_starts_only_for_its_files_and_its_tools_only_exist_with_it() {
    let machine = project([write("a.txt", "")]);
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert!(
        !machine.project.join("server.pid").exists() && machine.model.requests()[0].raw_body.contains("lsp_rename")
    );
    let machine = Machine::new(vec![Reply::text("Done.")]);
    machine.crush(&["run", "go"]).exits(0);
    assert!(!machine.model.requests()[0].raw_body.contains("lsp_"));
}

#[test]
fn symbols_are_found_past_text_that_is_not_ascii() {
    let total = || json!({"symbol": "total", "path": "shop.toy"});
    let mut lookups = ["lsp_references", "lsp_definition", "lsp_call_hierarchy"].map(|name| (name, total()));
    lookups[2].1["direction"] = "incoming".into();
    let others = [("lsp_symbols", json!({"file_path": "cart.toy"})), ("lsp_restart", json!({}))];
    let machine = project(lookups.into_iter().chain(others));
    machine.crush(&["run", "go"]).exits(0);
    let expected = [
        "References to total: 2\ncart.toy:\n  1:4 fn total {\nshop.toy:\n  2:8 \"😀é\" total",
        "cart.toy:1:4\n1|fn total {\n2|  1\n3|}",
        "pay shop.toy:1:4",
        "function total 1-3",
        "Restarted toy.",
    ];
    assert_eq!(machine.results(), expected);
}

#[test]
fn a_rename_needs_permission_for_every_file_and_changes_only_the_name() {
    let rename = || project([("lsp_rename", json!({"symbol": "total", "new_name": "sum"}))]);
    for (flags, code) in [(["--allow", "edit(cart.toy)", "-q"], 3), (["-y", "--deny", "edit(shop.toy)"], 0)] {
        let machine = rename();
        machine.crush(&[&["run", "go"], &flags[..]].concat()).exits(code);
        assert_eq!([machine.read("cart.toy"), machine.read("shop.toy")], [CART, SHOP]);
    }
    let machine = rename();
    Terminal::start(&machine, &["--prompt", "go"]).shows("fn sum").shows("shop.toy").answer("a").shows("Done.");
    assert_eq!(
        [machine.read("cart.toy"), machine.read("shop.toy")],
        [CART, SHOP].map(|text| text.replace("total", "sum"))
    );
}

#[test]
fn a_symbol_is_replaced_in_the_files_own_line_endings() {
    let replacement = json!({"symbol": "total", "file_path": "cart.toy", "replacement": "fn total {\n  BROKEN\n}"});
    let machine = project([("lsp_replace_symbol", replacement)]);
    machine.crush(&["run", "--accept-edits", "go"]).exits(0);
    assert_eq!(machine.read("cart.toy"), CART.replace('1', "BROKEN"));
    assert!(machine.results()[0].contains("Error: cart.toy:2:3"), "{:?}", machine.results());
}

#[test]
fn a_server_crash_is_reported_and_the_edit_is_kept() {
    let machine = project([write("a.toy", "CRASH"), write("b.toy", "BROKEN")]);
    machine.crush(&["run", "-y", "go"]).exits(0).says("the checker fell over");
    assert_eq!(machine.read("a.toy"), "CRASH");
    assert!(machine.results()[1].contains("this is broken"), "{:?}", machine.results());
}

#[test]
fn the_interface_shows_state_and_counts() {
    let machine = project([write("new.toy", "BROKEN BROKEN")]);
    Terminal::start(&machine, &["--yolo"]).send("go").shows("Done.").press("\x04").shows("toy").shows("2 errors");
}

#[test]
fn an_auto_detected_server_waits_for_trust() {
    let mut machine = Machine::new(Vec::new());
    machine.install("gopls", &format!("exec {}", script("language_server.py").join(" ")));
    machine.write("go.mod", "");
    let write_and_check = |machine: &Machine, file: &str| {
        machine.model.push(Reply::call("write", write(file, "BROKEN").1));
        machine.model.push(Reply::text("Done."));
        let stderr = machine.crush(&["run", "-y", "go"]).exits(0).stderr;
        (machine.results()[0].contains("this is broken"), stderr.matches("crush trust").count())
    };
    assert_eq!(write_and_check(&machine, "a.go"), (false, 1));
    assert!(!machine.project.join("server.pid").exists());
    machine.crush(&["trust"]).exits(0);
    assert_eq!(write_and_check(&machine, "b.go"), (true, 0));
    machine.configure(json!({"options": {"auto_lsp": false}}));
    assert_eq!(write_and_check(&machine, "c.go"), (false, 0));
}

#[test]
fn a_change_that_would_hit_other_code_is_refused() {
    let machine = project([
        ("lsp_rename", json!({"symbol": "total", "new_name": "stale"})),
        ("lsp_rename", json!({"symbol": "Order.total", "new_name": "sum"})),
        ("lsp_replace_symbol", json!({"symbol": "tight", "file_path": "tight.toy", "action": "delete"})),
    ]);
    machine.write("tight.toy", "fn tight {\n} other()\n");
    machine.crush(&["run", "-y", "go"]).exits(0);
    let results = machine.results();
    let expected = ["out of date", "knows a symbol Order.total", "Use edit"];
    assert!(results.iter().zip(expected).all(|(result, part)| result.contains(part)), "{results:?}");
    assert!(machine.read("cart.toy") == CART && machine.read("tight.toy").contains("other()"));
}

#[test]
fn a_server_is_notified_of_the_files_that_a_command_changed() {
    let command = json!({"command": "echo more >> shop.toy; rm cart.toy; touch made.toy"});
    let machine = project([write("a.toy", "1"), ("bash", command), write("a.toy", "2")]);
    machine.crush(&["run", "-y", "go"]).exits(0);
    let server_log = machine.read("server.log");
    for (file, kind) in [("made", 1), ("shop", 2), ("cart", 3)] {
        assert!(server_log.contains(&format!(r#"/{file}.toy", "type": {kind}"#)), "{server_log}");
    }
}
