//! Tests of the life of a plugin: from each kind of source, through updates, to its removal.

use serde_json::json;

use super::*;
use crate::kit::Terminal;

#[test]
fn a_plugin_shows_what_it_would_run_and_needs_consent() {
    let machine = machine();
    write_guard(&machine, "../source", "refused");
    write_json(&machine, "../source/.mcp.json", json!({"db": {"command": "serve\u{1b}[2K\rit", "args": ["a b"]}}));
    write_program(&machine, "../source/bin/helper", "");
    let command = "---\nAllowed-Tools:\n  - Bash(git *)\n---\nSee !`git status`\n```!\nmake\nmake test\n```\n";
    machine.write("../source/commands/deep/go.md", format!("\u{feff}{}", command.replace('\n', "\r\n")));

    let shown = machine.crush(&["plugin", "install", "../source"]).exits(1).says("--yes").stdout;
    assert_has(&shown, &["hook PreToolUse: \"${CLAUDE_PLUGIN_ROOT}/guard\"", "MCP server db: serve␛[2K␍it \"a b\""]);
    assert_has(&shown, &["bin/helper", "Bash(git *)", "go.md runs: git status", "│ make test"]);
    assert!(!machine.project.join(INSTALLED).exists());

    Terminal::start(&machine, &["plugin", "install", "../source"]).shows("(y/N)").press("n\r").exits(1);
    assert_eq!(listed(&machine), json!([]));
    Terminal::start(&machine, &["plugin", "install", "../source"]).shows("(y/N)").press("y\r").exits(0);
    assert_eq!(listed(&machine)[0]["name"], "guard");
}

#[test]
fn a_copy_works_until_it_is_disabled_or_removed() {
    let machine = machine();
    write_guard(&machine, "../source", "refused");
    install(&machine, "../source").exits(0);
    std::fs::remove_dir_all(beside(&machine, "source")).unwrap();
    assert_has(&echo(&machine), &["refused"]);
    assert_has(&machine.crush(&["config"]).exits(0).stdout, &["guard/package/hooks/hooks.json"]);

    machine.crush(&["plugin", "disable", "guard"]).exits(0);
    assert_eq!(echo(&machine), "ran");
    assert_eq!(listed(&machine)[0]["enabled"], false);
    machine.crush(&["plugin", "enable", "guard"]).exits(0);
    assert_has(&echo(&machine), &["refused"]);
    machine.crush(&["plugin", "uninstall", "gaurd"]).exits(1).says("did you mean guard?");
    machine.crush(&["plugin", "uninstall", "guard"]).exits(0);
    assert_eq!(echo(&machine), "ran");
    assert_eq!(machine.project.join(INSTALLED).read_dir().unwrap().count(), 0);
}

#[test]
fn the_commit_is_pinned_and_an_update_asks_only_if_it_changes_what_runs() {
    let machine = machine();
    stand_in_for_github(&machine);
    let repository = "../github/acme/tools.git";
    write_guard(&machine, repository, "first");
    let first = commit(&machine, repository);
    install(&machine, "acme/tools").exits(0);
    assert_eq!(listed(&machine)[0]["commit"], first);
    assert_has(&machine.crush(&["plugin", "update"]).exits(0).stdout, &["guard is up to date"]);

    machine.write(&format!("{repository}/README.md"), "News");
    let second = commit(&machine, repository);
    assert_has(&machine.crush(&["plugin", "update", "acme/tools"]).exits(0).stdout, &[&first, &second]);

    write_guard(&machine, repository, "third");
    commit(&machine, repository);
    assert_has(&machine.crush(&["plugin", "update"]).exits(1).says("--yes").stdout, &["New or changed: guard"]);
    assert_has(&echo(&machine), &["first"]);
    machine.crush(&["plugin", "update", "--yes"]).exits(0);
    assert_has(&echo(&machine), &["third"]);

    machine.write(&format!("{repository}/commands/go.md"), "!`make`");
    commit(&machine, repository);
    machine.crush(&["plugin", "update"]).exits(1).says("--yes");
}

#[test]
fn a_ref_may_be_a_tag_or_a_commit() {
    let machine = machine();
    stand_in_for_github(&machine);
    let repository = "../github/acme/tools.git";
    write_guard(&machine, repository, "first");
    let first = commit(&machine, repository);
    machine.git(&["-C", repository, "tag", "-am", "One", "v1"]);
    write_guard(&machine, repository, "second");
    commit(&machine, repository);

    let url = format!("file://{}#v1", beside(&machine, "github/acme/tools.git").display());
    for source in ["acme/tools@v1", &format!("acme/tools@{first}"), &format!("acme/tools@{}", &first[..8]), &url] {
        install(&machine, source).exits(0);
        assert_eq!(listed(&machine)[0]["commit"], first, "{source}");
        machine.crush(&["plugin", "uninstall", "guard"]).exits(0);
    }
    install(&machine, "acme/tools@v9").exits(1).says("cannot download");
}

#[test]
fn a_marketplace_lists_paths_and_repositories() {
    let machine = machine();
    stand_in_for_github(&machine);
    let skill = "---\nname: s\ndescription: A skill.\n---\n";
    for folder in ["tools.git", "tools.git/sub/dir", "market.git/plugins/near"] {
        machine.write(&format!("../github/acme/{folder}/skills/s/SKILL.md"), skill);
    }
    let pinned = commit(&machine, "../github/acme/tools.git");
    machine.write("../github/acme/tools.git/later", "");
    commit(&machine, "../github/acme/tools.git");
    let url = "https://github.com/acme/tools.git";
    let plugins = json!([
        {"name": "near", "source": "./plugins/near"},
        {"name": "bare", "source": "near", "defaultEnabled": false},
        {"name": "hub", "source": {"source": "github", "repo": "acme/tools", "ref": "main", "sha": pinned}},
        {"name": "url", "source": {"source": "url", "url": url}},
        {"name": "sub", "source": {"source": "git-subdir", "url": url, "path": "sub/dir"}},
        {"name": "node", "source": {"source": "npm", "package": "x"}},
    ]);
    let catalog = json!({"name": "shop", "metadata": {"pluginRoot": "./plugins"}, "plugins": plugins});
    write_json(&machine, "../github/acme/market.git/.claude-plugin/marketplace.json", catalog);
    commit(&machine, "../github/acme/market.git");

    install(&machine, "near@shop").exits(1).says("there is no marketplace shop");
    install(&machine, "acme/market").exits(1).says("marketplace add acme/market");
    machine.crush(&["plugin", "marketplace", "add", "acme/market"]).exits(0);
    assert_eq!(machine.crush(&["plugin", "marketplace", "list"]).stdout, "shop: acme/market\n");
    for name in ["near", "bare", "hub", "url", "sub"] {
        install(&machine, &format!("{name}@shop")).exits(0);
        assert_eq!(machine.read(&format!("{INSTALLED}/{name}/package/skills/s/SKILL.md")), skill);
    }
    assert_eq!(listed(&machine)[0]["enabled"], false);
    assert_eq!(listed(&machine)[1]["commit"], pinned);
    install(&machine, "node@shop").exits(1).says("\"npm\", which Crush does not install");
    machine.crush(&["plugin", "marketplace", "remove", "shop"]).exits(0);
    assert_eq!(listed(&machine).as_array().unwrap().len(), 5);
}

#[test]
fn a_plugin_does_not_replace_another_of_its_name() {
    let machine = machine();
    write_guard(&machine, "../one", "one");
    write_guard(&machine, "../two", "two");
    install(&machine, "../one").exits(0);
    install(&machine, "../two").exits(1).says("crush plugin uninstall guard");
    install(&machine, "../one").exits(0);
}

#[test]
fn an_update_asks_if_it_changes_a_text_file_that_a_script_names() {
    let machine = machine();
    write_json(&machine, "../source/hooks/hooks.json", hooks("Stop", "sh \"$CLAUDE_PLUGIN_ROOT/run.sh\""));
    machine.write("../source/run.sh", ". ./lib.txt");
    machine.write("../source/lib.txt", "true");
    install(&machine, "../source").exits(0);
    machine.write("../source/lib.txt", "false");
    assert_has(&machine.crush(&["plugin", "update"]).exits(1).says("--yes").stdout, &["lib.txt"]);
}
