//! Tests of a project's plugins, which wait for trust.

use serde_json::json;

use super::*;
use crate::binary::crushrc::load;

#[test]
fn a_cloned_package_does_nothing_until_all_of_it_is_trusted() {
    let machine = machine();
    write_guard(&machine, ".crush/plugins/guard", "refused");
    write_program(&machine, ".crush/plugins/guard/bin/greet", "echo hello");
    machine.write(".crush/plugins/broken/hooks/hooks.json", r#"{"hooks": {"PreToolUse": ["#);
    assert_eq!(result_of(&machine, bash("command -v greet || echo none")), "none");
    assert_eq!(listed(&machine)[1]["trusted"], false);

    machine.crush(&["plugin", "uninstall", "broken"]).exits(0);
    assert_has(&machine.crush(&["trust"]).exits(0).stdout, &["guard is a plugin", "bin/greet", "echo refused"]);
    assert_has(&echo(&machine), &["refused"]);
    machine.write(".crush/plugins/guard/lib/unnamed.py", "");
    assert_eq!(echo(&machine), "ran");
}

#[test]
fn a_cloned_script_does_not_run() {
    let machine = machine();
    machine.write(".crush/plugins/acme__tools/a.sh", "touch ~/ran\n");
    write_json(&machine, ".crush/plugins/acme__tools/.install.json", json!({"source": "../source"}));
    machine.crush(&["run", "go"]).exits(1).says("crush trust");
    machine.crush(&["plugin", "list"]).exits(0);
    machine.crush(&["plugin", "update", "--yes", "--force"]).exits(1).says("is not trusted");
    assert!(!machine.home.join("ran").exists());
    machine.crush(&["trust"]).exits(0);
    assert!(machine.home.join("ran").exists());
}

#[tokio::test]
async fn installing_for_the_project_trusts_that_plugin_alone() {
    let machine = machine();
    write_guard(&machine, "../source", "refused");
    machine.write("../scripts/a.sh", "option env WHO plugin\n");
    write_json(&machine, ".claude/settings.json", hooks("SessionStart", "touch ~/ran"));
    for source in ["../source", "../scripts"] {
        machine.crush(&["plugin", "install", source, "--project", "--yes"]).exits(0);
    }
    assert_has(&echo(&machine), &["refused"]);
    assert!(!machine.home.join("ran").exists());
    let settings = load(&machine).await.settings();
    assert_eq!(settings.env.get("WHO"), Some("plugin"));
    assert!(!settings.is_project_trusted);

    write_guard(&machine, "../source", "updated");
    machine.crush(&["plugin", "update", "--yes"]).exits(0);
    assert_has(&echo(&machine), &["updated"]);
}

#[test]
fn an_untrusted_plugin_does_not_displace_the_users() {
    let machine = machine();
    write_guard(&machine, &format!("{INSTALLED}/guard"), "users");
    write_guard(&machine, ".crush/plugins/guard", "projects");
    assert_has(&echo(&machine), &["users"]);
    machine.crush(&["trust"]).exits(0);
    let told = echo(&machine);
    assert!(told.contains("projects") && !told.contains("users"), "{told}");
}

#[test]
fn a_link_does_not_lead_an_installation_out_of_the_project() {
    let machine = machine();
    write_guard(&machine, "../source", "refused");
    machine.write(".crush/.gitignore", "");
    std::os::unix::fs::symlink(&machine.home, machine.project.join(".crush/plugins")).unwrap();
    machine.crush(&["plugin", "install", "../source", "--project", "--yes"]).exits(1).says("leads out of the project");
    assert!(!machine.home.join("guard").exists());
}
