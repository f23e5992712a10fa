//! Tests of the Hyper provider: signing in, refreshing tokens, listing models and showing credits.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::kit::{Machine, Ran, Reply, Terminal};

const STATE_FILE: &str = "../home/.local/share/crush/crush.json";
const EXCHANGE: &str = "/token/exchange";

/// Returns the token endpoint's answer, with `number` in both the access token and the refresh token.
fn token(number: u32) -> Reply {
    Reply::json(
        json!({"access_token": format!("access-{number}"), "refresh_token": format!("refresh-{number}"), "expires_in": 3600}),
    )
}

/// Returns a machine whose model server also serves Hyper's sign-in and credit routes.
fn hyper_machine(script: Vec<Reply>) -> Machine {
    let machine = Machine::with_catalog(script);
    let start =
        json!({"device_code": "d/1", "user_code": "WXYZ-1234", "verification_url": "https://hyper.test/device"});
    machine.model.route("/device/auth", [Reply::json(start)]);
    machine.model.route("/device/auth/d%2F1", [Reply::json(json!({"refresh_token": "consent"}))]);
    machine.model.route(EXCHANGE, [token(1)]);
    machine.model.route("/token/introspect", [Reply::json(json!({"active": true}))]);
    machine.model.route("/v1/credits", [Reply::json(json!({"balance": 120})), Reply::json(json!({"balance": 97}))]);
    machine
}

fn save_sign_in(machine: &Machine, expires_at: i64) {
    let oauth =
        json!({"access_token": "access-0", "refresh_token": "refresh-0", "expires_in": 3600, "expires_at": expires_at});
    machine.configure(json!({"providers": {"hyper": {"api_key": "access-0", "oauth": oauth}}}));
}

fn saved_provider(machine: &Machine) -> Value {
    machine.read(STATE_FILE).parse::<Value>().unwrap()["providers"]["hyper"].clone()
}

/// Returns the bearer token of each request to the model.
fn sent_tokens(machine: &Machine) -> Vec<String> {
    machine.model.requests().iter().map(|request| request.headers["authorization"].replace("Bearer ", "")).collect()
}

#[test]
fn login_saves_a_token_and_fetches_the_models_and_logout_forgets_it() {
    let mut machine = hyper_machine(vec![Reply::text("Hi")]);
    machine.set("CRUSH_DISABLE_PROVIDER_AUTO_UPDATE", "0");
    let listed = json!({"id": "hyper", "default_large_model_id": "newest", "models": [{"id": "newest"}]});
    machine.model.route("/api/v1/provider", [Reply::json(listed)]);
    let stdout = machine.crush(&["login"]).exits(0).stdout;
    assert!(
        stdout.contains("WXYZ-1234") && stdout.contains("https://hyper.test/device") && !stdout.contains("access-")
    );
    assert_eq!(
        (&saved_provider(&machine)["api_key"], &saved_provider(&machine)["oauth"]["refresh_token"]),
        (&json!("access-1"), &json!("refresh-1"))
    );
    assert_eq!(machine.project.join(STATE_FILE).metadata().unwrap().permissions().mode() & 0o77, 0);
    assert!(machine.crush(&["auth", "Hyper"]).exits(0).stdout.contains("already"));

    machine.crush(&["run", "Hi"]).exits(0);
    assert_eq!(
        (sent_tokens(&machine), &machine.model.requests()[0].body["model"]),
        (vec!["access-1".into()], &json!("newest"))
    );

    assert!(machine.crush(&["logout"]).exits(0).stdout.ends_with("Logout cancelled.\n"));
    machine.crush(&["signout", "-f"]).exits(0);
    assert_eq!(saved_provider(&machine), Value::Null);
    machine.crush(&["run", "-m", "hyper/newest", "Hi"]).exits(1).says("crush login");
    machine.crush(&["login", "gitlab"]).exits(1).says("unknown platform: gitlab");
}

#[test]
fn a_refused_code_saves_nothing() {
    let machine = hyper_machine(Vec::new());
    machine.model.route(
        "/device/auth/d%2F1",
        [Reply::json(json!({"error": "access_denied", "error_description": "You said no"}))],
    );
    machine.crush(&["login"]).exits(1).says("You said no");
    assert_eq!(machine.read(STATE_FILE), "");
}

#[test]
fn processes_that_start_together_spend_the_refresh_token_once() {
    let machine = hyper_machine(vec![Reply::text("Hi"); 4]);
    save_sign_in(&machine, 1);
    machine.model.route(EXCHANGE, [token(1).held(), Reply::error(400, "revoked")]);
    let mut runs = Vec::new();
    for _ in 0..4 {
        runs.push(machine.spawn(&["run", "--storage", "memory", "Hi"]));
    }
    assert!(crate::kit::eventually(|| !machine.model.routed(EXCHANGE).is_empty()));
    std::thread::sleep(std::time::Duration::from_millis(300));
    machine.model.release();
    for run in runs {
        Ran::of(run).exits(0);
    }
    assert_eq!((machine.model.routed(EXCHANGE).len(), sent_tokens(&machine)), (1, vec!["access-1".into(); 4]));
}

#[test]
fn a_rejected_token_is_renewed_and_a_revoked_one_asks_for_a_new_login() {
    let rejected = || Reply::error(401, "bad token");
    let mut machine = hyper_machine(vec![rejected(), Reply::text("Hi"), rejected(), Reply::text("Hi")]);
    save_sign_in(&machine, i64::from(u32::MAX));
    machine.model.route(EXCHANGE, [token(1), Reply::error(400, "invalid_grant")]);
    machine.crush(&["run", "Hi"]).exits(0);
    machine.crush(&["run", "Hi"]).exits(1).says("crush login --force");
    machine.set("HYPER_API_KEY", "own-key");
    machine.crush(&["run", "Hi"]).exits(0);
    assert_eq!(sent_tokens(&machine), ["access-0", "access-1", "access-1", "own-key"]);
}

#[test]
fn the_interface_signs_in_from_the_welcome_and_again_in_a_turn_and_shows_credits() {
    let machine = hyper_machine(vec![Reply::error(401, "bad token"), Reply::text("Welcome back.")]);
    machine.model.route("/device/auth/d%2F1", [Reply::json(json!({"refresh_token": "consent"})).held()]);
    machine.model.route(EXCHANGE, [token(1), Reply::error(400, "revoked"), token(2)]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("needs a key").press("hyper/").shows("needs a sign-in").press_after_a_pause("\r").shows("WXYZ-1234");
    machine.model.release();
    terminal.shows("120 credits").send("Hello").shows("WXYZ-1234");
    machine.model.release();
    terminal.shows("Welcome back.").shows("97 credits");
    assert_eq!(sent_tokens(&machine), ["access-1", "access-2"]);
}
