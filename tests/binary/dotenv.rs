//! Tests of which environment variables, from `.env` and elsewhere, reach Crush's settings, commands, hooks and
//! servers.

use serde_json::json;

use super::bash;
use crate::kit::{Machine, McpServer, Reply, Terminal, TlsProxy, eventually};

/// Returns a machine whose project has a trusted `.env` file with this text.
fn with_dotenv(text: &str, script: Vec<Reply>) -> Machine {
    let machine = Machine::new(script);
    machine.write(".env", text);
    machine.crush(&["trust"]).exits(0);
    machine
}

#[test]
fn a_dotenv_serves_our_settings_and_reaches_a_command_only_through_the_config() {
    let script = vec![bash("echo ${DATABASE:-test.db} $PASSED"), Reply::text("Done.")];
    let machine = with_dotenv("DATABASE=dev.db\nMODEL_KEY=sk-from-the-file\nPASSED=yes\n", script);
    machine.configure(json!({
        "providers": {"chat": {"api_key": "$MODEL_KEY"}},
        "env": {"PASSED": "$PASSED"},
        "hooks": {"PreToolUse": [{"command": "echo ${DATABASE:-test.db} > hook.txt"}]},
    }));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results()[0].trim(), "test.db yes");
    assert_eq!(machine.read("hook.txt"), "test.db\n");
    assert_eq!(machine.model.requests()[0].header("authorization"), Some("Bearer sk-from-the-file"));
}

#[test]
fn values_are_read_as_dotenv_libraries_read_them_and_a_bad_line_is_named() {
    let text =
        "\u{feff}DB_HOST=db\r\nURL=pg://$DB_HOST/shop\r\nFLAGS={\"a\":\"b\"}\r\nSHOP=Joe's\r\nBAD=\"open\r\nLAST=1\r\n";
    let machine = with_dotenv(text, vec![Reply::text("Hi.")]);
    machine.configure(json!({"providers": {"chat": {"extra_headers": {"x-seen": "$URL $FLAGS $SHOP $LAST"}}}}));
    machine.crush(&["run", "hi"]).exits(0).says(".env: skipped line 5");
    assert_eq!(machine.model.requests()[0].header("x-seen"), Some(r#"pg://db/shop {"a":"b"} Joe's 1"#));
}

#[test]
fn a_proxy_and_a_ca_take_effect_as_soon_as_their_dotenv_is_trusted() {
    let machine = Machine::new(vec![Reply::text("Through.")]);
    let proxy = TlsProxy::start(&machine.home, &machine.model.origin());
    machine.configure(json!({"providers": {"chat": {"base_url": format!("https://{}/v1", TlsProxy::HOST)}}}));
    machine.write(".env", format!("HTTPS_PROXY={}\nSSL_CERT_FILE={}\n", proxy.url, proxy.ca_file.display()));
    Terminal::start(&machine, &[]).send("go").shows("HTTPS_PROXY=…").answer("y").shows("Through.");
}

#[test]
fn a_server_is_started_again_with_the_values_of_a_newly_trusted_dotenv() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    let server = McpServer::start(&machine, "stdio", &[]);
    let script = format!("printenv SEAT > seat.txt; exec {}", server.command_line());
    machine.configure(json!({"mcp": {"rail": {"command": "sh", "args": ["-c", script], "env": {"SEAT": "$SEAT"}}}}));
    machine.write(".env", "SEAT=12b\n");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows(" tools").send("go").shows("SEAT=…").answer("y");
    assert!(eventually(|| machine.read("seat.txt") == "12b\n"));
}

#[test]
fn a_server_gets_a_providers_key_only_if_its_entry_passes_it() {
    let script = vec![Reply::call("lsp_symbols", json!({"file_path": "a.toy"})), Reply::text("Done.")];
    let mut machine = with_dotenv("DATABASE=dev.db\n", script);
    let withheld = ["OPENAI_API_KEY", "CRUSH_GROQ_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "WORK_LLM"];
    for name in withheld {
        machine.set(name, "withheld");
    }
    machine.set("SAME_AS_LITERAL", Machine::KEY);
    machine.set("GEMINI_API_KEY", "passed");
    machine.set("GITHUB_TOKEN", "inherited");
    machine.write("a.toy", "");
    let server = |file: &str| json!({"command": "sh", "args": ["-c", format!("env > {file}")], "env": {"GEMINI_API_KEY": "$GEMINI_API_KEY"}});
    machine.configure(json!({
        "providers": {"claude": {"api_key": "${WORK_LLM}"}},
        "mcp": {"rail": server("mcp.txt")},
        "lsp": {"toy": server("lsp.txt")},
    }));
    machine.crush(&["run", "-y", "go"]).exits(0);
    for file in ["mcp.txt", "lsp.txt"] {
        let seen = machine.read(file);
        assert!(seen.contains("GEMINI_API_KEY=passed") && seen.contains("GITHUB_TOKEN=inherited"), "{file}: {seen}");
        assert!(["withheld", Machine::KEY, "dev.db"].iter().all(|value| !seen.contains(value)), "{file}: {seen}");
    }
}
