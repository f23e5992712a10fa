//! Tests of the skills, commands and sub-agents that plugins bring.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crush_domain::extension::agent_definition::{AgentDefinition, Permissions};
use crush_domain::extension::invocable::Invocable;
use crush_domain::extension::skill::{Skills, Source};
use crush_domain::settings::Settings;

use super::{FileSearch, Folders, agent_definitions, claude_commands, commands, skills};
use crate::dirs::Dirs;
use crate::launch::Launch;
use crate::sources::{ExtensionKind, ExtensionPlace, PluginFolders};
use crate::trust::{ProjectRecord, TrustFilter};

struct Loaded {
    skills: Skills,
    commands: Vec<Invocable>,
    agents: Vec<AgentDefinition>,
    warnings: Vec<String>,
    unused: Vec<String>,
}

fn place(root: &Path, kind: ExtensionKind, path: &str) -> ExtensionPlace {
    let plugin = PluginFolders {
        name: root.file_name().unwrap().to_string_lossy().into(),
        root: root.to_owned(),
        variables: vec![("CLAUDE_PLUGIN_ROOT".into(), root.display().to_string())],
    };
    ExtensionPlace { kind, path: root.join(path), source: Source::Project, plugin }
}

fn default_places(root: &Path) -> [ExtensionPlace; 3] {
    [(ExtensionKind::Skills, "skills"), (ExtensionKind::Commands, "commands"), (ExtensionKind::Agents, "agents")]
        .map(|(kind, path)| place(root, kind, path))
}

/// Loads `places` in an empty project that has no trust, and checks that each command could be run.
fn load(places: &[ExtensionPlace]) -> Loaded {
    let temp = tempfile::tempdir().unwrap();
    let env = [("HOME", temp.path().join("home"))].into_iter().collect();
    let launch = Launch { cwd: temp.path().to_owned(), env, ..Launch::default() };
    let dirs = Dirs::find(&launch).unwrap();
    let folders = Folders { dirs: &dirs, env: &launch.env, imports: &[], places };
    let mut trust = TrustFilter::new(ProjectRecord::default(), &launch);
    let mut warnings = Vec::new();

    let rules = crush_domain::permission::Rules::default();
    let mut search = FileSearch::new(&dirs, &rules, &mut trust, &mut warnings);
    let mut settings = Settings::new(&dirs.cwd);
    settings.skills = skills::find(&mut search, folders, &[], &[]).skills;
    let commands = commands::find(&mut search, folders, &settings.data_dir);
    let agents = agent_definitions::find(&mut search, folders, &settings);
    let unused = search.into_unused();
    for command in &commands {
        assert!(claude_commands::read(command, &dirs, &mut trust).unwrap().is_trusted);
    }
    assert!(trust.files().is_empty());
    Loaded { skills: settings.skills, commands, agents, warnings, unused }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn a_plugins_files_have_its_name_and_stay_inside_it() {
    let temp = tempfile::tempdir().unwrap();
    let top = temp.path().canonicalize().unwrap();
    let root = top.join("kit");
    write(&root.join("SKILL.md"), "The root skill");
    write(&root.join("skills/tips/SKILL.md"), "---\nallowed-tools: Bash(${CLAUDE_PLUGIN_ROOT}/x:*)\n---\nTip text");
    write(&root.join("commands/git/go.md"), "!`date`");
    write(&root.join("more/one.md"), "One");
    let agent = "name: Aide\ndescription: d\nskills: tips\npermissionMode: plan\nhooks: {Stop: []}\ntools: Raed";
    write(&root.join("agents/a.md"), &format!("---\n{agent}\n---\nUse ${{CLAUDE_PLUGIN_ROOT}}/x"));
    write(&top.join("outside/SKILL.md"), "Outside");
    symlink(top.join("outside"), root.join("skills/out")).unwrap();
    symlink(top.join("outside/SKILL.md"), root.join("commands/out.md")).unwrap();
    let mut places = Vec::from(default_places(&root));
    places.push(place(&root, ExtensionKind::Skills, "SKILL.md"));
    places.push(place(&root, ExtensionKind::Commands, "more/one.md"));
    places.push(place(&root, ExtensionKind::Agents, "../outside"));

    let Loaded { skills, commands, agents, warnings, unused } = load(&places);
    assert_eq!(skills.user_invocable().map(|skill| &skill.name).collect::<Vec<_>>(), ["kit:kit", "kit:tips"]);
    let allowed = &skills.user_invocable().last().unwrap().claude_keys.as_ref().unwrap().allowed;
    assert_eq!(allowed[0].to_string(), format!("bash({}/x *)", root.display()));
    assert!(skills.holds(&root.join("docs/a.txt")) && !skills.holds(&top.join("outside/SKILL.md")));
    let names: Vec<_> = commands.iter().map(|command| (&*command.name, &*command.aliases[0])).collect();
    assert_eq!(names, [("kit:git:go", "git:go"), ("kit:one", "one")]);

    assert_eq!((&*agents[0].name, agents[0].permissions), ("kit:aide", Permissions::AsParent));
    let instructions = &agents[0].instructions;
    assert!(instructions.starts_with(&format!("Use {}/x", root.display())) && instructions.ends_with("Tip text"));
    assert!(
        warnings.len() == 3 && warnings.iter().all(|warning| warning.contains("outside its plugin")),
        "{warnings:?}"
    );
    for key in ["permissionMode", "hooks", "Raed"] {
        assert!(unused.iter().any(|note| note.contains(key)), "{key}: {unused:?}");
    }
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn the_official_plugins_load() {
    let data = PathBuf::from(std::env::var_os("CRUSH_TEST_DATA").unwrap());
    let temp = tempfile::tempdir().unwrap();
    let top = temp.path().canonicalize().unwrap();
    let mut tar = std::process::Command::new("tar");
    tar.arg("xf").arg(data.join("compat/fixtures/claude-plugins-official.tar.xz")).current_dir(&top);
    assert!(tar.status().unwrap().success());
    let roots = [crate::file::list(&top.join("plugins")), crate::file::list(&top.join("external_plugins"))].concat();

    let loaded = load(&roots.iter().flat_map(|root| default_places(root)).collect::<Vec<_>>());
    assert_eq!(loaded.warnings, Vec::<String>::new());
    let counts = [loaded.skills.user_invocable().count(), loaded.commands.len(), loaded.agents.len()];
    assert_eq!(counts, [3, 13, 10], "{:#?}", loaded.unused);
}
