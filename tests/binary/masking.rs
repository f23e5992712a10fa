//! Tests that credentials in tool results are masked before they are sent, stored or exported.

use serde_json::json;

use super::bash;
use super::undo::write;
use crate::kit::{Machine, Ran, Reply};

const TOKEN: &str = "tok-aaaabbbbccccdddd";
const FROM_COMMAND: &str = "cmd-1111222233334444";
const FROM_DOTENV: &str = "env-5555666677778888";
const PASSWORD: &str = "hunter2";

#[test]
fn known_credentials_reach_neither_the_provider_nor_the_database_nor_an_export() {
    let print = format!("env; cat ../home/key notes .env; echo {}", Machine::KEY.replace('-', "''-"));
    let mut machine = Machine::new(vec![bash(&print), Reply::call("view", json!({"file_path": "notes"}))]);
    machine.model.push(Reply::text("Seen."));
    machine.set("DEPLOY_TOKEN", TOKEN);
    machine.write(".env", format!("DB_PASS={FROM_DOTENV}\n"));
    machine.write("../home/key", FROM_COMMAND);
    machine.write("notes", format!("\norigin https://me:{PASSWORD}@example.com/a.git\n"));
    machine.configure(json!({"providers": {"chat": {"api_key": "$(cat $HOME/key)"}}}));
    machine.crush(&["run", "--yolo", "-m", "chat/one", "go"]).exits(0);

    let sent = machine.last_sent();
    assert!(sent.contains("DEPLOY_TOKEN=[masked:") && sent.contains("https://me:[masked:"), "{sent}");
    let exported = machine.crush(&["session", "export", "--format", "json"]).exits(0).stdout;
    let stored = std::fs::read(machine.project.join(".crush/crush.db")).unwrap();
    for place in [sent, exported, String::from_utf8_lossy(&stored).into_owned()] {
        for secret in [TOKEN, FROM_COMMAND, FROM_DOTENV, PASSWORD, Machine::KEY] {
            assert!(!place.contains(secret), "{secret} is in {place}");
        }
    }
}

#[test]
fn a_mask_is_never_written_to_a_file() {
    let machine = Machine::new(vec![Reply::call("view", json!({"file_path": "app.conf"})), Reply::text("Seen.")]);
    machine.write("app.conf", format!("url = pg://me:{PASSWORD}@old\n"));
    machine.crush(&["run", "look"]).exits(0);
    let shown = machine.results().remove(0);
    let start = shown.find("[masked:").unwrap();
    let login = format!("pg://me:{}@", &shown[start..start + 13]);

    let old = format!("{login}old");
    let new = format!("{login}edited");
    let patch = format!(
        "*** Begin Patch\n*** Update File: app.conf\n@@\n-url = {login}written\n+url = {login}patched\n*** End Patch"
    );
    for reply in [
        Reply::call("edit", json!({"file_path": "app.conf", "old_string": old, "new_string": new})),
        write("app.conf", &format!("url = {login}written\n")),
        Reply::call("apply_patch", json!({"input": patch})),
        write("README", &login),
        bash(&format!("echo '{login}' > app.conf")),
        Reply::text("Done."),
    ] {
        machine.model.push(reply);
    }
    Ran::of(machine.spawn(&["run", "--yolo", "-C", "change it"])).exits(0);

    let results = machine.results();
    assert!(results[1..4].iter().all(|result| result.contains("Changed app.conf")), "{results:?}");
    assert!(results[4].contains("not in this file") && results[5].contains("Nothing was run"), "{results:?}");
    assert_eq!(machine.read("app.conf"), format!("url = pg://me:{PASSWORD}@patched\n"));
    assert!(!machine.project.join("README").exists());
}

#[test]
fn a_credential_is_masked_as_soon_as_it_is_in_dotenv_and_after_it_has_left() {
    let machine = Machine::new(vec![bash("cp next .env; cat .env"), bash("cat former"), Reply::text("Done.")]);
    for (file, value) in [(".env", TOKEN), ("former", TOKEN), ("next", FROM_DOTENV)] {
        machine.write(file, format!("API_TOKEN={value}\n"));
    }
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    assert!(machine.results().iter().all(|result| result.starts_with("API_TOKEN=[masked:")), "{:?}", machine.results());
}

#[test]
fn the_credentials_of_a_subfolder_and_of_a_servers_flags_are_masked() {
    let machine = Machine::new(vec![bash("cat printed"), Reply::text("Seen.")]);
    machine.write("apps/api/.env", format!("DB_PASS={FROM_DOTENV}\n"));
    machine.write("printed", format!("{FROM_DOTENV} and {TOKEN}"));
    machine.configure(json!({"mcp": {"db": {"command": "db", "args": ["--api-key", TOKEN], "disabled": true}}}));
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(machine.results()[0].matches("[masked:").count(), 2, "{:?}", machine.results());
}

#[test]
fn a_key_in_a_servers_address_is_masked() {
    let key = "urlkey1234567890";
    let show = Reply::call("bash", json!({"command": "cat ~/.local/share/crush/crush.json"}));
    let machine = Machine::new(vec![show, Reply::text("Finished.")]);
    let server = json!({"type": "http", "url": format!("https://mcp.invalid/?a=b&api_key={key}"), "disabled": true});
    machine.configure(json!({"mcp": {"search": server}}));
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    let result = &machine.results()[0];
    assert!(result.contains("api_key=[masked:") && !result.contains(key), "{result}");
}

#[test]
fn the_key_file_of_a_provider_that_is_not_in_use_is_masked() {
    let machine = Machine::new(vec![bash("cat ../home/other-key"), Reply::text("Seen.")]);
    machine.write("../home/other-key", format!("{FROM_COMMAND}\n"));
    machine.configure(json!({"providers": {"claude": {"api_key": "$(touch ran; cat ~/other-key)"}}}));
    machine.crush(&["run", "--yolo", "-m", "chat/one", "go"]).exits(0);
    assert!(machine.results()[0].starts_with("[masked:"), "{:?}", machine.results());
    assert!(!machine.project.join("ran").exists());
}
