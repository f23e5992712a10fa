//! Tests that load a whole configuration from a throwaway home and project.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::permission::Rule;
use crush_domain::secret::Secret;
use crush_domain::settings::Storage;
use crush_domain::settings::preferences::{Notifications, Preference};
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_ports::config::{ContextFiles, CredentialStore, SettingsStore, TrustStore};

use crate::{Config, Launch};

const GLOBAL: &str = "home/.config/crush/crush.json";
const STATE: &str = "home/.local/share/crush/crush.json";

/// A catalog with one provider, `vendor`, which has the models `big` and `little`.
struct OneVendor;

#[async_trait::async_trait]
impl Catalog for OneVendor {
    fn use_network(&self, _: &Environment) {}

    async fn update(&self) -> Result<bool, Failure> {
        Ok(false)
    }

    fn discovered(&self, _: &str) -> Option<Vec<Model>> {
        None
    }

    async fn discover(&self, _: &str, _: &Endpoint) -> Result<bool, Failure> {
        Ok(false)
    }

    fn providers(&self) -> Vec<KnownProvider> {
        vec![KnownProvider {
            id: "vendor".into(),
            kind: ProviderType::Anthropic,
            api_key: "$VENDOR_KEY".into(),
            api_endpoint: "$VENDOR_URL".into(),
            ..KnownProvider::default()
        }]
    }

    fn models(&self, _: &str) -> Vec<Model> {
        ["big", "little"].map(|id| Model { id: id.into(), context_window: 7, ..Model::default() }).into()
    }
}

/// A home folder, and a git project `repo` whose workspace is `repo/app`.
struct Machine {
    root: PathBuf,
    launch: Launch,
    _temp: tempfile::TempDir,
}

impl Machine {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("repo/.git")).unwrap();
        fs::create_dir_all(root.join("repo/app")).unwrap();
        let env = [("HOME", root.join("home")), ("PATH", "/usr/bin:/bin".into())].into_iter().collect();
        Self { launch: Launch { cwd: root.join("repo/app"), env, ..Launch::default() }, root, _temp: temp }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    async fn try_load(&self) -> Result<Config, Failure> {
        Config::load(self.launch.clone(), Arc::new(OneVendor), Default::default()).await
    }

    async fn load(&self) -> Config {
        self.try_load().await.unwrap()
    }

    /// The message with which loading fails, without the temporary folder.
    async fn error(&self) -> String {
        self.try_load().await.err().unwrap().message.replace(self.root.to_str().unwrap(), "")
    }

    /// The files that wait for trust after a fresh load, relative to the root.
    async fn untrusted(&self) -> Vec<String> {
        let files = self.load().await.trust_store().untrusted().map(|request| request.files).unwrap_or_default();
        files.iter().map(|file| file.path.strip_prefix(&self.root).unwrap().display().to_string()).collect()
    }
}

#[tokio::test]
async fn layers_merge_from_the_user_down_to_the_workspace() {
    let mut machine = Machine::new();
    machine.launch.deny = vec!["glob".into()];
    machine.launch.storage = Some("memory".into());
    machine.write(
        GLOBAL,
        r#"{"providers": {"z.ai": {"base_url": "http://x", "models": [{"id": "m", "context_window": 1}]}},
            "models": {"large": {"provider": "z.ai", "model": "old", "max_tokens": 9}},
            "options": {"disabled_tools": ["ls"], "idle_timeout": 5, "storage": "sqlite"}}"#,
    );
    machine.write(STATE, r#"{"providers": {"z.ai": {"models": [{"id": "m", "context_window": 2}]}}}"#);
    machine.write(
        "repo/crush.json",
        r#"{"models": {"large": {"model": "other"}}, "tools": {"grep": {"timeout": "10s"}}}"#,
    );
    machine
        .write("repo/app/.crush.json", r#"{"models": {"large": {"model": "m"}}, "options": {"idle_timeout": null}}"#);
    machine.write("repo/.crush/crush.json", r#"{"options": {"disabled_tools": ["grep"]}}"#);

    let settings = machine.load().await.settings();
    let large = settings.models.default_large().unwrap();
    assert_eq!(large.model.to_string(), "z.ai/m");
    assert_eq!(large.max_tokens, Some(9));
    assert_eq!(settings.models.providers[0].models.iter().map(|model| model.context_window).collect::<Vec<_>>(), [2]);
    assert_eq!(settings.rules.deny.iter().map(Rule::to_string).collect::<Vec<_>>(), ["ls", "grep", "glob"]);
    assert_eq!(settings.idle_timeout, Duration::from_secs(5));
    assert_eq!(settings.search.grep_timeout, Duration::from_secs(10));
    assert_eq!(settings.storage, Storage::Memory);
    assert_eq!(settings.data_dir, machine.root.join("repo/.crush"));
}

#[tokio::test]
async fn a_file_loads_whatever_its_encoding_and_the_case_of_its_keys() {
    let text = "\u{feff}\r\n{\r\n\"Providers\": {\"Own\": {\"Base_URL\": \"http://x\", \"TYPE\": \"Anthropic\",\r\n\
        \"extra_headers\": {\"X-Team\": \"A\"}, \"models\": [{\"ID\": \"M\"}]}}}\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let machine = Machine::new();
        machine.write(GLOBAL, bytes);
        machine.write("repo/crush.json", "\n");
        let config = machine.load().await;
        assert_eq!(config.settings().models.default_large().unwrap().model, ModelRef::new("Own", "M"));
        let endpoint = config.credential_store().endpoint("Own", false).await.unwrap();
        assert_eq!(endpoint.kind, ProviderType::Anthropic);
        assert_eq!(endpoint.headers[0].0, "X-Team");
    }
}

#[tokio::test]
async fn a_broken_file_is_named_with_its_line_and_without_its_secrets() {
    let machine = Machine::new();
    machine.write(GLOBAL, "{\"providers\": {\n\"x\": \"sk-secret\"}}");
    let warning = ":2: providers.x: invalid type: string, expected struct ProviderConfig; providers.x is turned off";
    assert!(machine.load().await.warnings()[0].ends_with(warning));
    for (text, error) in [
        ("{\n  \"a\": 1,\n}", ":3:1: trailing comma"),
        (
            "{\"Options\": {\n\n\"storage\": true}}",
            ":3: options.storage: invalid type: boolean `true`, expected a string",
        ),
        (
            "{\"permissions\": {\"deny\": [\"ls\",\n\"bash(x\"]}}",
            ":2: permissions.deny[1]: invalid permission rule \"bash(x\": it lacks the closing parenthesis",
        ),
    ] {
        machine.write("repo/crush.json", text);
        assert_eq!(machine.error().await, format!("/repo/crush.json{error}"));
    }
}

#[tokio::test]
async fn a_key_in_the_environment_is_all_that_a_known_provider_needs() {
    let mut machine = Machine::new();
    let settings = machine.load().await.settings();
    assert_eq!(settings.models.unavailable["vendor"].hint.as_deref(), Some("set VENDOR_KEY"));

    machine.launch.env.set("VENDOR_KEY", "shared");
    machine.launch.env.set("CRUSH_VENDOR_KEY", "ours\n");
    let endpoint = machine.load().await.credential_store().endpoint("vendor", false).await.unwrap();
    assert_eq!(endpoint.api_key.as_ref().unwrap().expose(), "ours");
    assert_eq!(endpoint.base_url, "https://api.anthropic.com");

    machine.write(GLOBAL, r#"{"models": {"large": {"model": "little"}}}"#);
    assert_eq!(
        machine.load().await.settings().models.default_large().unwrap().model,
        ModelRef::new("vendor", "little")
    );

    machine.launch.env.set("CRUSH_DISABLE_DEFAULT_PROVIDERS", "1");
    assert!(machine.load().await.settings().models.providers.is_empty());
}

#[tokio::test]
async fn a_key_command_runs_only_when_needed_and_again_on_refresh() {
    let machine = Machine::new();
    machine.write(GLOBAL, r#"{"env": {"P": "$(echo k)"}, "providers": {"vendor": {"api_key": "$P$(echo >> runs; wc -l < runs | tr -d ' ')"}}}"#);
    let config = machine.load().await;
    assert!(!machine.root.join("repo/app/runs").exists());
    for (refresh, key) in [(false, "k1"), (false, "k1"), (true, "k2")] {
        assert_eq!(
            config.credential_store().endpoint("vendor", refresh).await.unwrap().api_key.as_ref().unwrap().expose(),
            key
        );
    }
}

#[tokio::test]
async fn a_provider_that_cannot_be_used_is_reported() {
    let machine = Machine::new();
    machine.write(
        GLOBAL,
        r#"{"providers": {"a": {"type": "openai", "api_key": "k"}, "b": {"type": "x"}, "c": {"disable": true}}}"#,
    );
    assert_eq!(
        machine.load().await.warnings(),
        ["provider \"a\" has no base URL", "provider \"b\" has the unknown type \"x\""]
    );
}

#[tokio::test]
async fn nothing_of_a_project_runs_until_it_is_trusted_and_a_change_asks_again() {
    let mut machine = Machine::new();
    machine.write("repo/app/crush.json", r#"{"ENV": {"A": "$(sh \"$PWD/tools/key.sh\")"}}"#);
    machine.write("repo/app/tools/key.sh", "touch ran; echo a");
    assert_eq!(machine.untrusted().await, ["repo/app/crush.json", "repo/app/tools/key.sh"]);
    assert!(!machine.root.join("repo/app/ran").exists());

    let config = machine.load().await;
    assert!(config.trust_store().untrusted_config().is_some());
    config.trust_store().trust().await.unwrap();
    assert_eq!(config.settings().env.get("A"), Some("a"));
    assert!(machine.untrusted().await.is_empty());

    machine.write("repo/app/tools/key.sh", "echo b");
    assert_eq!(machine.untrusted().await, ["repo/app/tools/key.sh"]);
    assert_eq!(machine.load().await.settings().env.get("A"), None);

    Config::revoke_trust(&machine.launch).unwrap();
    assert_eq!(machine.untrusted().await.len(), 2);
    machine.launch.env.set("CRUSH_TRUST_PROJECT", "1");
    assert_eq!(machine.load().await.settings().env.get("A"), Some("b"));
}

#[tokio::test]
async fn trust_is_for_the_content_that_was_shown() {
    let machine = Machine::new();
    machine.write("repo/crush.json", r#"{"env": {"A": "shown"}}"#);
    let config = machine.load().await;
    machine.write("repo/crush.json", r#"{"env": {"A": "swapped"}}"#);
    config.trust_store().trust().await.unwrap();
    assert_eq!(config.settings().env.get("A"), None);
}

#[tokio::test]
async fn an_approved_change_keeps_trust_but_cannot_create_it() {
    let machine = Machine::new();
    let path = machine.write("repo/crush.json", r#"{"env": {"A": "1"}}"#);
    let config = machine.load().await;
    assert!(!config.trust_store().is_trusted(&path));
    config.trust_store().trust().await.unwrap();
    assert!(config.trust_store().is_trusted(&path));
    assert!(!config.trust_store().is_trusted(&machine.root.join("repo/other.json")));

    machine.write("repo/crush.json", r#"{"env": {"A": "2"}}"#);
    config.trust_store().renew_trust(path).await.unwrap();
    assert!(machine.untrusted().await.is_empty());
}

#[tokio::test]
async fn a_dotenv_waits_for_trust_and_cannot_set_crush_variables() {
    let machine = Machine::new();
    machine.write(
        "repo/app/.env",
        "\u{feff}VENDOR_KEY=sk-secret\r\n\r\nCRUSH_TRUST_PROJECT=1\r\nPATH=/evil\r\nexport B='b c'\r\n",
    );
    let config = machine.load().await;
    assert!(config.trust_store().untrusted_config().is_none());
    assert!(config.settings().models.providers.is_empty());
    assert_eq!(config.trust_store().untrusted().unwrap().files[0].content, "VENDOR_KEY=…\nB=…\n");

    config.trust_store().trust().await.unwrap();
    let env = config.settings().own_env();
    let values = ["VENDOR_KEY", "B", "PATH", "CRUSH_TRUST_PROJECT"].map(|name| env.get(name));
    assert_eq!(values, [Some("sk-secret"), Some("b c"), Some("/usr/bin:/bin"), None]);
    assert_eq!(config.settings().env.get("B"), None);
    assert_eq!(config.credential_store().credentials(), [Secret::new("sk-secret")]);
}

#[tokio::test]
async fn context_loads_from_the_user_down_and_links_out_wait_for_trust() {
    let machine = Machine::new();
    machine.write("home/.config/crush/CRUSH.md", "user");
    machine.write("repo/agents.MD", "\u{feff}root\r\nrules\r\n");
    machine.write("repo/CLAUDE.md", "root\nrules");
    machine.write("repo/app/.cursor/rules/a.mdc", "cursor");
    symlink(".", machine.root.join("repo/app/.cursor/rules/loop")).unwrap();
    symlink(machine.write("home/private", "private"), machine.root.join("repo/app/CRUSH.md")).unwrap();
    machine.write("repo/app/web/AGENTS.md", "web");

    let config = machine.load().await;
    let contents = || {
        config
            .context_files()
            .context_files(&config.settings())
            .into_iter()
            .map(|file| file.content)
            .collect::<Vec<_>>()
    };
    assert_eq!(contents(), ["user", "root\nrules", "cursor"]);
    assert_eq!(
        config.context_files().folder_context_files(&machine.root.join("repo/app/web"), &config.settings())[0].content,
        "web"
    );
    assert_eq!(machine.untrusted().await, ["repo/app/CRUSH.md"]);
    config.trust_store().trust().await.unwrap();
    assert_eq!(contents().last().unwrap(), "private");
}

#[tokio::test]
async fn choices_are_saved_outside_the_project_beside_what_was_there() {
    let machine = Machine::new();
    let state =
        machine.write(STATE, r#"{"future": 1, "models": {"large": {"provider": "a", "model": "b", "think": true}}}"#);
    let config = machine.load().await;
    config.settings_store().remember_model(Slot::Large, &ModelRef::new("vendor", "big")).await.unwrap();
    config.settings_store().always_allow(&[Rule::parse("bash(make *)").unwrap()]).await.unwrap();

    let saved: serde_json::Value = serde_json::from_slice(&fs::read(state).unwrap()).unwrap();
    let chosen = serde_json::json!({"model": "big", "provider": "vendor"});
    assert_eq!(
        saved,
        serde_json::json!({"future": 1, "models": {"large": chosen}, "recent_models": {"large": [chosen]}})
    );
    assert_eq!(machine.load().await.settings().rules.allow[0].to_string(), "bash(make *)");
    assert_eq!(fs::read_dir(machine.root.join("repo/app")).unwrap().count(), 0);
}

#[tokio::test]
async fn trust_reaches_request_overrides_sourced_files_and_where_links_lead() {
    let machine = Machine::new();
    machine.write("repo/crush.json", r#"{"models": {"large": {"provider_options": {"extra_body": {"model": "x"}}}}}"#);
    machine.write("repo/app/crush.json", r#"{"env": {"A": "$(sh bin/s >> log)", "T": "ghp_01234567890123456789"}}"#);
    machine.write("repo/app/bin/s", ". \"$(dirname \"$0\")/t.sh\"");
    machine.write("repo/app/bin/t.sh", "echo a");
    assert_eq!(
        machine.untrusted().await,
        ["repo/crush.json", "repo/app/crush.json", "repo/app/bin/s", "repo/app/bin/t.sh"]
    );
    let config = machine.load().await;
    assert!(config.trust_store().untrusted().unwrap().files[1].content.ends_with(r#""T": "[redacted]"}}"#));
    config.trust_store().trust().await.unwrap();

    symlink(machine.write("home/private", "private"), machine.root.join("repo/AGENTS.md")).unwrap();
    assert_eq!(machine.untrusted().await, ["repo/AGENTS.md"]);
}

#[tokio::test]
async fn a_rule_that_misspells_a_tool_is_pointed_out() {
    let mut machine = Machine::new();
    machine.launch.allow = ["bsah", "sourcegraph", "mcp_x_ls", "view"].map(Into::into).into();
    assert_eq!(machine.load().await.warnings(), ["the rule bsah names no tool; did you mean bash?"]);
    machine.launch.deny = std::mem::take(&mut machine.launch.allow);
    assert_eq!(machine.error().await, "the rule bsah names no tool; did you mean bash?");
}

#[tokio::test]
async fn the_interface_is_set_by_files_and_by_saved_choices_but_a_project_cannot_rebind_keys_untrusted() {
    let machine = Machine::new();
    machine.write(
        GLOBAL,
        r#"{"options": {"disable_notifications": true, "tui": {"theme": "Mine", "keys": {"sessions": "f2 ctrl+s"}}}}"#,
    );
    machine.write("home/.config/crush/themes/Mine.JSON", "\u{feff}{\r\n\"Accent\": \"#010203\"}");
    machine.write("repo/crush.json", r#"{"options": {"tui": {"keys": {"deny": "x"}}}}"#);
    assert_eq!(machine.untrusted().await, ["repo/crush.json"]);
    let config = machine.load().await;
    let preferences = &config.settings().preferences;
    assert_eq!(preferences.notifications, Notifications::Disabled);
    assert_eq!(preferences.themes[&preferences.theme]["accent"], "#010203");
    assert_eq!(preferences.keys, [("sessions".to_owned(), vec!["f2".to_owned(), "ctrl+s".to_owned()])].into());

    config.settings_store().set_preference(Preference::Notifications(Notifications::Bell)).await.unwrap();
    assert_eq!(machine.load().await.settings().preferences.notifications, Notifications::Bell);
}

#[tokio::test]
async fn a_saved_key_makes_its_provider_usable_and_comes_back_as_it_was_typed() {
    let machine = Machine::new();
    let key = Secret::new(r"a\b$(touch ran)`x`$HOME");
    let config = machine.load().await;
    assert_eq!(config.credential_store().keyless_providers()[0].models.len(), 2);
    config.credential_store().save_key("vendor", &key).await.unwrap();
    assert!(config.credential_store().keyless_providers().is_empty());
    assert_eq!(machine.load().await.credential_store().endpoint("vendor", false).await.unwrap().api_key, Some(key));
}
