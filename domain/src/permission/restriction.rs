//! Tells whether a deny rule, an ask rule or a hook's condition applies to a call.

use serde_json::{Map, Value};

use super::access::{Access, Call, ResolvedPath, Role, ShellLine};
use super::command_pattern::Match;
use super::rule::{PathUse, Rule};
use super::settings::PermissionSettings;
use super::wrappers;

/// A call, with all that a rule may look at.
#[derive(Clone, Copy)]
pub(super) struct RuleTarget<'a> {
    pub call: Call<'a>,
    pub input: Option<&'a Map<String, Value>>,
    pub settings: PermissionSettings<'a>,
}

/// What a rule is used for, which decides how much it covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Deny,
    Ask,
    /// The rule is a hook's condition. A path pattern then does not apply to the paths in commands.
    Select,
}

impl RuleTarget<'_> {
    /// Tells whether `rule` applies to any part of the call.
    pub(super) fn match_rule(&self, rule: &Rule, purpose: Purpose) -> Match {
        if self.is_named_by(rule) {
            return Match::Yes;
        }
        let parts = self.call.access.parts().iter();
        parts.map(|part| self.match_part(part, rule, purpose)).max().unwrap_or(Match::No)
    }

    /// Whether `rule` covers the call by its tool or its arguments, whatever its effects are.
    fn is_named_by(&self, rule: &Rule) -> bool {
        let Call { tool, action, .. } = self.call;
        rule.restricts_tool(tool, action) || self.input.is_some_and(|input| rule.restricts_input(tool, input))
    }

    fn match_part(&self, part: &Access, rule: &Rule, purpose: Purpose) -> Match {
        let is_met = match part {
            Access::None | Access::Browse | Access::Recall => false,
            Access::All(parts) => parts.iter().any(|part| self.match_part(part, rule, purpose) != Match::No),
            Access::Custom { action, .. } => rule.restricts_tool(self.call.tool, action),
            Access::Mcp(name) => rule.restricts_tool(name, self.call.action),
            Access::Fetch(host) => rule.host_pattern(self.call.tool).is_some_and(|pattern| pattern.denies(host)),
            Access::Read(place) => self.covers(rule, PathUse::Read, place),
            Access::Write(place) => self.covers_writing(rule, place, purpose),
            Access::Run(line) if purpose == Purpose::Select => return match_commands(line, rule),
            Access::Run(line) => return match_commands(line, rule).max(self.match_paths(line, rule, purpose)),
        };
        if is_met { Match::Yes } else { Match::No }
    }

    /// Tells whether `rule` covers a path that `line` touches.
    fn match_paths(&self, line: &ShellLine, rule: &Rule, purpose: Purpose) -> Match {
        if !rule.has_path_pattern(self.call.tool) {
            return Match::No;
        }
        if line.reads.iter().any(|place| self.covers(rule, PathUse::Read, place))
            || line.writes.iter().any(|place| self.covers_writing(rule, place, purpose))
        {
            return Match::Yes;
        }
        let mut found = if line.has_unknown_paths { Match::Maybe } else { Match::No };
        for mention in &line.mentions {
            let is_covered = match mention.role {
                Role::Writes | Role::MayWrite => self.covers_writing(rule, &mention.place, purpose),
                _ => self.covers(rule, PathUse::Read, &mention.place),
            };
            if is_covered {
                if !matches!(mention.role, Role::MayRead | Role::MayWrite) {
                    return Match::Yes;
                }
                found = Match::Maybe;
            }
        }
        found
    }

    fn covers_writing(&self, rule: &Rule, place: &ResolvedPath, purpose: Purpose) -> bool {
        self.covers(rule, PathUse::Write, place)
            || (purpose == Purpose::Deny && rule.denies_writing_too() && self.covers(rule, PathUse::Read, place))
    }

    fn covers(&self, rule: &Rule, usage: PathUse, place: &ResolvedPath) -> bool {
        let Some(pattern) = rule.path_pattern(self.call.tool, usage) else { return false };
        let anchors = self.settings.rules.anchors(self.settings.cwd);
        pattern.denies(&place.real, anchors) || (place.named != place.real && pattern.denies(&place.named, anchors))
    }

    /// Whether the rule accounts for all that the call does, as an allow rule would have to.
    fn is_wholly_within(&self, rule: &Rule) -> bool {
        if self.is_named_by(rule) {
            return true;
        }
        let anchors = self.settings.rules.anchors(self.settings.cwd);
        let allows = |usage, place: &ResolvedPath| {
            rule.path_pattern(self.call.tool, usage).is_some_and(|pattern| pattern.allows(&place.real, anchors))
        };
        self.call.access.parts().iter().all(|part| match part {
            Access::Read(place) => allows(PathUse::Read, place),
            Access::Write(place) => allows(PathUse::Write, place),
            Access::Run(line) => line_is_within(line, rule),
            other => self.match_part(other, rule, Purpose::Select) == Match::Yes,
        })
    }
}

/// Tells whether `rule` covers a command of `line`. A line that was not fully parsed may hide one.
fn match_commands(line: &ShellLine, rule: &Rule) -> Match {
    let Some(pattern) = rule.command_pattern() else { return Match::No };
    let unseen = if line.opaque { Match::Maybe } else { Match::No };
    line.commands.iter().map(|command| pattern.denies(command)).fold(unseen, Match::max)
}

/// Whether `rule` covers every command of `line` that could have an effect.
fn line_is_within(line: &ShellLine, rule: &Rule) -> bool {
    let Some(pattern) = rule.command_pattern() else { return false };
    if line.opaque || line.scripted || !line.writes.is_empty() {
        return false;
    }
    line.commands.iter().all(|command| {
        let names_no_file = command.only_reads && command.operands.is_empty();
        pattern.allows(command) || names_no_file || wrappers::is_transparent(&command.words)
    })
}

impl Rule {
    /// Tells how this rule, as a hook's condition, fits a call. `Maybe` means that it fits only a part of the call, or
    /// that the fit is unknown. The hook then runs, but cannot approve the call.
    pub fn selects(&self, call: Call<'_>, input: &Map<String, Value>, settings: PermissionSettings<'_>) -> Match {
        let target = RuleTarget { call, input: Some(input), settings };
        match target.match_rule(self, Purpose::Select) {
            Match::Yes if !target.is_wholly_within(self) => Match::Maybe,
            fit => fit,
        }
    }
}
