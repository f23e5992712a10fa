//! The permission modes, which the user picks with flags or cycles through in the interface.

use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::rules::Rules;

/// How much the user lets through without being asked, regardless of the allow rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mode {
    /// Allows every call that no rule or hook restricts.
    pub yolo: bool,
    /// Allows file tools to change files in the workspace.
    pub accept_edits: bool,
    /// Refuses everything but reading, and outranks the other two.
    #[serde(default)]
    pub plan: bool,
}

impl Mode {
    /// Whether the user has allowed, in advance, some way of changing files.
    pub fn allows_changes(self, rules: &Rules) -> bool {
        !self.plan && (self.yolo || self.accept_edits || rules.allow.iter().any(Rule::is_for_changes))
    }

    /// Returns the next mode in the cycle of ask, accept edits and plan. Yolo is not in the cycle, and leads to ask.
    #[must_use]
    pub fn next(self) -> Self {
        if self.yolo || self.plan {
            Self::default()
        } else if self.accept_edits {
            Self { plan: true, ..Self::default() }
        } else {
            Self { accept_edits: true, ..Self::default() }
        }
    }

    /// Returns the mode in which an accepted plan is executed.
    #[must_use]
    pub fn after_planning(self, accept_edits: bool) -> Self {
        Self { plan: false, accept_edits: self.accept_edits || accept_edits, ..self }
    }
}
