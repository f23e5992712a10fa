//! Checks properties that every verdict on a file must have, over seeded random rules and calls. Shell lines are tested
//! with their parser, in the shell adapter.

use std::path::PathBuf;

use super::{Access, Call, Mode, Policy, ResolvedPath, Rule, Rules, Verdict};
use crate::settings::Settings;

const TOOLS: [(&str, &str); 4] = [("view", "read"), ("grep", "read"), ("edit", "write"), ("write", "write")];
const STARTS: [&str; 4] = ["/app", "/app", "/application", "/home/me"];
const NAMES: [&str; 9] = ["src", "a.rs", "[id]", "{a,b}", "a b", ".env", ".git", "crushrc", "é*"];
const PATTERNS: [&str; 9] = ["**", "src/**", "*.rs", "src", "/**", "~/**", "../**", ".env", "/app/*"];

fn random_rule(random: &mut fastrand::Rng) -> Rule {
    let (tool, action) = random.choice(TOOLS).unwrap();
    let pattern = random.choice(PATTERNS).unwrap();
    let text = match random.usize(..8) {
        0 => tool.to_owned(),
        1 => format!("{tool}:{action}"),
        _ => format!("{tool}({pattern})"),
    };
    Rule::parse(&text).unwrap()
}

fn random_rules(random: &mut fastrand::Rng) -> Vec<Rule> {
    (0..random.usize(..3)).map(|_| random_rule(random)).collect()
}

fn random_path(random: &mut fastrand::Rng) -> PathBuf {
    let mut path = PathBuf::from(random.choice(STARTS).unwrap());
    for _ in 0..random.usize(1..4) {
        path.push(random.choice(NAMES).unwrap());
    }
    path
}

#[test]
fn denial_wins_offers_suffice_and_more_rules_only_move_one_way() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut seen = [0; 4];
    for _ in 0..2000 {
        let allow = random_rules(&mut random);
        let deny = random_rules(&mut random);
        let more = random_rules(&mut random);
        let (tool, action) = random.choice(TOOLS).unwrap();
        let real = random_path(&mut random);
        let named = if random.usize(..4) == 0 { random_path(&mut random) } else { real.clone() };
        let place = ResolvedPath { named, real };
        let access = if action == "read" { Access::Read(place) } else { Access::Write(place) };
        let mode = Mode { yolo: random.usize(..5) == 0, accept_edits: random.bool(), plan: random.usize(..5) == 0 };
        let judge = |grants: &[Rule], more_denied: &[Rule], mode| {
            let rules = Rules {
                allow: allow.clone(),
                ask: Vec::new(),
                deny: [&deny, more_denied].concat(),
                home: Some("/home/me".into()),
            };
            let settings = Settings { rules, ..Settings::new("/app") };
            Policy { settings: settings.for_permissions(), grants, mode }.judge(Call { tool, action, access: &access })
        };
        let case = format!("{tool} {access:?}, allow {allow:?}, deny {deny:?}, more {more:?}, {mode:?}");
        let verdict = judge(&[], &[], mode);
        let at_most_lenient = judge(&more, &[], Mode { yolo: true, accept_edits: true, ..mode });
        let holds = match &verdict {
            Verdict::Allow => judge(&more, &[], mode) == Verdict::Allow && !(mode.plan && action == "write"),
            Verdict::Deny(_) => at_most_lenient == verdict,
            Verdict::Refuse(_) => at_most_lenient == verdict && action == "write",
            Verdict::Ask { rules, .. } => !mode.yolo && (judge(rules, &[], mode) == Verdict::Allow) != rules.is_empty(),
        };
        assert!(holds, "{verdict:?} for {case}");
        assert!(verdict == Verdict::Allow || judge(&[], &more, mode) != Verdict::Allow, "a deny rule allows {case}");
        let kind = match verdict {
            Verdict::Allow => 0,
            Verdict::Deny(_) => 1,
            Verdict::Refuse(_) => 2,
            Verdict::Ask { .. } => 3,
        };
        seen[kind] += 1;
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}
