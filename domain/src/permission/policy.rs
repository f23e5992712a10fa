//! Gives the verdict on a tool call. The first of these checks that applies decides:
//!
//! 1. A deny rule denies the call, and plan mode refuses all but reading.
//! 2. An ask rule, a hook that asks, leaving the sandbox or a line that cannot be checked always asks.
//! 3. `--yolo` allows the call.
//! 4. Reading a secret or changing Crush's own config asks.
//! 5. A hook's approval, the sandbox or allow rules allow the call.
//!
//! A call that nothing allows asks.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::access::{Access, Call, Confinement, Host, ResolvedPath, Role, ShellCommand, ShellLine};
use super::command_pattern::{self, Match};
use super::dry_run::GitCommand;
use super::mode::Mode;
use super::restriction::{Purpose, RuleTarget};
use super::rule::{PathUse, Rule};
use super::settings::PermissionSettings;
use super::{path_pattern, secret_places, sensitive, wrappers};
use crate::text;

/// No real file has this name, so a pattern matches it only if it covers the whole folder.
const ANY_FILE: &str = "\0";

/// The reason for asking about a shell line that might hide something that a deny rule covers.
pub const UNCHECKED: &str = "cannot be checked against the deny rules";
const CHANGES_CONFIG: &str = "changes configuration that can run commands";
const MAX_HOOK_REASON_CHARS: usize = 300;

/// Everything that decides whether a call is allowed in one session.
#[derive(Debug, Clone, Copy)]
pub struct Policy<'a> {
    pub settings: PermissionSettings<'a>,
    /// What the user has allowed for this session.
    pub grants: &'a [Rule],
    pub mode: Mode,
}

/// What hooks decided about a call. The variants go from weakest to strongest, and the strongest wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookDecision {
    #[default]
    None,
    Allow,
    /// The user must be asked, whatever the mode and the rules allow.
    Ask,
    Deny,
}

/// What is known of a call besides its effects.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallContext<'a> {
    /// The call's arguments.
    pub input: Option<&'a Map<String, Value>>,
    /// What the hooks that ran before the call decided.
    pub hook_decision: HookDecision,
    pub hook_reason: &'a str,
}

/// The policy's answer to a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Allow,
    /// This deny rule covers the call.
    Deny(Rule),
    /// The mode does not permit the call, for this reason.
    Refuse(&'static str),
    /// The user must be asked. `rules` would allow such a call from now on, and is empty if no rule should be offered.
    Ask {
        reason: String,
        rules: Vec<Rule>,
    },
}

/// One thing that a call does and nothing allows yet.
struct MissingPermission {
    reason: String,
    /// The rule that would allow it, if one should.
    rule: Option<String>,
}

impl MissingPermission {
    fn without_rule(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), rule: None }
    }

    fn with_rule(reason: &str, rule: &str) -> Self {
        Self { reason: reason.to_owned(), rule: Some(rule.to_owned()) }
    }
}

/// Whether `tool` needs permission to show the content of `path`, because it is a secret or a rule restricts it.
pub fn is_guarded(tool: &str, path: &Path, settings: PermissionSettings<'_>) -> bool {
    let PermissionSettings { rules, cwd, .. } = settings;
    let policy = Policy { settings, grants: &[], mode: Mode::default() };
    rules.hides(tool, path, cwd)
        || rules.restricts_reading(&rules.ask, tool, path, cwd)
        || policy.is_protected_secret(tool, path, path)
}

/// Whether `tool` may need permission to change `path`, because it is a config file or a rule restricts it.
pub fn is_write_guarded(tool: &str, path: &Path, settings: PermissionSettings<'_>) -> bool {
    let PermissionSettings { rules, cwd, .. } = settings;
    if sensitive::is_config_file(&ResolvedPath::at(path)) {
        return true;
    }
    for rule in rules.deny.iter().chain(&rules.ask) {
        for usage in [PathUse::Read, PathUse::Write] {
            if rule.path_pattern(tool, usage).is_some_and(|pattern| pattern.denies(path, rules.anchors(cwd))) {
                return true;
            }
        }
    }
    false
}

impl Policy<'_> {
    /// Judges a call by its effects alone, without its arguments or any hook's decision.
    pub fn judge(&self, call: Call<'_>) -> Verdict {
        self.judge_in(call, CallContext::default())
    }

    /// Judges a call, in the order that the module's documentation gives.
    pub fn judge_in(&self, call: Call<'_>, call_context: CallContext<'_>) -> Verdict {
        let target = RuleTarget { call, input: call_context.input, settings: self.settings };
        let mut deny_rules = self.settings.rules.deny.iter();
        if let Some(rule) = deny_rules.find(|rule| target.match_rule(rule, Purpose::Deny) == Match::Yes) {
            return Verdict::Deny(rule.clone());
        }
        if self.mode.plan && !only_reads(call) {
            return Verdict::Refuse(crate::permission::plan::REFUSAL);
        }
        if let Some(reason) = self.forced_prompt(&target, call_context) {
            return Verdict::Ask { reason, rules: Vec::new() };
        }
        if self.mode.yolo {
            return Verdict::Allow;
        }
        let mut needs = self.sensitive_needs(call);
        if call_context.hook_decision != HookDecision::Allow {
            needs.extend(self.ordinary_needs(call));
        }
        verdict_for(&needs)
    }

    /// Whether the verdict on a command can depend on which files it shows, or on what git would run for it.
    pub fn needs_inspection(&self, call: Call<'_>) -> bool {
        if matches!(self.judge(call), Verdict::Deny(_) | Verdict::Refuse(_)) {
            return false;
        }
        let mut restrictions = self.settings.rules.deny.iter().chain(&self.settings.rules.ask);
        let restricts_paths = restrictions.any(|rule| rule.has_path_pattern(call.tool));
        restricts_paths || self.mode.plan || !self.mode.yolo
    }

    /// Returns the reason for a prompt that no mode, hook or allow rule can skip, if there is one.
    fn forced_prompt(&self, target: &RuleTarget<'_>, call_context: CallContext<'_>) -> Option<String> {
        let rules = self.settings.rules;
        if rules.deny.iter().any(|rule| target.match_rule(rule, Purpose::Deny) == Match::Maybe) {
            return Some(UNCHECKED.to_owned());
        }
        if matches!(target.call.access, Access::Run(line) if line.confinement == Confinement::Outside) {
            return Some(crate::permission::sandbox::LEAVING.to_owned());
        }
        if call_context.hook_decision == HookDecision::Ask {
            let reason = text::one_line(call_context.hook_reason, MAX_HOOK_REASON_CHARS);
            return Some(format!("is held back by a hook ({reason})"));
        }
        let rule = rules.ask.iter().find(|rule| target.match_rule(rule, Purpose::Ask) != Match::No)?;
        Some(format!("falls under the ask rule {rule}"))
    }

    /// Returns what is missing for the call to read secrets or change Crush's own config. Neither a hook nor a broad
    /// allow rule permits those.
    fn sensitive_needs(&self, call: Call<'_>) -> Vec<MissingPermission> {
        match call.access {
            Access::All(parts) => {
                parts.iter().flat_map(|access| self.sensitive_needs(Call { access, ..call })).collect()
            }
            Access::Read(place) => self.need_to_read_secret(call.tool, place).into_iter().collect(),
            Access::Write(place)
                if sensitive::is_own_config(place, self.settings) || sensitive::is_run_automatically(place) =>
            {
                vec![MissingPermission::without_rule(CHANGES_CONFIG)]
            }
            Access::Run(line) => self.sensitive_needs_of_line(call.tool, line),
            _ => Vec::new(),
        }
    }

    fn sensitive_needs_of_line(&self, tool: &str, line: &ShellLine) -> Vec<MissingPermission> {
        let mut needs: Vec<_> = line.files_read().filter_map(|place| self.need_to_read_secret(tool, place)).collect();
        // The sandbox keeps our config read-only.
        if line.confinement != Confinement::Inside && self.may_change_own_config(line) {
            needs.push(MissingPermission::without_rule(CHANGES_CONFIG));
        }
        // The sandbox lets commands write the git directory, and undo does not cover it.
        let mut written = line.mentions.iter().filter(|mention| mention.role == Role::Writes);
        if line.confinement == Confinement::Inside && written.any(|mention| sensitive::is_git_data(&mention.place)) {
            needs.push(MissingPermission::without_rule("changes git's own files, which undo cannot restore"));
        }
        needs
    }

    fn may_change_own_config(&self, line: &ShellLine) -> bool {
        if line.writes.iter().any(|place| sensitive::is_own_config(place, self.settings)) {
            return true;
        }
        line.mentions.iter().any(|mention| match mention.role {
            Role::Writes => {
                sensitive::is_own_config(&mention.place, self.settings)
                    || sensitive::holds_own_config(&mention.place, self.settings)
            }
            Role::Unknown | Role::MayWrite => sensitive::is_config_file(&mention.place),
            Role::Lists | Role::Reads | Role::MayRead => false,
        })
    }

    fn need_to_read_secret(&self, tool: &str, place: &ResolvedPath) -> Option<MissingPermission> {
        if !place.spellings().into_iter().any(|path| self.is_protected_secret(tool, path, &place.real)) {
            return None;
        }
        let name = place.named.strip_prefix(self.settings.cwd).unwrap_or(&place.named);
        let reason = format!("reads a file of secrets ({})", text::one_line(&name.to_string_lossy(), 100));
        Some(self.need_for_path(&reason, PathUse::Read, place))
    }

    /// Whether `path`, which leads to `real`, is a secret that no allow rule singles out. A rule that covers the
    /// secret's neighbours too was not written with the secret in mind.
    fn is_protected_secret(&self, tool: &str, path: &Path, real: &Path) -> bool {
        let Some(secret) = secret_places::find(path, self.settings) else { return false };
        let secret_root = if real.starts_with(secret) { secret } else { real };
        let neighbour = secret_root.with_file_name(ANY_FILE);
        let anchors = self.settings.rules.anchors(self.settings.cwd);
        let mut patterns = self.allow_rules().filter_map(|rule| rule.path_pattern(tool, PathUse::Read));
        !patterns.any(|pattern| pattern.allows(real, anchors) && !pattern.allows(&neighbour, anchors))
    }

    /// Returns what is missing for the call's effects that the allow rules, the mode and the sandbox do not cover.
    fn ordinary_needs(&self, call: Call<'_>) -> Vec<MissingPermission> {
        let Call { tool, action, access } = call;
        let need = match access {
            Access::None => None,
            Access::All(parts) => {
                return parts.iter().flat_map(|access| self.ordinary_needs(Call { access, ..call })).collect();
            }
            Access::Write(place) if self.allows_tool(tool, action) || self.mode.accept_edits => {
                self.need_to_write_outside(tool, place)
            }
            Access::Write(place) => self.need_to_write(tool, place),
            _ if self.allows_tool(tool, action) => None,
            Access::Read(place) => self.need_to_read(tool, place),
            Access::Run(line) if line.confinement == Confinement::Inside => None,
            Access::Run(line) => return self.needs_to_run(tool, line),
            Access::Fetch(host) if self.allows_host(tool, host) => None,
            Access::Fetch(host) => {
                let reason = if host.is_private { "reaches a private address" } else { "fetches from the web" };
                Some(MissingPermission::with_rule(reason, &format!("fetch({host})")))
            }
            Access::Browse => Some(MissingPermission::with_rule("searches and reads the web", tool)),
            Access::Recall => Some(MissingPermission::with_rule("reads other projects' sessions", tool)),
            Access::Custom { action, is_preapproved } if *is_preapproved || self.allows_tool(tool, action) => None,
            Access::Custom { action, .. } => {
                let rule = if action.is_empty() { tool.to_owned() } else { format!("{tool}:{action}") };
                Some(MissingPermission::with_rule("runs a custom tool", &rule))
            }
            Access::Mcp(name) if self.allows_tool(name, action) => None,
            Access::Mcp(_) => Some(MissingPermission::with_rule("uses an MCP server", tool)),
        };
        need.into_iter().collect()
    }

    /// Returns the configured allow rules, followed by the session's grants.
    fn allow_rules(&self) -> impl Iterator<Item = &Rule> {
        self.settings.rules.allow.iter().chain(self.grants)
    }

    /// Whether a rule without a pattern allows the tool as a whole.
    fn allows_tool(&self, tool: &str, action: &str) -> bool {
        let servers = self.settings.mcp_servers;
        self.allow_rules()
            .any(|rule| rule.allows_tool(tool, action) && !rule.is_for_another_server(tool, servers.keys()))
    }

    fn allows_host(&self, tool: &str, host: &Host) -> bool {
        self.allow_rules().filter_map(|rule| rule.host_pattern(tool)).any(|pattern| pattern.allows(host))
    }

    fn pattern_allows(&self, tool: &str, usage: PathUse, place: &ResolvedPath) -> bool {
        let anchors = self.settings.rules.anchors(self.settings.cwd);
        self.allow_rules()
            .filter_map(|rule| rule.path_pattern(tool, usage))
            .any(|pattern| pattern.allows(&place.real, anchors))
    }

    /// Describes a missing permission whose rule would allow exactly this path.
    fn need_for_path(&self, reason: &str, usage: PathUse, place: &ResolvedPath) -> MissingPermission {
        let pattern = path_pattern::exact_pattern(&place.real, self.settings.cwd);
        MissingPermission {
            reason: reason.to_owned(),
            rule: pattern.map(|pattern| format!("{}({pattern})", usage.generic_tool())),
        }
    }

    fn need_to_read(&self, tool: &str, place: &ResolvedPath) -> Option<MissingPermission> {
        let PermissionSettings { cwd, paths, skills, .. } = self.settings;
        let is_saved_output = paths.saved_output.as_ref().is_some_and(|folder| place.real.starts_with(folder));
        let is_freely_readable = place.real.starts_with(cwd) || is_saved_output || skills.holds(&place.real);
        if is_freely_readable || self.pattern_allows(tool, PathUse::Read, place) {
            return None;
        }
        Some(self.need_for_path("reads outside the workspace", PathUse::Read, place))
    }

    fn need_to_write(&self, tool: &str, place: &ResolvedPath) -> Option<MissingPermission> {
        if place.real.starts_with(self.settings.cwd) && !self.pattern_allows(tool, PathUse::Write, place) {
            return Some(MissingPermission::with_rule("changes a file", "edit(**)"));
        }
        self.need_to_write_outside(tool, place)
    }

    /// Only a path pattern allows a write outside the workspace. Allowing the tool or accepting edits does not.
    fn need_to_write_outside(&self, tool: &str, place: &ResolvedPath) -> Option<MissingPermission> {
        if place.real.starts_with(self.settings.cwd) || self.pattern_allows(tool, PathUse::Write, place) {
            return None;
        }
        Some(self.need_for_path("writes outside the workspace", PathUse::Write, place))
    }

    /// Returns what is missing for a line to run without a sandbox. Each command and each redirect must be allowed.
    fn needs_to_run(&self, tool: &str, line: &ShellLine) -> Vec<MissingPermission> {
        if line.opaque || line.scripted {
            return vec![MissingPermission::without_rule("runs shell code that rules cannot judge")];
        }
        let mut needs = Vec::new();
        for command in line.commands.iter().filter(|command| !self.may_run(tool, command)) {
            let reason = match &command.repository_program {
                Some(setting) => format!("lets the repository run a program ({})", text::one_line(setting, 100)),
                None => "runs a command".to_owned(),
            };
            let rule = command_pattern::suggested_pattern(command).map(|pattern| format!("bash({pattern})"));
            needs.push(MissingPermission { reason, rule });
        }
        if line.commands.iter().any(|command| self.may_change_other_folder(tool, command)) {
            needs.push(MissingPermission::without_rule("runs a command outside the workspace"));
        }
        needs.extend(line.writes.iter().filter_map(|place| self.need_to_write(tool, place)));
        needs.extend(line.reads.iter().filter_map(|place| self.need_to_read(tool, place)));
        needs
    }

    fn may_run(&self, tool: &str, command: &ShellCommand) -> bool {
        wrappers::is_transparent(&command.words)
            || self.only_reads_workspace(tool, command)
            || self.allow_rules().filter_map(Rule::command_pattern).any(|pattern| pattern.allows(command))
    }

    /// Whether `command` may write, and runs in a folder where no rule allows that. A rule such as `bash(make clean)`
    /// was meant for the workspace, and the same words would destroy something else in another folder.
    fn may_change_other_folder(&self, tool: &str, command: &ShellCommand) -> bool {
        let is_writable =
            |dir: &PathBuf| self.need_to_write_outside(tool, &ResolvedPath::at(dir.join(ANY_FILE))).is_none();
        !command.only_reads && !command.dirs.iter().all(is_writable)
    }

    /// Whether `command` only reads, runs in the workspace, and names only files that may be read.
    fn only_reads_workspace(&self, tool: &str, command: &ShellCommand) -> bool {
        let PermissionSettings { cwd, git_root, .. } = self.settings;
        let is_git = command.words.first().and_then(|program| program.literal()) == Some("git");
        // Outside a repository, `git diff` compares any two paths.
        if is_git && git_root.is_none() {
            return false;
        }
        // Git may search a subfolder, because the inspection checks that it belongs to the workspace's repository.
        let may_use_subfolder = !is_git || GitCommand::parse(&command.words).is_some_and(|git| git.is_search());
        let may_run_in = |dir: &PathBuf| dir == cwd || (may_use_subfolder && dir.starts_with(cwd));
        command.only_reads
            && command.dirs.iter().all(may_run_in)
            && command.operands.iter().all(|place| self.need_to_read(tool, place).is_none())
    }
}

/// Allows a call that needs nothing, and otherwise asks. Rules are offered only if they would meet every need.
fn verdict_for(needs: &[MissingPermission]) -> Verdict {
    // The need that no rule can meet is the one that explains the prompt.
    let Some(main_need) = needs.iter().find(|need| need.rule.is_none()).or(needs.first()) else {
        return Verdict::Allow;
    };
    let mut texts: Vec<_> = needs.iter().map(|need| need.rule.as_deref()).collect();
    texts.sort_unstable();
    texts.dedup();
    let rules: Option<_> = texts.into_iter().map(|text| Rule::parse(text?).ok()).collect();
    Verdict::Ask { reason: main_need.reason.clone(), rules: rules.unwrap_or_default() }
}

/// Whether plan mode permits the call.
fn only_reads(call: Call<'_>) -> bool {
    match call.access {
        Access::All(parts) => parts.iter().all(|access| only_reads(Call { access, ..call })),
        Access::Run(line) => line.only_reads() && line.confinement != Confinement::Outside,
        Access::Write(_) | Access::Custom { .. } => false,
        // An MCP server's claim that its tool only reads is not trusted.
        Access::Mcp(_) => !call.tool.starts_with(crate::tool::builtin::MCP_PREFIX),
        Access::None => call.tool != "job_kill",
        Access::Read(_) | Access::Fetch(_) | Access::Browse | Access::Recall => true,
    }
}
