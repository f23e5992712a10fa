//! The fuzzer's way in.

use crush_domain::permission::{Access, Call, Mode, Policy, ResolvedPath, Rule, Rules, Verdict};
use crush_domain::settings::Settings;

/// The first line is a rule, and the rest a shell line and a path. Offered rules allow the call, and a deny rule
/// beats the same rule as an allow.
pub fn permissions(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let Some((rule, rest)) = text.split_once('\n') else { return };
    let rule = Vec::from_iter(Rule::parse(rule).ok());
    let cwd = std::path::Path::new("/nonexistent/app");
    let run = Access::Run(crate::line::analyse(rest, cwd, &[("HOME", "/nonexistent")].into_iter().collect()));
    let write = Access::Write(ResolvedPath::at(cwd.join(rest.replace(['/', '.'], "_")).join("file")));
    for call in
        [Call { tool: "bash", action: "execute", access: &run }, Call { tool: "edit", action: "write", access: &write }]
    {
        let judge = |allow: &[Rule], deny: &[Rule]| {
            let rules = Rules { allow: allow.into(), deny: deny.into(), ..Rules::default() };
            let settings = Settings { rules, ..Settings::new(cwd) };
            Policy { settings: settings.for_permissions(), grants: &[], mode: Mode::default() }.judge(call)
        };
        if let Verdict::Ask { rules, .. } = judge(&[], &[])
            && !rules.is_empty()
        {
            assert_eq!(judge(&rules, &[]), Verdict::Allow, "under {rules:?}");
        }
        assert_eq!(matches!(judge(&[], &rule), Verdict::Deny(_)), matches!(judge(&rule, &rule), Verdict::Deny(_)));
    }
}

#[cfg(test)]
include!("../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("permissions", permissions);
}
