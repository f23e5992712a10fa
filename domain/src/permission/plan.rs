//! Plan mode: the agent only reads, and its answer is a plan for the user to settle.

use crate::permission::Mode;

pub const INSTRUCTIONS: &str = "\n\n# Plan mode\nYou can only read: changes, and commands that do more than read, \
    are refused. Study the code, then end with a plan as your last message: what to change in which files, in what \
    order, and how to check it. The user will accept, edit or reject it.";

pub(crate) const REFUSAL: &str = "plan mode allows only reading. Put this step in your plan";

/// The prompt that sets the agent to work. `edited` is the plan as the user rewrote it.
pub fn go_ahead(edited: Option<&str>) -> String {
    match edited {
        None => "Carry out the plan.".into(),
        Some(plan) => format!("Carry out this version of the plan:\n\n{}", plan.trim()),
    }
}

impl Mode {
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
