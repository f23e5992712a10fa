//! The texts of plan mode, in which the agent only reads and answers with a plan for the user to accept, edit or
//! reject.

/// What the model is told when plan mode is turned on.
pub(crate) const BEGUN: &str = "# Plan mode\nYou can only read: changes, and commands that do more than read, \
    are refused. Study the code, then end with a plan as your last message: what to change in which files, in what \
    order, and how to check it. The user will accept, edit or reject it.";

/// What the model is told when plan mode is turned off.
pub(crate) const ENDED: &str = "Plan mode has ended. You may change files and run commands again.";

/// The reason that the model is given when plan mode refuses a call.
pub(crate) const REFUSAL: &str = "plan mode allows only reading. Put this step in your plan";

/// Returns the prompt that tells the agent to execute the plan. `edited` is the plan as the user rewrote it.
pub fn go_ahead(edited: Option<&str>) -> String {
    match edited {
        None => "Carry out the plan.".into(),
        Some(plan) => format!("Carry out this version of the plan:\n\n{}", plan.trim()),
    }
}
