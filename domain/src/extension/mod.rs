//! What users add to the agent: hooks, skills, custom commands and sub-agents.

pub mod agent_definition;
pub mod claude_command;
pub mod command;
pub mod front_matter;
pub mod hook;
pub mod invocable;
pub mod mention;
pub mod model_choice;
pub mod origin;
pub mod path_globs;
pub mod skill;
pub mod subagent;
