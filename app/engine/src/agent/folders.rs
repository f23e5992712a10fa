//! Instructions that come with a subfolder.

use std::path::Path;

use crush_domain::context::system_prompt;
use crush_domain::permission::Access;

use super::Agent;

impl Agent {
    /// The instructions of folders that the agent has just entered for the first time.
    pub(super) fn new_instructions(&self, access: &Access, cwd: &Path) -> String {
        let paths = access.parts().iter().flat_map(|part| match part {
            Access::Read(place) | Access::Write(place) => vec![&place.real],
            Access::Run(line) => line.commands.iter().flat_map(|command| &command.dirs).collect(),
            _ => Vec::new(),
        });
        let folders = paths.flat_map(|path| path.ancestors()).filter(|path| path.starts_with(cwd) && *path != cwd);
        let mut fresh: Vec<_> =
            folders.filter(|folder| self.live.state().visited.insert(folder.to_path_buf())).collect();
        fresh.sort();
        let untrusted = self.shared.trust.untrusted();
        let warnings = self.shared.settings.warnings();
        let files: Vec<_> =
            fresh.iter().flat_map(|folder| self.shared.context_files.folder_context_files(folder)).collect();
        if self.shared.trust.untrusted() != untrusted || self.shared.settings.warnings() != warnings {
            self.shared.announce();
        }
        if files.is_empty() { String::new() } else { system_prompt::folder_instructions(&files) }
    }
}
