//! The user's own editor.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use crush_domain::failure::Failure;
use crush_ports::desktop::TextEditor;

use crate::program::Programs;

pub(crate) struct ExternalEditor {
    programs: Programs,
    /// Shell text, since it may hold flags, as in `code --wait`.
    command: String,
}

impl ExternalEditor {
    pub(crate) fn named(programs: &Programs) -> Option<Self> {
        let command =
            ["EDITOR", "VISUAL"].iter().filter_map(|name| programs.0.get(name)).find(|text| !text.trim().is_empty())?;
        Some(Self { programs: programs.clone(), command: command.to_owned() })
    }

    #[cfg(unix)]
    fn command_for(&self, file: &Path) -> Command {
        let mut command = self.programs.command(if cfg!(target_os = "android") { "sh" } else { "/bin/sh" });
        command.args(["-c", &format!("{} \"$0\"", self.command)]).arg(file);
        command
    }

    #[cfg(windows)]
    fn command_for(&self, file: &Path) -> Command {
        use std::os::windows::process::CommandExt;
        let mut command = self.programs.command("cmd");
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
        // By name, since many editors replace the file.
        let edited = String::from_utf8_lossy(&std::fs::read(file.path())?).replace("\r\n", "\n");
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
    use crate::program::stand_ins;

    #[test]
    fn an_editor_with_flags_may_replace_the_file_or_fail() {
        let dir = tempfile::tempdir().unwrap();
        let script =
            [("ed", "printf '%s %s\\r\\n' \"$(cat \"$2\")\" \"$1\" > new && mv new \"$2\" && test \"$1\" = -w")];
        let edit = |command| {
            ExternalEditor::named(&stand_ins(dir.path(), &script, &[("EDITOR", command)]))
                .map(|editor| editor.edit("draft"))
        };
        assert_eq!(edit("ed -w"), Some(Ok("draft -w".into())));
        assert!(edit("ed -x").unwrap().is_err() && edit(" ").is_none());
    }
}
