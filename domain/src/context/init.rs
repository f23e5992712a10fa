//! Project initialisation: having the agent write a project's first context file.

/// The name of a file in the data directory, which exists once the user has answered the offer to initialise.
pub const FLAG_NAME: &str = "init";

/// The facts that decide whether the user is offered to initialise a project.
#[derive(Debug, Clone, Copy)]
pub struct Project {
    /// Whether the user has answered the offer before.
    pub was_asked: bool,
    /// Whether the project has a context file of its own, or the one that initialising would write.
    pub has_instructions: bool,
    /// Whether the project holds any file that is not ignored.
    pub has_content: bool,
}

impl Project {
    /// Whether the user should be offered to initialise the project.
    pub fn should_offer(self) -> bool {
        self.has_content && !self.was_asked && !self.has_instructions
    }
}

/// The prompt that asks the agent to write the context file `file`.
pub fn prompt(file: &str) -> String {
    format!(
        "Study this project and write {file}, the notes that a coding agent reads before every task here.

Look at the README, the build and CI files, any rules kept for other agents, and enough code to see how it fits \
together. Then record:
- the exact commands to build, lint, test and run a single test;
- the main parts, and which may depend on which;
- conventions and traps that one file alone would not reveal.

Write only what you saw evidence for. Leave out general advice and lists of files, and aim for under 60 lines, since \
every request pays for them. If {file} exists, keep what is still true and correct the rest. Change no other file. If \
there is nothing to describe yet, say so and stop."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offer_is_for_a_project_with_code_and_no_instructions_once() {
        let fresh = Project { was_asked: false, has_instructions: false, has_content: true };
        assert!(fresh.should_offer());
        assert!(!Project { was_asked: true, ..fresh }.should_offer());
        assert!(!Project { has_instructions: true, ..fresh }.should_offer());
        assert!(!Project { has_content: false, ..fresh }.should_offer());
    }
}
