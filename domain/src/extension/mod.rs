//! What users add to the agent: hooks, skills, custom commands and sub-agents.

pub mod agent_definition;
pub mod command;
pub mod hook;
pub mod skill;
pub mod subagent;
