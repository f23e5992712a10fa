//! The fuzz target for permissions, which checks the shell analysis and the policy together.

use std::path::Path;

use crush_domain::permission::{Access, Call, Mode, Policy, ResolvedPath, Rule, Rules, Verdict};
use crush_domain::settings::Settings;

const WORKSPACE: &str = "/nonexistent/app";

/// Takes the first line of `data` as a rule, and the rest both as a shell line and as the name of a file to edit.
pub fn permissions(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let Some((first_line, rest)) = text.split_once('\n') else { return };
    let rule = Rule::parse(first_line).ok();
    let cwd = Path::new(WORKSPACE);

    let env = [("HOME", "/nonexistent")].into_iter().collect();
    let run = Access::Run(crate::line::analyse(rest, cwd, &env));
    check_invariants(Call { tool: "bash", action: "execute", access: &run }, rule.as_slice());

    let write = Access::Write(ResolvedPath::at(cwd.join(rest.replace(['/', '.'], "_")).join("file")));
    check_invariants(Call { tool: "edit", action: "write", access: &write }, rule.as_slice());
}

fn check_invariants(call: Call<'_>, rules: &[Rule]) {
    // The rules that a prompt offers must allow the call.
    if let Verdict::Ask { rules: offered, .. } = judge(call, &[], &[])
        && !offered.is_empty()
    {
        assert_eq!(judge(call, &offered, &[]), Verdict::Allow, "under {offered:?}");
    }
    // A deny rule must win over the same rule as an allow.
    let is_denied = matches!(judge(call, &[], rules), Verdict::Deny(_));
    let is_denied_despite_allow = matches!(judge(call, rules, rules), Verdict::Deny(_));
    assert_eq!(is_denied, is_denied_despite_allow);
}

fn judge(call: Call<'_>, allow: &[Rule], deny: &[Rule]) -> Verdict {
    let rules = Rules { allow: allow.into(), deny: deny.into(), ..Rules::default() };
    let settings = Settings { rules, ..Settings::new(Path::new(WORKSPACE)) };
    Policy { settings: settings.for_permissions(), grants: &[], mode: Mode::default() }.judge(call)
}

#[cfg(test)]
include!("../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("permissions", permissions);
}
