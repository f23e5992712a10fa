//! Tests of the sources and files that are refused.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

#[test]
fn a_source_cannot_name_a_program_or_an_option() {
    let mut machine = machine();
    machine.install("git", "touch \"$HOME/git-ran\"");
    for source in ["ext::true", "fd::3", "ssh://-oOption/x", "acme/tools@--upload-pack=true", "file:///x#a:b", "-x"] {
        machine.crush(&["plugin", "install", "--yes", "--", source]).exits(1);
    }
    assert!(!machine.home.join("git-ran").exists());
}

#[test]
fn a_token_reaches_no_message() {
    let mut machine = machine();
    machine.set("GITHUB_TOKEN", "hunter2hunter2");
    machine.install(
        "git",
        "case \"$*\" in *hunter2*) touch \"$HOME/seen\";; *\\ fetch\\ *) echo \"no $GITHUB_TOKEN\" >&2; exit 1;; esac",
    );
    for source in ["http://me:hunter2@127.0.0.1/x", "http://127.0.0.1/x?t=hunter2", "me:hunter2@host/x", "acme/tools"] {
        for action in ["install", "uninstall"] {
            let ran = machine.crush(&["plugin", action, source]).exits(1);
            assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
        }
    }
    assert!(!machine.home.join("seen").exists());
}

#[test]
fn git_runs_no_filter_or_hook_and_takes_no_submodule() {
    let machine = machine();
    write_guard(&machine, "../inner", "inner");
    commit(&machine, "../inner");
    write_guard(&machine, "../source", "refused");
    machine.write("../source/.gitattributes", "* filter=mark\n");
    commit(&machine, "../source");
    machine.git(&["-C", "../source", "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner"]);
    commit(&machine, "../source");
    for hook in ["post-checkout", "reference-transaction"] {
        write_program(&machine, &format!("../home/hooks/{hook}"), "touch \"$HOME/ran\"");
    }
    let config =
        "[filter \"mark\"]\nsmudge = touch $HOME/ran\n[core]\nhooksPath = ~/hooks\n[submodule]\nrecurse = true\n";
    machine.write("../home/.gitconfig", config);

    install(&machine, &format!("file://{}", beside(&machine, "source").display())).exits(0);
    assert!(!machine.home.join("ran").exists());
    assert!(!machine.project.join(INSTALLED).join("guard/package/inner").exists());
}

#[test]
fn a_link_must_stay_inside() {
    let machine = machine();
    write_guard(&machine, "../source", "refused");
    let link = beside(&machine, "source/hooks/link");
    let url = format!("file://{}", beside(&machine, "source").display());
    for target in [machine.home.to_str().unwrap(), "../..", "../../package/guard", "../../source/guard", "link"] {
        symlink(target, &link).unwrap();
        commit(&machine, "../source");
        for source in ["../source", &url] {
            install(&machine, source).exits(1).says("leads outside");
        }
        std::fs::remove_file(&link).unwrap();
    }
    symlink("../guard", &link).unwrap();
    install(&machine, "../source").exits(0);
    assert_has(&machine.read(&format!("{INSTALLED}/guard/package/hooks/link")), &["refused"]);
}

#[test]
fn a_manifest_or_a_marketplace_cannot_reach_outside() {
    let machine = machine();
    write_guard(&machine, "../outside", "outside");
    let outside = beside(&machine, "outside");
    for key in ["skills", "commands", "agents", "hooks", "mcpServers", "lspServers"] {
        for path in ["./../outside", outside.to_str().unwrap()] {
            write_json(&machine, "../source/.claude-plugin/plugin.json", json!({"name": "a", key: path}));
            install(&machine, "../source").exits(1).says("leads outside");
        }
    }
    for name in ["../a", "/a", ".", "a/b", ""] {
        write_json(&machine, "../source/.claude-plugin/plugin.json", json!({"name": name}));
        install(&machine, "../source").exits(1).says("cannot be the name");
        write_json(&machine, "../market/.claude-plugin/marketplace.json", json!({"name": name, "plugins": []}));
        machine.crush(&["plugin", "marketplace", "add", "../market"]).exits(1).says("cannot be the name");
    }
    symlink(&outside, beside(&machine, "market/link")).unwrap();
    for source in [json!("../outside"), json!(outside), json!("./link"), json!({"source": "git-subdir", "path": ".."})]
    {
        let catalog = json!({"name": "shop", "plugins": [{"name": "a", "source": source}]});
        write_json(&machine, "../market/.claude-plugin/marketplace.json", catalog);
        machine.crush(&["plugin", "marketplace", "add", "../market"]).exits(0);
        install(&machine, "a@shop").exits(1).says("leads outside");
    }
    assert_eq!(listed(&machine), json!([]));
}

#[test]
fn a_folder_that_is_too_large_or_no_plugin_is_refused() {
    let machine = machine();
    machine.write("../source/README.md", "");
    install(&machine, "../source").exits(1).says("it is not a plugin");
    std::fs::File::create(beside(&machine, "source/large")).unwrap().set_len(101 << 20).unwrap();
    install(&machine, "../source").exits(1).says("100 MiB");
}

#[test]
fn a_guard_that_cannot_be_honoured_is_not_installed() {
    let machine = machine();
    write_json(&machine, "../source/hooks/hooks.json", json!({"hooks": {"PreToolUse": [{"type": "oracle"}]}}));
    install(&machine, "../source").exits(1).says("hooks/hooks.json");
}
