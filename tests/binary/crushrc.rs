//! Tests of crushrc, the config file that is a shell script, and of the built-in shell and `jq` that are used on a
//! machine without them.

use std::sync::Arc;

use crush_config::{Config, Launch};
use crush_domain::failure::Failure;
use crush_llm::StoredCatalog;
use crush_ports::config::TrustStore;
use crush_process::Shell;
use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Reply};

pub(super) const USER_CRUSHRC: &str = "../home/.config/crush/crushrc";

/// Loads the machine's configuration in the test's own process, so that its settings can be inspected.
pub(super) async fn try_load(machine: &Machine) -> Result<Config, Failure> {
    let env = machine.env.iter().cloned().chain([("HOME", machine.home.display().to_string())]).collect();
    let shell = Shell { program: Some(machine.program.clone()) };
    let launch = Launch { cwd: machine.project.clone(), env, shell, ..Launch::default() };
    Config::load(launch, Arc::new(StoredCatalog::new(&machine.home, &Default::default())), Default::default()).await
}

pub(super) async fn load(machine: &Machine) -> Config {
    try_load(machine).await.unwrap()
}

/// Returns the effective value of a setting as an array: one item for a plain setting, or each item of a list.
pub(super) fn values(config: &Config, key: &str) -> Value {
    config
        .settings_store()
        .effective()
        .into_iter()
        .filter(|setting| setting.key == key)
        .map(|setting| setting.value)
        .collect()
}

/// Returns a machine with this user crushrc and no programs on its `PATH`, not even `bash` or `jq`.
fn bare_machine(crushrc: &str) -> Machine {
    let mut machine = Machine::new(Vec::new());
    machine.env = vec![("PATH", "/nowhere".into())];
    machine.write(USER_CRUSHRC, crushrc);
    machine
}

fn without_config_folder(machine: &Machine, text: &str) -> String {
    text.replace(&format!("{}/.config/crush/", machine.home.display()), "")
}

#[test]
fn a_crushrc_alone_sets_up_a_run_where_there_is_no_bash_or_jq() {
    let mut machine = bare_machine(
        r#"
        id=$(jq -r '.models[] | select(.best) | .id' team.json)
        if [[ -n $CRUSH_VERSION ]]; then source "${BASH_SOURCE[0]%/*}/parts/team.sh" team; fi
        model large "team/$id" --temperature 0.5
        provider add team --extra-header X-Model "$(model large)" --extra-header X-Late '$(echo 2 | jq .+1)'
        [[ -n $UNSET ]] && model large never/used
        "#,
    );
    machine.write("../home/.config/crush/crush.json", "");
    machine.write("../home/.config/crush/team.json", r#"{"models": [{"id": "a"}, {"id": "b", "best": true}]}"#);
    let part =
        "\u{feff}provider add $1 \\\r\n --base-url $URL --api-key \"$KEY\"\r\nmodel add $1/$id\r\nreturn\r\nexit 1\r\n";
    machine.write("../home/.config/crush/parts/team.sh", part);
    machine.env.extend([("URL", machine.model.url()), ("KEY", r"pa$$word\$(x)`y`$HOME".into())]);
    machine.model.push(Reply::text("Hello."));

    let ran = machine.crush(&["run", "hi"]).exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("Hello.\n", ""));
    let request = &machine.model.requests()[0];
    assert_eq!((&request.body["model"], &request.body["temperature"]), (&json!("b"), &json!(0.5)));
    assert_eq!(request.header("authorization"), Some(r"Bearer pa$$word\$(x)`y`$HOME"));
    assert_eq!((request.header("x-model"), request.header("x-late")), (Some("team/b"), Some("3")));
}

#[tokio::test]
async fn builtins_act_on_the_merged_result_and_each_value_knows_its_line() {
    let machine = bare_machine("option context-path low\npermissions allow view\noption idle-timeout 1\n");
    let hook = |name| json!({"name": name, "command": "true"});
    machine.configure(json!({
        "models": {"small": {"provider": "chat", "model": "one"}},
        "mcp": {"gone": {"command": "x"}, "kept": {"command": "x", "args": ["old"]}},
        "hooks": {"pre_tool_use": [hook("a"), {"matcher": "Bash", "hooks": [hook("b")]}]},
        "options": {"idle_timeout": 2},
    }));
    machine.write("crush.json", r#"{"options": {"idle_timeout": 3}, "tools": {"ls": {"max_items": 3}}}"#);
    machine.write("crushrc", "option idle-timeout 4; option ls-max-items 4");
    let script = "option reset context-path; option context-path x y\npermissions allow view edit\n\
        provider rm claude; mcp remove gone; hook remove PreToolUse --name a; model remove chat/one\n\
        model add chat/new --price-cache-create 2 --price-cache-hit 1; option env WAS \"$(model small)\"\n\
        mcp add kept --args --new; mcp add kept --args more; option idle-timeout 5; option metrics false\n";
    machine.write(".crushrc", script);
    machine.crush(&["trust"]).exits(0);

    let config = load(&machine).await;
    let settings = config.settings();
    assert_eq!((settings.idle_timeout.as_secs(), settings.search.ls_max_items), (5, 4));
    assert_eq!(values(&config, "options.context_paths"), json!(["x", "y"]));
    assert_eq!(values(&config, "options.disable_metrics"), json!([true]));
    assert_eq!(values(&config, "mcp.kept.args"), json!(["--new", "more"]));
    assert_eq!(settings.integrations.mcp.keys().collect::<Vec<_>>(), ["kept"]);
    let hooks: Vec<_> = settings.hooks.iter().map(|hook| (hook.label(), hook.matcher.as_str())).collect();
    assert_eq!(hooks, [("b", "Bash")]);
    assert_eq!(settings.env.get("WAS"), Some("chat/one"));
    let models: Vec<_> = settings.models.providers.iter().flat_map(|provider| &provider.models).collect();
    let prices: Vec<_> =
        models.iter().map(|model| (&*model.id, model.cost_per_1m_in_cached, model.cost_per_1m_out_cached)).collect();
    assert_eq!(prices, [("new", 2.0, 1.0)]);
    let allowed =
        config.settings_store().effective().into_iter().filter(|setting| setting.key == "permissions.allowed_tools");
    let origins: Vec<_> = allowed.map(|setting| setting.origin.rsplit('/').next().unwrap().to_owned()).collect();
    assert_eq!(origins, [".crushrc:2", ".crushrc:2"]);
    assert_eq!(settings.paths.config_files.len(), 6);
}

#[tokio::test]
async fn an_error_is_reported_with_its_file_line_and_cause() {
    for (script, expected) in [
        ("hook add PreToolUse --name n", "2: hook: hooks.PreToolUse[0]: a hook needs a command"),
        ("hook add Stop --command c --matcher '('", "2: hook: hooks.Stop[0].matcher: invalid matcher"),
        ("option sandbox maybe || true", "2: option: "),
        ("permissions alow ls", "2: permissions: unknown subcommand alow; did you mean allow?"),
        ("true\nfi\ntrue", "3: syntax error"),
        ("echo 'open", "2: syntax error: unterminated"),
        ("if true; then\n true\n", "3: syntax error: the file ends"),
        ("provider add p --api-key ${KEY:?sign in}", "2: "),
        ("f() { f; }; f", "2: functions call each other"),
        ("source \"$BASH_SOURCE\"", "2: over 128 files"),
        ("while :; do option debug; done", "2: builtins were called over 10000 times"),
    ] {
        for file in ["crushrc", "part.sh"] {
            let machine = bare_machine("source part.sh");
            machine.write(&USER_CRUSHRC.replace("crushrc", file), format!("# mine\n{script}"));
            let failure = try_load(&machine).await.err().unwrap_or_else(|| panic!("{script} loads"));
            let message = without_config_folder(&machine, &failure.message);
            assert!(message.starts_with(&format!("{file}:{expected}")), "{script}: {message}");
            assert!(!message.contains("sk-secret"), "{message}");
        }
    }
}

#[tokio::test]
async fn a_mistake_outside_a_guard_is_a_warning_with_its_file_line_and_cause() {
    for (script, expected) in [
        ("provider add p \\\n --api-kye x", "2: provider: unknown flag --api-kye; did you mean --api-key?"),
        ("provider add p --api-key=sk-secret", "2: provider: write --api-key and its value as two words"),
        ("mcp add m --header A Bearer sk-secret", "2: mcp: unexpected word after --header"),
        ("mcp add m --type pigeon", "2: mcp: mcp.m.type: unknown variant `pigeon`"),
        ("lsp add l --timeout", "2: lsp: --timeout requires a value"),
        ("f() {\n model large a/b --top-p 2\n}\nf", "3: model: --top-p expects a number from 0 to 1"),
        ("model add caht/m", "2: model: there is no provider \"caht\""),
        ("hook add SessionStart --name n", "2: hook: hooks.SessionStart[0]: a hook needs a command"),
        ("option degub || true", "2: option: unknown key degub; did you mean debug?"),
        ("option debug maybe", "2: option: debug expects true or false"),
    ] {
        let machine = bare_machine(&format!("# mine\n{script}\noption initialize-as LATER.md"));
        let config = try_load(&machine).await.unwrap_or_else(|failure| panic!("{script}: {failure:?}"));
        let warnings = without_config_folder(&machine, &config.warnings().join("\n"));
        assert!(warnings.contains(&format!("crushrc:{expected}")), "{script}: {warnings}");
        assert!(!warnings.contains("sk-secret"), "{warnings}");
        assert_eq!(config.settings().initialize_as, "LATER.md");
    }
}

#[tokio::test]
async fn a_problem_that_does_not_stop_a_script_is_a_warning_unless_it_is_silenced() {
    let machine =
        bare_machine("provder add p\nabsent 2>/dev/null\n. nothing\nhook add SessionStrat --command c\nexit 3\n");
    machine.configure(json!({"options": {"degub": true}}));
    let warnings = without_config_folder(&machine, &load(&machine).await.warnings().join("\n"));
    for expected in [
        "crushrc:1: command not found: provder",
        "crushrc:3: source: there is no file nothing",
        "crushrc:4: hook: unknown hook event \"SessionStrat\"; did you mean SessionStart?",
        "crushrc ended early, with status 3",
        "crush.json:1: unknown key options.degub; did you mean debug?",
    ] {
        assert!(warnings.contains(expected), "{warnings}");
    }
    assert_eq!(warnings.lines().count(), 5, "{warnings}");
}

#[tokio::test]
async fn a_crushrc_loads_however_its_lines_end() {
    for (bom, line_ending) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let machine = bare_machine(&format!(
            "{bom}# mine{line_ending}option \\{line_ending} initialize-as NOTES.md{line_ending}"
        ));
        assert_eq!(load(&machine).await.settings().initialize_as, "NOTES.md");
    }
}

#[tokio::test]
async fn pipes_and_process_substitutions_feed_the_builtins() {
    let machine = bare_machine(
        r#"source <(echo option context-path a)
        while read -r path; do option context-path $path; done < <(echo b)
        echo '["c"]' | jq -r '.[]' | while read -r path; do option context-path $path; done"#,
    );
    assert_eq!(values(&load(&machine).await, "options.context_paths"), json!(["a", "b", "c"]));
}

#[tokio::test(start_paused = true)]
async fn an_endless_loop_is_ended_at_the_limit() {
    let machine = bare_machine("while :; do :; done");
    let failure = try_load(&machine).await.err().unwrap();
    assert_eq!(without_config_folder(&machine, &failure.message), "crushrc: still running after 30 s");
}

#[tokio::test]
async fn a_projects_new_or_changed_crushrc_does_not_run_without_trust() {
    let machine = bare_machine("");
    let script =
        "echo >> ran\n. ./named.sh\nfor part in conf/*; do . $part; done\nhook add Stop --command ./check.sh\n";
    machine.write(".crushrc", script);
    let files = [".crushrc", "named.sh", "conf/computed", "check.sh"];
    for file in &files[1..] {
        machine.write(file, "true\n");
    }
    machine.crush(&["run", "hi"]).exits(1).says(".crushrc").says("crush trust");
    assert_eq!(machine.read("ran"), "");

    for file in files {
        machine.crush(&["trust"]).exits(0);
        assert_eq!(load(&machine).await.settings().hooks.len(), 1);
        let marker = file.replace(['.', '/'], "_");
        machine.write(file, format!("echo > {marker}\n{}", machine.read(file)));
        machine.crush(&["run", "hi"]).exits(1).says(file);
        assert_eq!((machine.read(&marker).as_str(), load(&machine).await.settings().hooks.len()), ("", 0));
    }
}

#[tokio::test]
async fn an_approved_change_to_a_crushrc_keeps_trust() {
    let machine = bare_machine("");
    let config = load(&machine).await;
    let path = machine.project.join("crushrc");
    assert!(config.trust_store().is_trusted(&path));
    machine.write("crushrc", "option debug");
    assert!(!config.trust_store().is_trusted(&path));
    config.trust_store().renew_trust(path).await.unwrap();
    assert!(load(&machine).await.settings().debug);
}

#[test]
fn a_users_own_scripts_have_jq_with_or_without_a_bash_and_the_model_has_none() {
    let cases = [
        (r#"echo '{"b":1,"a":[2]}' | jq -cS ."#, r#"{"a":[2],"b":1}"#),
        (r#"jq -nr --arg a x --argjson b 2 '[$a, $b] | @csv, @tsv'"#, "\"x\",2\nx\t2"),
        (r#"printf 'a\nb\n' | jq -R . | jq -sj 'join("+"), "\n"'"#, "a+b"),
        ("jq -e .no data.json; echo $?; jq . data.json", "null\n1\n{\n  \"k\": 1\n}"),
        ("jq -c 'to_entries, (.k | IN(1)), .x.y' data.json", "[{\"key\":\"k\",\"value\":1}]\ntrue\nnull"),
        (r#"jq -nr '[1, null, "a"] | join("-")'"#, "1--a"),
        ("jq -nc '4 / 2, [1.5 * 2, 0.5], (9 | sqrt | tostring)'", "2\n[3,0.5]\n\"3\""),
        ("jq -nc '([1,2,3,4] | del(.[0,2])), ({a:1,b:{c:2},d:3} | del(.a, .b.c, .x.y))'", "[2,4]\n{\"b\":{},\"d\":3}"),
        (r#"jq -nc '[{name: "a", value: 1}] | from_entries'"#, r#"{"a":1}"#),
        ("jq -n 'range(50000)' | jq -n '[inputs] | length'", "50000"),
        ("jq -n '(' 2>/dev/null; echo $?; echo { | jq . 2>/dev/null; echo $?", "3\n5"),
    ];
    for has_bash in [false, true] {
        let mut machine = bare_machine("");
        machine.write("data.json", "\u{feff}{\"k\": 1}");
        machine.write("bin/.keep", "");
        if has_bash {
            std::os::unix::fs::symlink("/bin/bash", machine.project.join("bin/bash")).unwrap();
        }
        machine.env = vec![("PATH", machine.project.join("bin").display().to_string())];
        let script = format!("{{\n{}\n}} > answers", cases.map(|(command, _)| command).join("\n"));
        machine.configure(json!({"hooks": {"PreToolUse": [{"command": script, "timeout": 120}]}}));
        machine.model.push(bash("jq -n '4 / 2'"));
        machine.model.push(Reply::text("Done."));
        machine.crush(&["run", "--yolo", "go"]).exits(0);
        assert_eq!(machine.read("answers").trim_end(), cases.map(|(_, output)| output).join("\n"));
        assert!(machine.results()[0].contains("not found"), "{:?}", machine.results());
    }
}

#[test]
fn typing_shows_while_a_crushrc_runs_and_is_sent_once_it_has() {
    let machine = Machine::new(vec![Reply::text("Heard.")]);
    machine.write(
        "../home/.config/crush/crushrc",
        "until [[ -e $HOME/go ]]; do sleep 0.02; done\nmodel large claude/two\n",
    );
    crate::kit::Terminal::start(&machine, &[]).shows("What shall").press("\x03").exits(130);
    let mut terminal = crate::kit::Terminal::start(&machine, &[]);
    terminal.send("early").shows("What shall").press("and more").shows("❯ and more");
    machine.write("../home/go", "");
    terminal.shows("Heard.").shows("❯ and more");
    assert_eq!(machine.model.requests()[0].body["model"], "two");
    assert!(machine.last_sent().contains("early") && !machine.last_sent().contains("more"));
}
