//! Skills, custom commands and project initialisation.

use std::path::Path;

use async_trait::async_trait;
use crush_domain::context::init::Project;
use crush_domain::extension::command::Listed;
use crush_domain::failure::Failure;

/// What is read only when a user asks for it. The skills themselves are among the settings.
#[async_trait]
pub trait Extensions: Send + Sync {
    /// The custom commands as they are now, by id.
    fn commands(&self) -> Vec<Listed>;

    /// A command's prompt, without its front matter. `None` if there is no such command.
    fn command_template(&self, id: &str) -> Result<Option<String>, Failure>;

    /// The whole of a skill's `SKILL.md`.
    fn skill_text(&self, file: &Path) -> Result<String, Failure>;

    async fn survey(&self) -> Project;

    /// Records that initialisation is not to be offered again.
    fn mark_asked(&self) -> Result<(), Failure>;
}
