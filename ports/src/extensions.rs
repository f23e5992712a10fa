//! The port to skills, custom commands and the state of the project's initialisation.

use std::path::Path;

use async_trait::async_trait;
use crush_domain::context::init::Project;
use crush_domain::extension::claude_command::ClaudeCommand;
use crush_domain::extension::invocable::Invocable;
use crush_domain::failure::Failure;

/// Reads the files that are needed only when a user asks for them. The list of skills is part of the settings.
#[async_trait]
pub trait Extensions: Send + Sync {
    /// The custom commands that are on disk now.
    fn commands(&self) -> Vec<Invocable>;

    /// The prompt of a command that follows Crush's conventions, without its front matter.
    fn command_template(&self, file: &Path) -> Result<String, Failure>;

    /// Reads a command or a skill that follows Claude Code's conventions, and checks whether that text is trusted.
    fn claude_command(&self, invocable: &Invocable) -> Result<ClaudeCommand, Failure>;

    /// The whole text of a skill's `SKILL.md`.
    fn skill_text(&self, file: &Path) -> Result<String, Failure>;

    /// Looks at the project, so that the domain can decide whether to offer to initialise it.
    async fn survey(&self) -> Project;

    /// Records that initialisation is not to be offered again.
    fn mark_asked(&self) -> Result<(), Failure>;
}
