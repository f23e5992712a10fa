//! The verdict on a tool call: deny rules first, then yolo, allow rules and grants; else ask.

use serde::{Deserialize, Serialize};

use super::access::{Access, Confinement, Place, ShellCommand, ShellLine};
use super::command_pattern::{self, Match};
use super::rule::{Rule, Use};
use super::{path_pattern, read_only, sensitive, wrappers};
use crate::settings::Settings;

/// How much the user lets through unasked, whatever the allow rules say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mode {
    /// Everything that is not denied.
    pub yolo: bool,
    /// Changes by a file tool in the workspace.
    pub accept_edits: bool,
    /// Nothing but reading, which outranks all else.
    #[serde(default)]
    pub plan: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Policy<'a> {
    pub settings: &'a Settings,
    /// What the user has allowed for this session.
    pub grants: &'a [Rule],
    pub mode: Mode,
}

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub action: &'a str,
    pub access: &'a Access,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Allow,
    Deny(Rule),
    /// The mode rules it out, for this reason.
    Refuse(&'static str),
    /// `rules` would allow this call from now on. Empty when no rule should.
    Ask {
        reason: &'static str,
        rules: Vec<Rule>,
    },
}

/// One thing that a call does and nothing allows yet.
struct Need {
    reason: &'static str,
    rule: Option<String>,
}

impl Policy<'_> {
    pub fn judge(&self, call: Call<'_>) -> Verdict {
        if let Some(rule) = self.denial(call) {
            return Verdict::Deny(rule.clone());
        }
        if self.mode.plan && !only_reads(call) {
            return Verdict::Refuse(crate::plan::REFUSAL);
        }
        let needs = self.needs(call);
        // The need that no rule can meet is the one that explains the prompt.
        let Some(Need { reason, .. }) = needs.iter().find(|need| need.rule.is_none()).or(needs.first()) else {
            return Verdict::Allow;
        };
        let mut texts: Vec<_> = needs.iter().map(|need| need.rule.as_deref()).collect();
        texts.sort_unstable();
        texts.dedup();
        let rules: Option<_> = texts.into_iter().map(|text| Rule::parse(text?).ok()).collect();
        Verdict::Ask { reason, rules: rules.unwrap_or_default() }
    }

    /// The verdict on a call that a hook has allowed. That skips any prompt but the one for our own config.
    pub fn judge_vouched(&self, call: Call<'_>) -> Verdict {
        let is_own_config = call.access.written().any(|place| sensitive::is_own_config(place, self.settings));
        Self { mode: Mode { yolo: self.mode.yolo || !is_own_config, ..self.mode }, ..*self }.judge(call)
    }

    fn needs(&self, Call { tool, action, access }: Call<'_>) -> Vec<Need> {
        let names = |tool: &str| self.allow_rules().any(|rule| rule.names(tool, action));
        let one = |reason, rule: &str| vec![Need { reason, rule: Some(rule.to_owned()) }];
        let mut hosts = self.allow_rules().filter_map(|rule| rule.host_pattern(tool));
        match access {
            Access::Run(line) if self.may_hide_denied(line) => {
                vec![Need { reason: "cannot be checked against the deny rules", rule: None }]
            }
            Access::Run(line) if line.confinement == Confinement::Outside => {
                vec![Need { reason: crate::sandbox::LEAVING, rule: None }]
            }
            Access::Run(line) if line.confinement == Confinement::Inside => Vec::new(),
            _ if self.mode.yolo => Vec::new(),
            Access::None => Vec::new(),
            Access::All(parts) => parts.iter().flat_map(|access| self.needs(Call { tool, action, access })).collect(),
            Access::Write(place) => {
                self.need_to_write(tool, place, names(tool) || self.mode.accept_edits).into_iter().collect()
            }
            _ if names(tool) => Vec::new(),
            Access::Read(place) => self.need_to_read(tool, place).into_iter().collect(),
            Access::Run(line) => self.needs_to_run(tool, line),
            Access::Fetch(host) if hosts.any(|pattern| pattern.allows(host)) => Vec::new(),
            Access::Fetch(host) if host.is_private => one("reaches a private address", &format!("fetch({host})")),
            Access::Fetch(host) => one("fetches from the web", &format!("fetch({host})")),
            Access::Browse => one("searches and reads the web", tool),
            Access::Recall => one("reads other projects' sessions", tool),
            Access::Mcp(name) if names(name) => Vec::new(),
            Access::Mcp(_) => one("uses an MCP server", tool),
        }
    }

    fn allow_rules(&self) -> impl Iterator<Item = &Rule> {
        self.settings.rules.allow.iter().chain(self.grants)
    }

    fn denial(&self, call: Call<'_>) -> Option<&Rule> {
        let Settings { rules, cwd, .. } = self.settings;
        let of_place =
            |usage, place: &Place| place.spellings().iter().find_map(|p| rules.denying(call.tool, usage, p, cwd));
        rules.disabling(call.tool, call.action).or_else(|| match call.access {
            Access::None | Access::Browse | Access::Recall => None,
            Access::All(parts) => parts.iter().find_map(|access| self.denial(Call { access, ..call })),
            Access::Mcp(name) => rules.disabling(name, call.action),
            Access::Fetch(host) => {
                rules.deny.iter().find(|rule| rule.host_pattern(call.tool).is_some_and(|it| it.denies(host)))
            }
            Access::Read(place) => of_place(Use::Read, place),
            Access::Write(place) => of_place(Use::Write, place),
            Access::Run(line) => {
                let mut reads = line.reads.iter().chain(line.commands.iter().flat_map(|command| &command.operands));
                (rules.deny.iter().find(|rule| denies(rule, line) == Some(Match::Yes)))
                    .or_else(|| line.writes.iter().find_map(|place| of_place(Use::Write, place)))
                    .or_else(|| reads.find_map(|place| of_place(Use::Read, place)))
            }
        })
    }

    fn may_hide_denied(&self, line: &ShellLine) -> bool {
        let mut matches = self.settings.rules.deny.iter().filter_map(|rule| denies(rule, line));
        matches.any(|found| line.opaque || found == Match::Maybe)
    }

    fn pattern_allows(&self, tool: &str, usage: Use, place: &Place) -> bool {
        let anchors = self.settings.rules.anchors(&self.settings.cwd);
        self.allow_rules().filter_map(|rule| rule.path_pattern(tool, usage)).any(|p| p.allows(&place.real, anchors))
    }

    fn need(&self, reason: &'static str, usage: Use, place: &Place) -> Need {
        let pattern = path_pattern::exactly(&place.real, &self.settings.cwd);
        Need { reason, rule: pattern.map(|pattern| format!("{}({pattern})", usage.lead_tool())) }
    }

    fn need_to_read(&self, tool: &str, place: &Place) -> Option<Need> {
        let reason = if sensitive::is_env_file(place) {
            "reads a file of secrets"
        } else if !place.real.starts_with(&self.settings.cwd) && !self.settings.skills.holds(&place.real) {
            "reads outside the workspace"
        } else {
            return None;
        };
        (!self.pattern_allows(tool, Use::Read, place)).then(|| self.need(reason, Use::Read, place))
    }

    fn need_to_write(&self, tool: &str, place: &Place, is_named: bool) -> Option<Need> {
        if sensitive::is_own_config(place, self.settings) {
            Some(Need { reason: "changes configuration that can run commands", rule: None })
        } else if self.pattern_allows(tool, Use::Write, place) {
            None
        } else if place.real.starts_with(&self.settings.cwd) {
            (!is_named).then(|| Need { reason: "changes a file", rule: Some("edit(**)".into()) })
        } else {
            Some(self.need("writes outside the workspace", Use::Write, place))
        }
    }

    fn needs_to_run(&self, tool: &str, line: &ShellLine) -> Vec<Need> {
        if line.opaque || line.scripted {
            return vec![Need { reason: "runs shell code that rules cannot judge", rule: None }];
        }
        let unallowed = line.commands.iter().filter(|command| !self.may_run(tool, command));
        let commands = unallowed.map(|command| Need {
            reason: "runs a command",
            rule: command_pattern::covering(command).map(|pattern| format!("bash({pattern})")),
        });
        let writes = line.writes.iter().filter_map(|place| self.need_to_write(tool, place, false));
        commands.chain(writes).chain(line.reads.iter().filter_map(|place| self.need_to_read(tool, place))).collect()
    }

    fn may_run(&self, tool: &str, command: &ShellCommand) -> bool {
        wrappers::is_transparent(&command.words)
            || self.only_reads(tool, command)
            || self.allow_rules().filter_map(Rule::command_pattern).any(|pattern| pattern.allows(command))
    }

    fn only_reads(&self, tool: &str, command: &ShellCommand) -> bool {
        let Settings { cwd, git_root, rules, .. } = self.settings;
        let hides_files = || rules.deny.iter().any(|rule| rule.path_pattern(tool, Use::Read).is_some());
        // A subfolder may hold a repository of its own, whose config can make git run anything.
        let is_git = command.words.first().and_then(|program| program.literal()) == Some("git");
        let may_run_in =
            |dir: &std::path::PathBuf| if is_git { git_root.is_some() && dir == cwd } else { dir.starts_with(cwd) };
        command.assignments.is_empty()
            && read_only::paths_read(&command.words).is_some()
            && !(read_only::reads_beyond_operands(&command.words) && hides_files())
            && command.dirs.iter().all(may_run_in)
            && command.operands.iter().all(|place| self.need_to_read(tool, place).is_none())
    }
}

fn only_reads(call: Call<'_>) -> bool {
    match call.access {
        Access::All(parts) => parts.iter().all(|access| only_reads(Call { access, ..call })),
        Access::Run(line) => line.only_reads() && line.confinement != Confinement::Outside,
        Access::Write(_) => false,
        // What a server says of its own tools is no proof.
        Access::Mcp(_) => !call.tool.starts_with(crate::tools::MCP_PREFIX),
        Access::None => call.tool != "job_kill",
        Access::Read(_) | Access::Fetch(_) | Access::Browse | Access::Recall => true,
    }
}

/// How well a `bash(…)` rule matches any command of the line. `None` for other rules.
fn denies(rule: &Rule, line: &ShellLine) -> Option<Match> {
    let pattern = rule.command_pattern()?;
    Some(line.commands.iter().map(|command| pattern.denies(command)).max().unwrap_or(Match::No))
}

// Verdicts on shell lines are tested with the parser, in the shell adapter.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::permission::Rules;

    /// A leading `!` marks a deny rule. The verdict is `allow`, `deny`, or `ask` and the rules that it offers.
    #[track_caller]
    fn check(rules: &[&str], tool: &str, place: Place, expected: &str) {
        let mode = Mode {
            yolo: rules.contains(&"--yolo"),
            accept_edits: rules.contains(&"--accept-edits"),
            plan: rules.contains(&"--plan"),
        };
        let allow: Vec<_> = rules.iter().copied().filter(|rule| !rule.starts_with(['!', '-'])).collect();
        let deny: Vec<_> = rules.iter().filter_map(|rule| rule.strip_prefix('!')).collect();
        let mut settings = Settings::new("/app");
        settings.rules = Rules::parse(&allow, &deny).unwrap();
        settings.own_paths = vec!["/app/state".into()];
        let (action, access) = if matches!(tool, "view" | "grep") {
            ("read", Access::Read(place))
        } else {
            ("write", Access::Write(place))
        };
        let call = Call { tool, action, access: &access };
        let verdict = match (Policy { settings: &settings, grants: &[], mode }).judge(call) {
            Verdict::Allow => "allow".to_owned(),
            Verdict::Deny(_) | Verdict::Refuse(_) => "deny".to_owned(),
            Verdict::Ask { rules, .. } => {
                let granted = Policy { settings: &settings, grants: &rules, mode }.judge(call);
                assert_eq!(granted == Verdict::Allow, !rules.is_empty(), "an offered rule must allow the call");
                rules.iter().fold("ask".to_owned(), |text, rule| format!("{text} {rule}"))
            }
        };
        assert_eq!(verdict, expected);
    }

    #[test]
    fn reading_is_free_in_the_workspace_except_for_secrets() {
        check(&[], "view", Place::at("/app/src/a.rs"), "allow");
        check(&[], "view", Place::at("/app/.env.example"), "allow");
        check(&[], "view", Place::at("/app/.env"), "ask view(./.env)");
        check(&[], "grep", Place::at("/app/web/.ENV.local"), "ask view(./web/.ENV.local)");
        check(&[], "view", Place::at("/application/[id].rs"), "ask view(/application/[[]id[]].rs)");
        check(&["view(/etc/**)"], "grep", Place::at("/etc"), "allow");
        check(&["view"], "view", Place::at("/etc/hosts"), "allow");
    }

    #[test]
    fn a_bare_name_allows_writes_in_the_workspace_only() {
        check(&[], "edit", Place::at("/app/a"), "ask edit(**)");
        check(&["edit"], "edit", Place::at("/app/a"), "allow");
        check(&["edit:write"], "edit", Place::at("/app/a"), "allow");
        check(&["edit"], "write", Place::at("/app/a"), "ask edit(**)");
        check(&["edit", "edit(**)"], "edit", Place::at("/tmp/a"), "ask edit(/tmp/a)");
        check(&["edit(/tmp/**)"], "write", Place::at("/tmp/a"), "allow");
        check(&["write(**)"], "edit", Place::at("/app/a"), "ask edit(**)");
    }

    #[test]
    fn a_link_is_allowed_by_its_target_and_restricted_by_either_name() {
        let link = |named: &str, real: &str| Place { named: named.into(), real: real.into() };
        check(&["edit(**)"], "edit", link("/app/a", "/etc/a"), "ask edit(/etc/a)");
        check(&["edit(**)"], "edit", link("/app/crush.json", "/app/b"), "ask");
        check(&["!view(secret/**)"], "view", link("/app/a", "/app/secret/a"), "deny");
        check(&["!view(secret/**)"], "view", link("/app/secret/a", "/app/a"), "deny");
    }

    #[test]
    fn own_config_asks_under_any_rule_but_not_under_yolo() {
        for path in
            ["crush.json", "sub/.crushrc", ".env", ".crush/x", ".git/hooks/pre-commit", ".GIT/config", "state/x"]
        {
            check(&["edit", "edit(/**)"], "edit", Place::at(format!("/app/{path}")), "ask");
            check(&["--yolo"], "edit", Place::at(format!("/app/{path}")), "allow");
        }
        check(&["edit"], "edit", Place::at("/app/.github/ci.yml"), "allow");
    }

    #[test]
    fn accepting_edits_covers_only_ordinary_files_in_the_workspace() {
        check(&["--accept-edits"], "write", Place::at("/app/a"), "allow");
        check(&["--accept-edits"], "write", Place::at("/tmp/a"), "ask edit(/tmp/a)");
        check(&["--accept-edits"], "write", Place::at("/app/crushrc"), "ask");
    }

    #[test]
    fn deny_beats_allow_and_yolo() {
        check(&["--yolo", "write", "!edit(*.lock)"], "write", Place::at("/app/a/Cargo.lock"), "deny");
        check(&["--yolo", "!view"], "view", Place::at("/app/a"), "deny");
        check(&["--yolo", "!edit"], "write", Place::at("/app/a"), "allow");
    }
}
