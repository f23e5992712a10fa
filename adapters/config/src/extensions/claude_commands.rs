//! Reads the whole of a command or a skill that follows Claude Code's conventions, and checks the trust in it.

use crush_domain::extension::claude_command::{ClaudeCommand, Keys, Template};
use crush_domain::extension::invocable::Invocable;
use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use serde_json::json;

use super::commands::check_prompt;
use super::markdown::read_whole;
use crate::dirs::Dirs;
use crate::front_matter;
use crate::sources::SourceFile;
use crate::trust::TrustFilter;

/// Whether the file's shell lines and `allowed-tools` wait for trust. A plugin has been approved as a whole.
pub(crate) fn needs_trust(invocable: &Invocable) -> bool {
    let origin = &invocable.origin;
    origin.follows_claude_code() && origin.source == Source::Project && origin.plugin.is_none()
}

/// The trust is for the very text that is returned, and for the project's scripts that its shell lines name.
pub(crate) fn read(invocable: &Invocable, dirs: &Dirs, trust: &mut TrustFilter) -> Result<ClaudeCommand, Failure> {
    let Invocable { path, origin, .. } = invocable;
    let unusable = |reason| Failure::new(format!("{} cannot be used: {reason}", path.display()));
    let text = read_whole(&invocable.file)?;
    let mut document = front_matter::parse(&text).map_err(unusable)?;
    let keys = Keys::read(&mut document.front, origin).map_err(unusable)?;
    let template = Template::parse(check_prompt(document.body, path)?);
    let mut command = ClaudeCommand { keys, template, is_trusted: !needs_trust(invocable) };

    let risks = command.risks();
    if !command.is_trusted && !risks.is_empty() {
        let mut file = SourceFile::new(path, &text, Some(&dirs.cwd));
        // The scripts of shell lines are found as those of hooks are.
        for line in command.template.shell_lines() {
            file.set(&["hooks"], json!([{"command": origin.substitute(line)}]));
        }
        command.is_trusted = trust.admit_foreign(&file, &risks, &dirs.cwd, dirs);
    }
    Ok(command)
}
