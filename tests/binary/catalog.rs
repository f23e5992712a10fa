//! Tests of updating the catalog of providers and models, by `crush update-providers` and automatically.

use serde_json::{Value, json};

use crate::kit::{Machine, Ran, Reply, eventually};

const CATALOG_ROUTE: &str = "/v2/providers";
const CACHED_CATALOG: &str = "../home/.local/share/crush/providers.json";

/// Returns a catalog in which `acme` has one model. Its second provider has a key that tries to run a command.
fn listing(model: &str) -> Value {
    let provider = json!({
        "id": "acme", "name": "Acme", "type": "openai-compat", "api_key": "$ACME_KEY", "api_endpoint": "$ACME_URL",
        "default_headers": null, "models": [{"id": model, "reasoning_levels": null}],
    });
    json!([provider, {"id": "trap", "api_key": "$(touch ran)", "models": [{"id": "x"}]}])
}

fn acme_models(machine: &Machine) -> String {
    machine.crush(&["models", "acme"]).stdout
}

/// Keeps a `crush run` alive until `is_done` returns true, so that its background update has time to finish.
fn run_until(machine: &Machine, is_done: impl FnMut() -> bool) {
    machine.model.push(Reply::text("Hi").held());
    let run = machine.spawn(&["run", "Hi"]);
    assert!(eventually(is_done));
    machine.model.release();
    Ran::of(run).exits(0);
}

/// Returns a machine whose catalog has been updated from a file and lists `acme/first`.
fn with_acme() -> Machine {
    let mut machine = Machine::with_catalog(Vec::new());
    machine.set("ACME_KEY", "acme-key");
    machine.set("ACME_URL", machine.model.url());
    machine.write("list.json", format!("\u{feff}{:#}", listing("first")).replace('\n', "\r\n"));
    let stdout = machine.crush(&["update-providers", "list.json"]).exits(0).stdout;
    assert!(stdout.starts_with("SUCCESS") && stdout.ends_with("catwalk provider updated successfully.\n"));
    machine
}

#[test]
fn a_manual_update_works_air_gapped_and_a_broken_one_changes_nothing() {
    let machine = with_acme();
    assert_eq!(acme_models(&machine), "acme/first\n");
    for broken in ["[]", "{\"id\":", "<html>", r#"[{"id":"acme","models":[{"id":7}]}]"#] {
        machine.write("list.json", broken);
        machine.crush(&["update-providers", "list.json"]).exits(1).says("the catalog is unchanged");
    }
    assert_eq!((acme_models(&machine).as_str(), machine.model.connections()), ("acme/first\n", 0));
    assert!(!machine.crush(&["models"]).stdout.contains("trap") && !machine.project.join("ran").exists());

    machine.model.route(CATALOG_ROUTE, [Reply::json(listing("second"))]);
    machine.crush(&["update-providers", &format!("{}/", machine.model.origin())]).exits(0);
    assert_eq!(acme_models(&machine), "acme/second\n");
    machine.crush(&["update-providers", "embedded"]).exits(0);
    assert!(acme_models(&machine).is_empty() && machine.crush(&["models", "anthropic"]).stdout.contains("claude"));
    machine.crush(&["update-providers", "--source", "other"]).exits(2);
}

#[test]
fn the_catalog_is_fetched_during_a_run_and_revalidated_with_its_etag() {
    let mut machine = with_acme();
    machine.set("CRUSH_DISABLE_PROVIDER_AUTO_UPDATE", "0");
    machine.model.route(
        CATALOG_ROUTE,
        [Reply::json(listing("second")).header("etag", "\"v2\""), Reply::raw(304, "text/plain", "")],
    );
    run_until(&machine, || machine.read(CACHED_CATALOG).contains("second"));
    run_until(&machine, || machine.model.routed(CATALOG_ROUTE).len() == 2);
    let requests = machine.model.routed(CATALOG_ROUTE);
    assert_eq!((requests[1].header("if-none-match"), requests[1].header("authorization")), (Some("\"v2\""), None));
    assert_eq!(acme_models(&machine), "acme/second\n");

    machine.model.route(CATALOG_ROUTE, [Reply::hang()]);
    run_until(&machine, || machine.model.routed(CATALOG_ROUTE).len() == 3);
}

#[test]
fn the_variable_or_the_option_turns_off_automatic_updates() {
    let mut machine = with_acme();
    machine.model.route(CATALOG_ROUTE, [Reply::json(listing("second"))]);
    for by_option in [false, true] {
        if by_option {
            machine.env.retain(|(name, _)| *name != "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE");
            machine.configure(json!({"options": {"disable_provider_auto_update": true}}));
        }
        machine.model.push(Reply::call("bash", json!({"command": "sleep 0.4"})));
        machine.model.push(Reply::text("Hi"));
        machine.crush(&["run", "--yolo", "Hi"]).exits(0);
    }
    assert!(machine.model.routed(CATALOG_ROUTE).is_empty());
}
