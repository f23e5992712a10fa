//! Tests that a set-up for Crush 1.0 works: its config, its prompt files and its database.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use serde_json::json;

use super::bash;
use super::crushrc::{USER_CRUSHRC, load};
use crate::kit::{Machine, McpServer, Reply};

/// The columns and tables that Crush 1.0 adds.
const MIGRATIONS: &str = "
    ALTER TABLE sessions ADD COLUMN channel TEXT;
    ALTER TABLE sessions ADD COLUMN summary_cut_message_id TEXT;
    ALTER TABLE sessions ADD COLUMN prev_summary_message_id TEXT;
    ALTER TABLE sessions ADD COLUMN prev_summary_cut_message_id TEXT;
    ALTER TABLE messages ADD COLUMN prism_model_id TEXT;
    ALTER TABLE messages ADD COLUMN prism_dollar_savings REAL;
    ALTER TABLE messages ADD COLUMN router_name TEXT;
    ALTER TABLE messages ADD COLUMN model_name TEXT;
    CREATE TABLE mcp_disabled_servers (name TEXT PRIMARY KEY);
    CREATE TABLE disabled_skills (name TEXT PRIMARY KEY);";

fn system_prompt(machine: &Machine) -> String {
    machine.model.requests().last().unwrap().body["messages"][0]["content"].as_str().unwrap().to_owned()
}

#[test]
fn a_crushrc_with_every_new_flag_runs_and_names_what_is_not_built() {
    let mut machine = Machine::new(vec![bash("echo $FROM_SCRIPT $NOT_EXPORTED"), Reply::text("Done.")]);
    machine.set("URL", machine.model.url());
    let script = r#"
        export FROM_SCRIPT='a $b'; NOT_EXPORTED=c
        provider add new --type completions --base-url "$URL" --api-key k --usage-url /usage --usage-method POST
        provider add wrapped --type messages --base-url "$URL" --api-key k --gateway-request . --gateway-response .
        model add new/m --context-window 90000 --thinking toggleable --reasoning-level low --reasoning-level high \
            --max-attachments 3
        model large new/m
        router add smart --classifier new/m; router route smart easy new/m --description Easy; router use smart
        option request-timeout 45; option max-background-jobs 3; option coreutils system
        option pinentry-integrated false; option ui mouse false; option ui nerd-fonts; option ui exit-banner compact
    "#;
    machine.write(USER_CRUSHRC, script);
    let ran = machine.crush(&["run", "--yolo", "--reasoning-effort", "high", "go"]).exits(0);
    ran.says("routers is not used").says("providers.new.usage is not used").says("the provider is turned off");
    assert_eq!(machine.results(), ["a $b"]);
    let body = &machine.model.requests()[0].body;
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!("m"), &json!("high")));

    assert!(machine.crush(&["doctor"]).stdout.contains("options.coreutils is not used"));
    machine.crush(&["run", "--reasoning-effort", "extreme", "go"]).exits(1).says("low, high");
    machine.crush(&["run", "--model", "wrapped/m", "go"]).exits(1);
}

#[tokio::test]
async fn a_model_in_the_new_shape_keeps_its_prices_and_abilities() {
    let machine = Machine::new(Vec::new());
    let model = json!({
        "id": "m", "context_window": 9000, "capabilities": {"vision": true},
        "pricing": {"input": 1, "output": 2, "cache_create": 3, "cache_hit": 4},
        "reasoning": {"thinking": "always", "effort_levels": [{"value": "low", "display": "Low"}]},
    });
    let provider = json!({"type": "responses", "base_url": machine.model.url(), "api_key": "k", "models": [model]});
    machine.configure(json!({"providers": {"new": provider}}));
    let config = load(&machine).await;
    assert!(config.warnings().is_empty(), "{:?}", config.warnings());
    let settings = config.settings();
    let model = &settings.models.providers.iter().find(|provider| provider.id == "new").unwrap().models[0];
    let prices = [model.cost_per_1m_in, model.cost_per_1m_out, model.cost_per_1m_in_cached];
    assert_eq!((prices, model.cost_per_1m_out_cached), ([1.0, 2.0, 3.0], 4.0));
    assert!(model.can_reason && model.supports_attachments && model.reasoning_levels == ["low"]);
}

#[test]
fn blocked_commands_ask_and_safe_commands_do_not() {
    let machine = Machine::new(vec![bash("touch safe"), bash("mkdir blocked"), Reply::text("Done.")]);
    let permissions =
        json!({"safe_commands": ["touch safe"], "blocked_commands": ["mkdir"], "allowed_tools": ["bash(mkdir *)"]});
    machine.configure(json!({"permissions": permissions}));
    machine.crush(&["run", "go"]).exits(3);
    assert!(machine.project.join("safe").exists() && !machine.project.join("blocked").exists());
}

#[test]
fn a_prompt_file_replaces_the_prompt_however_it_was_saved_and_the_flag_wins() {
    let machine = Machine::new(vec![Reply::text("One."), Reply::text("Two.")]);
    let template = "\u{feff}In {{.WorkingDir}}.\r\n{{range .ContextFiles}}[{{.Content}}]{{end}}";
    machine.write("../home/.config/crush/mine.tpl", template);
    machine.write(USER_CRUSHRC, "option prompt Coder mine.tpl");
    machine.write("AGENTS.md", "Use tabs.");
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(system_prompt(&machine), format!("In {}.\n[Use tabs.]", machine.project.display()));

    machine.write("other.tpl", "Another prompt.");
    machine.crush(&["run", "--prompt", "coder=other.tpl", "go"]).exits(0);
    assert_eq!(system_prompt(&machine), "Another prompt.");

    machine.write("other.tpl", "{{if}}");
    machine.crush(&["run", "--prompt", "coder=other.tpl", "go"]).exits(2).says("other.tpl");
}

#[test]
fn the_data_folder_can_be_chosen_by_a_variable() {
    let mut machine = Machine::new(vec![Reply::text("Hi.")]);
    machine.set("CRUSH_DATA_DIR", machine.home.join("data").display().to_string());
    machine.crush(&["run", "go"]).exits(0);
    assert!(machine.home.join("data/crush.db").exists() && !machine.project.join(".crush").exists());
}

#[test]
fn a_database_with_the_newer_columns_is_continued_and_its_switches_hold() {
    let machine = Machine::new(vec![Reply::text("One."), Reply::text("Two.")]);
    McpServer::start(&machine, "stdio", &[]).install(&machine, json!({}));
    machine.write(".crush/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies the shed\n---\nTidy.");
    machine.crush(&["run", "first"]).exits(0);
    let has_server = || machine.model.requests().last().unwrap().body["tools"].to_string().contains("mcp_rail");
    assert!(has_server() && machine.last_sent().contains("Tidies the shed"));

    let mut db = SqliteConnection::establish(machine.project.join(".crush/crush.db").to_str().unwrap()).unwrap();
    db.batch_execute(MIGRATIONS).unwrap();
    db.batch_execute("UPDATE sessions SET channel = 'chat'; UPDATE messages SET model_name = 'Shown'").unwrap();
    machine.crush(&["run", "--continue", "second"]).exits(0);
    assert!(machine.last_sent().contains("One."));
    let kept = "EXISTS (SELECT 1 FROM sessions WHERE channel = 'chat') \
        AND (SELECT count(*) FROM messages WHERE model_name = 'Shown') = 2";
    assert!(diesel::select(diesel::dsl::sql::<diesel::sql_types::Bool>(kept)).get_result::<bool>(&mut db).unwrap());

    db.batch_execute("INSERT INTO mcp_disabled_servers VALUES ('rail'); INSERT INTO disabled_skills VALUES ('tidy')")
        .unwrap();
    machine.model.push(Reply::text("Three."));
    machine.crush(&["run", "third"]).exits(0);
    assert!(!has_server() && !machine.last_sent().contains("Tidies the shed"));
}
