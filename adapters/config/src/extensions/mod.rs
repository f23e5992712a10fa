//! Finds and reads the Markdown files that extend the agent: skills, sub-agent definitions and custom commands. It
//! also tells whether a project has been initialised.

pub(crate) mod agent_definitions;
pub(crate) mod claude_commands;
pub(crate) mod commands;
mod folders;
pub(crate) mod init;
mod markdown;
mod search;
pub(crate) mod skills;
#[cfg(test)]
mod tests;

pub(crate) use self::folders::Folders;
pub(crate) use self::markdown::read_whole;
pub(crate) use self::search::FileSearch;
