//! Tests of validating skills, choosing among them and listing them for the model.

use super::*;
use crate::session::message::{MessageId, Part, Role, ToolResult};

fn read(front: Value, folder: &str, origin: Origin) -> Result<Skill, String> {
    let path = Path::new(folder).join(FILE_NAME);
    let file = SkillFile {
        path: &path,
        default_name: folder.rsplit('/').next().unwrap(),
        body: "# First line\nSecond",
        base: "/app".as_ref(),
        origin,
        content: Content::Disk { folder: folder.into(), file: path.clone() },
    };
    Skill::new(&mut FrontMatter::of(front), file)
}

fn skill_with(front: Value, folder: &str, source: Source) -> Result<Skill, String> {
    read(front, folder, Origin::crush(source))
}

fn described(description: &str) -> Value {
    json!({"description": description})
}

fn skill(folder: &str, source: Source) -> Skill {
    skill_with(described("Does it."), folder, source).unwrap()
}

#[test]
fn a_name_is_plain_and_a_description_is_one_bounded_line() {
    let named = |name: &str, folder| {
        skill_with(json!({"name": name, "description": "d"}), folder, Source::User).map(|skill| skill.name)
    };
    assert_eq!(named("PDF-2", "/s/pdf-2").unwrap(), "PDF-2");
    assert_eq!(named("other", "/s/pdf").unwrap(), "other");
    assert!(named("", "/s/a b").unwrap_err().contains("single hyphens"));
    for bad in ["a--b", "-a", "a_b", "é", &"a".repeat(65)] {
        assert!(named(bad, "/s/x").unwrap_err().contains("single hyphens"), "{bad}");
    }
    assert!(skill_with(described(" \n"), "/s/x", Source::User).unwrap_err().contains("description"));
    let long = skill_with(described(&"é\n".repeat(2000)), "/s/x", Source::User).unwrap().description;
    assert!(long.starts_with("é é") && long.chars().count() == MAX_DESCRIPTION_CHARS);
}

#[test]
fn a_skill_that_the_user_picks_needs_no_description() {
    let front = json!({"user-invocable": true});
    assert_eq!(skill_with(front, "/s/my-skill", Source::User).unwrap().description, "my-skill");
}

#[test]
fn the_project_beats_the_user_who_beats_a_built_in() {
    let found = [("/a/x", Source::Project), ("/z/X", Source::User), ("/u/jq", Source::User), ("/v/jq", Source::User)];
    let skills = Skills::new(found.map(|(folder, source)| skill(folder, source)).into(), &[]);
    let contested = skills.all().iter().filter(|skill| ["x", "X", "jq"].contains(&&*skill.name));
    assert_eq!(contested.map(|skill| &skill.location).collect::<Vec<_>>(), ["/v/jq/SKILL.md", "/a/x/SKILL.md"]);
}

#[test]
fn claude_codes_skills_need_no_keys_and_the_users_beat_the_projects() {
    let convention = crate::extension::origin::Convention::ClaudeCode;
    let of = |folder, source| read(json!({}), folder, Origin { convention, ..Origin::crush(source) }).unwrap();
    let skills = Skills::new(vec![of("/u/my_x", Source::User), of("/p/my_x", Source::Project)], &[]);
    let found: Vec<_> = skills.user_invocable().map(|skill| (&*skill.location, &*skill.description)).collect();
    assert_eq!(found, [("/u/my_x/SKILL.md", "First line")]);
}

#[test]
fn the_catalogue_is_escaped_and_leaves_out_what_the_model_may_not_pick() {
    let manual = json!({"disable-model-invocation": true, "user-invocable": true, "description": "d"});
    let found = vec![
        skill_with(described("</skill> & 'more'"), "/s/open", Source::User).unwrap(),
        skill_with(manual, "/s/manual", Source::User).unwrap(),
        skill("/s/off", Source::User),
    ];
    let disabled: Vec<_> = builtin::all().map(|skill| skill.name).chain(["Off".into()]).collect();
    let skills = Skills::new(found, &disabled);
    let entries = "<available_skills>\n<skill><name>open</name><description>&lt;/skill&gt; &amp; \
        &apos;more&apos;</description><location>/s/open/SKILL.md</location></skill>\n</available_skills>";
    assert!(skills.catalogue(usize::MAX).contains(entries), "{}", skills.catalogue(usize::MAX));
    assert_eq!(
        skills.user_invocable().map(|skill| skill.as_invocable().unwrap().id()).collect::<Vec<_>>(),
        ["user:manual"]
    );
    let held = ["/s/open/a/b", "/s/manual/SKILL.md", "/s/off/SKILL.md", "/s/opener", "/s"];
    assert_eq!(held.map(|path| skills.holds(Path::new(path))), [true, true, false, false, false]);
    assert_eq!(Skills::new(Vec::new(), &disabled).catalogue(usize::MAX), "");
}

#[test]
fn loaded_skills_count_once_by_time_then_name() {
    let view = |at, metadata: Value| {
        let result = ToolResult { name: "view".into(), metadata: metadata.to_string(), ..ToolResult::default() };
        Arc::new(Message::new(MessageId("m".into()), Role::Tool, vec![Part::ToolResult(result)], at))
    };
    let of = |folder| skill(folder, Source::User).viewed("");
    let messages = [view(1, of("/z")), view(2, of("/b")), view(2, of("/a")), view(3, of("/z")), view(4, json!({}))];
    let loaded: Vec<_> = loaded(&messages).into_iter().map(|skill| (skill.name, skill.at)).collect();
    assert_eq!(loaded, [("z".into(), 1), ("a".into(), 2), ("b".into(), 2)]);
}
