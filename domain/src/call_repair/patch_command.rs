//! Recognises `apply_patch <<EOF` in a shell command. GPT models have learned it as a program, and here it is a tool.

use std::path::Path;

use crate::tool::builtin;

/// The lines of a patch that name a file start with one of these.
const PATH_MARKERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
const DELIMITER: &str = "END_OF_PATCH";

/// A command that starts with the heredoc, perhaps after a `cd`.
struct PatchCommand<'a> {
    folder: String,
    delimiter: &'a str,
    /// Everything after the first line.
    rest: &'a str,
}

fn parse(command: &str) -> Option<PatchCommand<'_>> {
    let (mut first_line, rest) = command.trim_start().split_once('\n')?;
    let mut folder = String::new();
    if let Some(after_cd) = first_line.strip_prefix("cd ") {
        let (argument, remainder) = after_cd.split_once("&&")?;
        // Only the shell could tell where a variable, a glob or `-` leads.
        if argument.contains(['$', '`', '~', '*', '?', ';', '|']) || argument.trim().starts_with('-') {
            return None;
        }
        [folder] = shlex::split(argument)?.try_into().ok()?;
        first_line = remainder;
    }
    let redirect = first_line.trim().strip_prefix(builtin::PATCH)?.trim_start().strip_prefix("<<")?;
    Some(PatchCommand { folder, delimiter: redirect.trim().trim_matches(['\'', '"']), rest })
}

/// Whether a command starts by giving a patch to `apply_patch`, whatever follows.
pub(super) fn starts_with_patch(command: &str) -> bool {
    parse(command).is_some()
}

/// Returns the patch of a command that does nothing else. Its paths are made to start from the workspace, since the
/// command would have run in `working_dir`.
pub(super) fn patch_of(command: &str, working_dir: &str) -> Option<String> {
    let PatchCommand { folder, delimiter, rest } = parse(command)?;
    let mut lines: Vec<_> = rest.trim_end().lines().collect();
    if lines.pop()? != delimiter || lines.contains(&delimiter) {
        return None;
    }
    let folder = Path::new(working_dir).join(folder);
    let mut patch = String::new();
    for line in lines {
        match PATH_MARKERS.iter().find_map(|marker| Some((marker, line.strip_prefix(marker)?))) {
            Some((marker, path)) => patch += &format!("{marker} {}\n", folder.join(path.trim()).display()),
            None => patch += &format!("{line}\n"),
        }
    }
    Some(patch)
}

/// The shell command that gives `patch` to `apply_patch`.
pub(super) fn command_for(patch: &str) -> String {
    format!("{} <<'{DELIMITER}'\n{}\n{DELIMITER}", builtin::PATCH, patch.trim_end())
}
