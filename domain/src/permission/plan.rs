//! Plan mode: the agent only reads, and its answer is a plan for the user to settle.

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
