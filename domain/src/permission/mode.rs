//! The permission modes, which the user picks with flags or cycles through in the interface.

use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::rules::Rules;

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

impl Mode {
    /// Whether the user has allowed, in advance, some way of changing files.
    pub fn allows_changes(self, rules: &Rules) -> bool {
        !self.plan && (self.yolo || self.accept_edits || rules.allow.iter().any(Rule::is_for_changes))
    }

    /// Ask, accept edits and plan, in a ring. Yolo is left for the first.
    #[must_use]
    pub fn next(self) -> Self {
        let is_last = self.yolo || self.plan;
        Self { yolo: false, accept_edits: !is_last && !self.accept_edits, plan: !is_last && self.accept_edits }
    }

    /// The mode in which an accepted plan is carried out.
    #[must_use]
    pub fn after_planning(self, accept_edits: bool) -> Self {
        Self { plan: false, accept_edits: self.accept_edits || accept_edits, ..self }
    }
}
