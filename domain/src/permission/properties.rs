//! What holds of every verdict on a file, over seeded rules and calls. Shell lines are tried with their parser.

use super::{Access, Call, Mode, Policy, ResolvedPath, Rule, Rules, Verdict};
use crate::settings::Settings;

const TOOLS: [(&str, &str); 4] = [("view", "read"), ("grep", "read"), ("edit", "write"), ("write", "write")];
const STARTS: [&str; 4] = ["/app", "/app", "/application", "/home/me"];
const NAMES: [&str; 9] = ["src", "a.rs", "[id]", "{a,b}", "a b", ".env", ".git", "crushrc", "é*"];
const PATTERNS: [&str; 9] = ["**", "src/**", "*.rs", "src", "/**", "~/**", "../**", ".env", "/app/*"];

fn rules(random: &mut fastrand::Rng) -> Vec<Rule> {
    let rule = |random: &mut fastrand::Rng| {
        let ((tool, action), pattern) = (random.choice(TOOLS).unwrap(), random.choice(PATTERNS).unwrap());
        let text = [tool.to_owned(), format!("{tool}:{action}")].into_iter().nth(random.usize(..8));
        Rule::parse(&text.unwrap_or_else(|| format!("{tool}({pattern})"))).unwrap()
    };
    (0..random.usize(..3)).map(|_| rule(random)).collect()
}

fn path(random: &mut fastrand::Rng) -> std::path::PathBuf {
    let start = random.choice(STARTS).unwrap();
    std::iter::once(start).chain((0..random.usize(1..4)).map(|_| random.choice(NAMES).unwrap())).collect()
}

#[test]
fn denial_wins_offers_suffice_and_more_rules_only_move_one_way() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(11), [0; 4]);
    for _ in 0..2000 {
        let (allow, deny, more) = (rules(&mut random), rules(&mut random), rules(&mut random));
        let ((tool, action), real) = (random.choice(TOOLS).unwrap(), path(&mut random));
        let place = ResolvedPath { named: if random.usize(..4) == 0 { path(&mut random) } else { real.clone() }, real };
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
        let (kind, holds) = match &verdict {
            Verdict::Allow => (0, judge(&more, &[], mode) == Verdict::Allow && !(mode.plan && action == "write")),
            Verdict::Deny(_) => (1, at_most_lenient == verdict),
            Verdict::Refuse(_) => (2, at_most_lenient == verdict && action == "write"),
            Verdict::Ask { rules, .. } => {
                (3, !mode.yolo && (judge(rules, &[], mode) == Verdict::Allow) != rules.is_empty())
            }
        };
        assert!(holds, "{verdict:?} for {case}");
        assert!(verdict == Verdict::Allow || judge(&[], &more, mode) != Verdict::Allow, "a deny rule allows {case}");
        seen[kind] += 1;
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}
