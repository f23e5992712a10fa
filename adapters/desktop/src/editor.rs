//! Lets the user edit a text in their own editor, by way of a temporary file.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use crush_domain::failure::Failure;
use crush_ports::desktop::TextEditor;

use crate::program::ProgramRunner;

pub(crate) struct ExternalEditor {
    runner: ProgramRunner,
    /// The command that starts the editor. A shell runs it, because it may hold flags, as in `code --wait`.
    command: String,
}

impl ExternalEditor {
    /// Returns `None` if neither `EDITOR` nor `VISUAL` names an editor.
    pub(crate) fn from_env(runner: ProgramRunner) -> Option<Self> {
        let mut commands = ["EDITOR", "VISUAL"].iter().filter_map(|name| runner.env().get(name));
        let command = commands.find(|command| !command.trim().is_empty())?.to_owned();
        Some(Self { runner, command })
    }

    /// The file's path is passed as an argument of the shell, so that it is never parsed as shell text.
    #[cfg(unix)]
    fn command_for(&self, file: &Path) -> Command {
        let mut command = self.runner.command(if cfg!(target_os = "android") { "sh" } else { "/bin/sh" });
        command.args(["-c", &format!("{} \"$0\"", self.command)]).arg(file);
        command
    }

    /// The file's path is passed in a variable, so that it needs no escaping.
    #[cfg(windows)]
    fn command_for(&self, file: &Path) -> Command {
        use std::os::windows::process::CommandExt;
        let mut command = self.runner.command("cmd");
        command.env("CRUSH_DRAFT", file).raw_arg(format!(r#"/D /S /C "{} "%CRUSH_DRAFT%"""#, self.command));
        command
    }

    fn run(&self, text: &str) -> io::Result<String> {
        let mut file = tempfile::Builder::new().prefix("crush-draft-").suffix(".md").tempfile()?;
        file.write_all(text.as_bytes())?;
        let status = self.command_for(file.path()).status()?;
        if !status.success() {
            return Err(io::Error::other(status.to_string()));
        }
        // The file is opened again by its name, because many editors replace it instead of writing to it.
        let edited = String::from_utf8_lossy(&std::fs::read(file.path())?).replace("\r\n", "\n");
        // An editor may add a byte order mark and a final newline.
        Ok(edited.trim_start_matches('\u{feff}').trim_end_matches('\n').to_owned())
    }
}

impl TextEditor for ExternalEditor {
    fn edit(&self, text: &str) -> Result<String, Failure> {
        self.run(text).map_err(|error| {
            Failure::new(format!("the editor failed ({error}); the draft is unchanged")).hint("check $EDITOR")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editor_with_flags_may_replace_the_file_or_fail() {
        let dir = tempfile::tempdir().unwrap();
        let script =
            [("ed", "printf '%s %s\\r\\n' \"$(cat \"$2\")\" \"$1\" > new && mv new \"$2\" && test \"$1\" = -w")];
        let editor =
            |command| ExternalEditor::from_env(ProgramRunner::with_fakes(dir.path(), &script, &[("EDITOR", command)]));
        assert_eq!(editor("ed -w").unwrap().edit("draft"), Ok("draft -w".into()));
        assert!(editor("ed -x").unwrap().edit("draft").is_err());
        assert!(editor(" ").is_none());
    }
}
