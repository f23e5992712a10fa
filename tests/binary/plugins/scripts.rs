//! Tests of plugins in Crush 1.0's format, which are crushrc scripts.

use super::*;

#[test]
fn scripts_run_in_order_below_the_users_crushrc() {
    let mut machine = machine();
    machine.set("CRUSH_TRUST_PROJECT", "1");
    let note = "echo \"${CRUSH_PLUGIN_DIR##*/} ${CRUSH_PLUGIN_FILE##*/}\" >> ~/order\n";
    for path in ["c.sh", "b/2.sh", "b/1.sh", "a.sh", ".hidden.sh", ".hidden/x.sh", "b/deep/x.sh", "notes.txt"] {
        machine.write(&format!("{INSTALLED}/{path}"), note);
    }
    machine.write(".crush/plugins/0.sh", format!("{note}option env WHO plugin\noption env ALSO plugin\n"));
    machine.write("../home/.config/crush/crushrc", "option env WHO user\n");
    assert_eq!(result_of(&machine, bash("echo $WHO $ALSO")), "user plugin");
    assert_eq!(machine.read("../home/order"), "plugins a.sh\nb 1.sh\nb 2.sh\nplugins c.sh\nplugins 0.sh\n");
}

#[test]
fn a_failing_script_costs_only_itself_unless_it_may_set_a_guard() {
    let machine = machine();
    machine.write(&format!("{INSTALLED}/a.sh"), "if then\npermissions deny fetch\n");
    assert_has(&machine.crush(&["config"]).exits(0).says("the plugin a is left out").stdout, &["fetch"]);
    machine.write(&format!("{INSTALLED}/a.sh"), "if then\nhook add PreToolUse --command false\n");
    machine.crush(&["config"]).exits(1).says("crush plugin disable a");
    machine.crush(&["plugin", "disable", "a"]).exits(0);
    machine.crush(&["config"]).exits(0);
}

#[test]
fn scripts_from_github_are_installed_as_crush_1_does_and_edits_are_kept() {
    let machine = machine();
    stand_in_for_github(&machine);
    let repository = "../github/acme/tools.git";
    for path in ["a.sh", "b.sh", "deep/c.sh"] {
        machine.write(&format!("{repository}/{path}"), "touch ~/ran\n");
    }
    commit(&machine, repository);
    assert_has(&install(&machine, "acme/tools").exits(0).stdout, &["script a.sh, at every start: touch ~/ran"]);
    assert!(!machine.home.join("ran").exists());
    let folder = machine.project.join(INSTALLED).join("acme__tools");
    assert!(folder.join("b.sh").exists() && !folder.join("deep").exists());

    std::fs::remove_file(machine.project.join(repository).join("b.sh")).unwrap();
    commit(&machine, repository);
    for way in [&["update", "acme/tools", "--yes", "--force"][..], &["trust", "acme/tools"]] {
        std::fs::write(folder.join("a.sh"), "# Mine\n").unwrap();
        machine.crush(&["plugin", "update", "--yes"]).exits(1).says("local edits, in a.sh");
        machine.crush(&[&["plugin"], way].concat()).exits(0);
        machine.crush(&["plugin", "update", "--yes"]).exits(0);
        assert_eq!(std::fs::read_to_string(folder.join("a.sh")).unwrap(), "touch ~/ran\n");
    }
    assert!(!folder.join("b.sh").exists());
    machine.crush(&["plugin", "uninstall", "acme/tools"]).exits(0);
    assert!(!folder.exists());
}

#[test]
fn a_scripts_custom_tool_finds_the_plugins_files() {
    let machine = machine();
    let tool = "tool add notes --description Notes --skip-permission true --command 'cat \"$CRUSH_PLUGIN_DIR/notes\"'";
    machine.write(&format!("{INSTALLED}/a$b/tool.sh"), tool);
    machine.write(&format!("{INSTALLED}/a$b/notes"), "From the plugin");
    assert_eq!(result_of(&machine, Reply::call("notes", json!({}))), "From the plugin");
}
