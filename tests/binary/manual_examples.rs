//! Loads the configuration examples of Crush's user manual exactly as they are printed there, and checks their effect.

use crush_config::Config;
use crush_domain::context::attribution::TrailerStyle;
use crush_domain::model::Model;
use crush_domain::secret::Secret;
use crush_domain::tool::integration::{McpServer, Program, Transport};
use serde_json::{Value, json};

use super::crushrc::{USER_CRUSHRC, load, values};
use crate::kit::{self, Machine, Reply, script, test_data};

const USER_JSON: &str = "../home/.config/crush/crush.json";

fn page(name: &str) -> String {
    std::fs::read_to_string(test_data(&format!("compat/user-docs/{name}"))).unwrap()
}

/// Returns the page's crushrc examples. An example is a run of paragraphs that each start with a builtin or an `if`.
fn crushrc_examples(page: &str) -> Vec<String> {
    let starts = ["provider add", "model add", "mcp add", "lsp add", "hook add", "permissions ", "option ", "if [["];
    let is_script = |paragraph: &&str| {
        let first = paragraph.lines().find(|line| !line.starts_with('#'));
        first.is_some_and(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    let paragraphs: Vec<_> = page.split("\n\n").collect();
    let runs = paragraphs.split(|paragraph| !is_script(paragraph));
    runs.filter(|run| !run.is_empty()).map(|run| run.join("\n\n")).collect()
}

/// Returns the page's JSON examples, which start and end with a brace on a line of its own.
fn json_examples(page: &str) -> Vec<&str> {
    let starts = page.match_indices("\n{\n  \"").map(|(index, _)| &page[index + 1..]);
    starts.map(|rest| &rest[..rest.find("\n}").unwrap() + 2]).collect()
}

/// Returns a machine with `example` in `file`. Its only program is a fake of the password manager `op`.
fn machine_with(file: &str, example: &str) -> Machine {
    let mut machine = Machine::new(Vec::new());
    machine.write(USER_JSON, "");
    machine.write(file, example);
    machine.install("op", "echo from-op");
    machine.env = vec![("PATH", machine.home.join("bin").display().to_string())];
    machine.env.extend(["GH_PAT", "API_KEY", "DEEPSEEK_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, "k".into())));
    machine
}

/// Returns the config's warnings, except those about providers that list no models.
fn unexpected_warnings(config: &Config) -> Vec<String> {
    let is_expected = |warning: &String| warning.ends_with("lists no models");
    config.warnings().into_iter().filter(|warning| !is_expected(warning)).collect()
}

fn model(config: &Config, provider: &str) -> Model {
    config.settings().models.providers.iter().find(|known| known.id == provider).unwrap().models[0].clone()
}

fn exposed<'a>(secrets: impl IntoIterator<Item = (&'a String, &'a Secret)>) -> Value {
    secrets.into_iter().map(|(name, value)| (name, value.expose())).collect()
}

fn program_json(Program { command, args, env }: &Program) -> Value {
    json!({"command": command, "args": args.iter().map(Secret::expose).collect::<Vec<_>>(), "env": exposed(env)})
}

/// Returns an MCP server's effective settings under the keys of `crush.json`.
fn server_json(server: &McpServer) -> Value {
    let (kind, mut fields) = match &server.transport {
        Transport::Stdio(started) => ("stdio", program_json(started)),
        Transport::Http(remote) | Transport::Sse(remote) => {
            let oauth = remote.oauth.as_ref();
            let fields = json!({
                "url": remote.url.expose(),
                "headers": exposed(&remote.headers),
                "oauth": oauth.is_some(),
                "oauth_client_id": oauth.map(|oauth| &oauth.client_id),
                "oauth_client_secret": oauth.map(|oauth| oauth.client_secret.as_ref().map(Secret::expose)),
                "oauth_callback_port": oauth.map(|oauth| oauth.callback_port),
            });
            (if matches!(server.transport, Transport::Sse(_)) { "sse" } else { "http" }, fields)
        }
    };
    fields["type"] = kind.into();
    fields["timeout"] = server.timeout.as_secs().into();
    fields["disabled"] = server.disabled.into();
    fields["disabled_tools"] = json!(server.disabled_tools);
    fields
}

/// Runs a turn with an overriding config file that points `provider` at the scripted model.
fn run_on_loopback(machine: &Machine, provider: &str, model: &str) {
    machine.configure(json!({
        "providers": {provider: {"base_url": machine.model.url()}},
        "models": {"large": {"provider": provider, "model": model}},
        "options": {"disable_default_providers": true},
    }));
    machine.model.push(Reply::text("Hello."));
    machine.crush(&["run", "hi"]).exits(0);
}

/// Runs a turn with a crushrc that names no model, and returns the body of its first request.
fn first_request_body(machine: &Machine) -> Value {
    machine.write(USER_JSON, json!({"providers": {"chat": {"models": [{"id": "one"}]}}}).to_string());
    run_on_loopback(machine, "chat", "one");
    machine.model.requests().remove(0).body
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn every_crushrc_example_has_its_effect() {
    let manual = page("manual.txt");
    let examples = crushrc_examples(&manual);
    assert_eq!(examples.len(), 19);
    for example in examples {
        let mut machine = machine_with(USER_CRUSHRC, &example);
        machine.env.extend([("VERTEXAI_PROJECT", "shop".into()), ("VERTEXAI_LOCATION", "global".into())]);
        machine.write("../home/path/to/custom/context/file.md", "Mind the gap.");
        for skill in ["../home/squid-skills/ink", "other-skills/net"] {
            let name = skill.rsplit('/').next().unwrap();
            machine.write(&format!("{skill}/SKILL.md"), format!("---\nname: {name}\ndescription: Uses {name}.\n---\n"));
        }
        let config = load(&machine).await;
        assert_eq!(unexpected_warnings(&config), [""; 0], "{example}");
        let settings = config.settings();
        let has = |text| example.contains(text);
        let mcp = |name: &str| server_json(&settings.integrations.mcp[name]);
        let first_value = |key| values(&config, key)[0].clone();
        if has("op read") {
            assert_eq!(model(&config, "ollama").context_window, 128_000);
            assert_eq!(settings.rules.allow.iter().map(ToString::to_string).collect::<Vec<_>>(), ["view", "edit"]);
            assert_eq!(mcp("github")["headers"]["Authorization"], "Bearer from-op");
        } else if has("lsp add") {
            assert_eq!(program_json(&settings.integrations.lsp["go"].program)["env"]["GOTOOLCHAIN"], "go1.24.5");
            assert_eq!(program_json(&settings.integrations.lsp["typescript"].program)["args"][0], "--stdio");
        } else if has("mcp add") {
            assert_eq!(mcp("filesystem")["env"]["NODE_ENV"], "production");
            assert_eq!(mcp("github")["disabled_tools"].as_array().unwrap().len(), 2);
            assert_eq!((&mcp("streaming-service")["type"], &mcp("github")["timeout"]), (&json!("sse"), &json!(10)));
        } else if has("global-context-path") {
            assert!(first_request_body(&machine).to_string().contains("Mind the gap."));
        } else if has("permissions allow") {
            assert_eq!(settings.rules.allow.len(), 5);
        } else if has("permissions deny") {
            let tools = first_request_body(&machine)["tools"].to_string();
            assert!(tools.contains(r#""name":"view""#) && !tools.contains(r#""name":"bash""#));
        } else if has("disable-skill") {
            let prompt = first_request_body(&machine)["messages"].to_string();
            assert!(prompt.contains("crush-hooks") && !prompt.contains("crush-config"));
        } else if has("skill-path") {
            let prompt = first_request_body(&machine)["messages"].to_string();
            assert!(prompt.contains("Uses ink.") && prompt.contains("Uses net."));
        } else if has("notifications") {
            assert_eq!(first_value("options.notifications"), "disabled");
        } else if has("initialize-as") {
            let setting =
                config.settings_store().effective().into_iter().find(|setting| setting.key == "options.initialize_as");
            assert!(setting.unwrap().origin.ends_with("crushrc:2") && settings.initialize_as == "AGENTS.md");
        } else if has("attribution") {
            assert_eq!(settings.attribution.trailer_style, TrailerStyle::CoAuthoredBy);
            assert!(first_request_body(&machine).to_string().contains("Co-Authored-By: Crush"));
        } else if has("deepseek") {
            let model = model(&config, "deepseek");
            assert_eq!((model.cost_per_1m_in_cached, model.cost_per_1m_out_cached), (1.1, 0.07));
            run_on_loopback(&machine, "deepseek", &model.id);
            assert_eq!(machine.model.requests()[0].header("authorization"), Some("Bearer k"));
        } else if has("custom-anthropic") {
            let model = model(&config, "custom-anthropic");
            assert!(model.can_reason && model.supports_attachments);
            run_on_loopback(&machine, "custom-anthropic", &model.id);
            let request = &machine.model.requests()[0];
            assert_eq!((request.header("x-api-key"), &request.body["max_tokens"]), (Some("k"), &json!(50_000)));
        } else if has("vertexai") {
            assert_eq!(first_value("providers.vertexai.models")["context_window"], 200_000);
        } else if has("discover-models") {
            assert_eq!(first_value("providers.ollama.discover_models"), true);
            assert_eq!(model(&config, "ollama").id, "qwen3:30b");
        } else if has("ollama") {
            assert_eq!(first_value("providers.ollama.type"), "ollama");
        } else if has("llamacpp") {
            assert_eq!(first_value("providers.llamacpp.type"), "llamacpp");
        } else if has("debug") {
            assert!(settings.debug && first_value("options.debug_lsp") == true);
        } else {
            assert_eq!(first_value("options.disable_provider_auto_update"), true, "{example}");
        }
    }
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn every_json_example_has_its_effect() {
    let manual = page("manual.txt");
    let mcp_page = page("mcp.txt");
    let examples = [json_examples(&manual), json_examples(&mcp_page)].concat();
    assert_eq!(examples.len(), 21);
    for example in examples {
        let config = load(&machine_with(USER_JSON, example)).await;
        let settings = config.settings();
        let written = serde_json::from_str::<Value>(example).unwrap();
        let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let mut expected_warnings = Vec::new();
        for (name, fields) in entries(&written["mcp"]) {
            if fields["command"].is_null() && fields["url"].is_null() {
                expected_warnings.push(format!("mcp.{name} is left out: it needs a command, or the type http or sse"));
                continue;
            }
            let effective = server_json(&settings.integrations.mcp[&name]);
            for (key, value) in &entries(&fields) {
                assert_eq!(effective[key], *value, "{example}");
            }
        }
        for (name, value) in entries(&written["env"]) {
            assert_eq!(settings.env.get(&name), value.as_str());
        }
        for (id, provider) in entries(&written["providers"]) {
            assert_eq!(values(&config, &format!("providers.{id}.aws_auth_refresh"))[0], provider["aws_auth_refresh"]);
        }
        assert_eq!(settings.debug, written["options"]["debug"] == true);
        assert_eq!(unexpected_warnings(&config), expected_warnings);
    }
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn the_nix_example_loads_as_the_json_that_its_module_writes() {
    let manual = page("manual.txt");
    let settings = manual.split_once("settings = ").unwrap().1.replace(';', " ;");
    let words: Vec<_> = settings.split_whitespace().collect();
    let translated = words.windows(2).map(|pair| match *pair {
        [name, "="] => format!("{name:?}"),
        ["=", _] => ":".into(),
        [";", "}"] => String::new(),
        [";", _] => ",".into(),
        _ => pair[0].into(),
    });
    let text: String = translated.collect();
    let example: Value = serde_json::Deserializer::from_str(&text).into_iter().next().unwrap().unwrap();

    let config = load(&machine_with(USER_JSON, &example.to_string())).await;
    assert_eq!(config.warnings(), [""; 0]);
    assert_eq!(model(&config, "openai").id, "gpt-4");
    let servers = &config.settings().integrations.lsp;
    assert!(servers["nix"].program.command == "nil" && !servers["go"].disabled);
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn every_mcp_example_connects_with_a_loopback_server_in_place_of_the_remote_one() {
    let manual = page("manual.txt");
    let mcp_page = page("mcp.txt");
    let mut examples = Vec::new();
    for example in [json_examples(&manual), json_examples(&mcp_page)].concat() {
        examples.push((USER_JSON, example.to_owned()));
    }
    for example in crushrc_examples(&manual) {
        examples.push((USER_CRUSHRC, example));
    }
    let mut connected = 0;
    for (file, mut example) in examples {
        if !example.contains("mcp") {
            continue;
        }
        let mut machine = machine_with(file, "");
        let takes_oauth = example.contains("oauth");
        let mode = if example.contains("oauth_client_id") { "known" } else { "dynamic" };
        let options = if takes_oauth { vec!["--oauth", mode] } else { Vec::new() };
        let stdio = kit::McpServer::start(&machine, "stdio", &options);
        let http = kit::McpServer::start(&machine, "http", &options);
        let sse = kit::McpServer::start(&machine, "sse", &options);
        for name in ["node", "python"] {
            machine.install(name, &format!("PYTHONSAFEPATH= exec {}", stdio.command_line()));
        }
        machine.env.extend(["API_TOKEN", "STREAM_TOKEN", "DATABASE_URL"].map(|name| (name, "k".into())));
        machine.set("GITHUB_MCP_SECRET", "known-secret");
        while let Some(start) = example.find("https://") {
            let url = example[start..].split(['"', ' ', '\n']).next().unwrap().to_owned();
            let server = if url.contains("sse") || url.contains("stream") { &sse } else { &http };
            example = example.replacen(&url, &format!("{}/mcp", server.origin), 1);
        }
        let port = format!("\"oauth_callback_port\": {}", kit::free_port());
        let example = example.replace(",\n      \"oauth_callback_port\": 40704", "");
        machine.write(file, example.replace("\"oauth\": true", &format!("\"oauth\": true, {port}")));
        let list = || machine.crush(&["mcp", "list", "--json"]).exits(0).stdout.parse::<Value>().unwrap();
        if takes_oauth {
            kit::approving(machine.spawn(&["mcp", "login", list()[0]["name"].as_str().unwrap()])).exits(0);
        }
        for server in list().as_array().unwrap() {
            let expected = if example.contains("\"disabled\": true") { "disabled" } else { "connected" };
            assert_eq!(server["state"], expected, "{server} in {example}");
            connected += 1;
        }
        if example.contains("Bearer $") {
            let sent = http.hears("path", "/mcp")["headers"]["authorization"].clone();
            assert!(sent == "Bearer k" || sent == "Bearer from-op", "{sent} from {example}");
        }
    }
    assert_eq!(connected, 24);
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn the_lsp_example_starts_each_server_for_its_files() {
    let manual = page("manual.txt");
    let example = crushrc_examples(&manual).into_iter().find(|script| script.contains("lsp add")).unwrap();
    let mut machine = Machine::new(Vec::new());
    machine.write(USER_CRUSHRC, example);
    for (program, file) in [("gopls", "a.go"), ("typescript-language-server", "a.ts"), ("nil", "a.nix")] {
        machine.install(program, &format!("exec {}", script("language_server.py").join(" ")));
        machine.model.push(Reply::call("write", json!({"file_path": file, "content": "BROKEN"})));
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-y", "go"]).exits(0);
    for (result, name) in machine.results().iter().zip(["go", "typescript", "nix"]) {
        assert!(result.contains(&format!("[{name}] this is broken")), "{result}");
    }
}
