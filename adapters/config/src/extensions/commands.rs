//! Finds and reads custom commands. Each is a Markdown file whose text becomes a prompt.

use std::path::Path;

use crush_domain::extension::claude_command::Keys;
use crush_domain::extension::command;
use crush_domain::extension::invocable::{Invocable, Invocables};
use crush_domain::extension::origin::Origin;
use crush_domain::failure::Failure;
use crush_domain::text;

use super::folders::{Folder, Folders};
use super::markdown::read_whole;
use super::search::{FileSearch, Found, Sought};
use crate::front_matter;

const MAX_DESCRIPTION_CHARS: usize = 200;

/// Finds the plugins' commands, the user's and the project's, and reads their front matter.
pub(crate) fn find(search: &mut FileSearch, folders: Folders, data_dir: &Path) -> Vec<Invocable> {
    if let Some(folder) = folders.commands_not_imported() {
        search.note_unused(&folder, "add `option import claude-code` to your crushrc to use it");
    }
    let mut found = find_in(search, &folders.user_commands());
    found.extend(find_in_project(search, folders, data_dir));

    let mut commands = Vec::new();
    for mut command in found {
        match describe(search, &command) {
            Ok(Some(description)) => command.description = text::one_line(&description, MAX_DESCRIPTION_CHARS),
            Ok(None) => continue,
            // The command stays listed, so that the user learns the reason when they invoke it.
            Err(reason) => search.note_unused(&command.path, &reason),
        }
        commands.push(command);
    }
    for (loser, winner) in Invocables::new(commands.clone()).overridden() {
        search.note_unused(&loser.path, &format!("{} has the same name", winner.path.display()));
    }
    commands.sort_by_cached_key(Invocable::id);
    commands
}

/// Finds the project's commands without reading them, so they have no descriptions.
pub(crate) fn find_in_project(search: &mut FileSearch, folders: Folders, data_dir: &Path) -> Vec<Invocable> {
    find_in(search, &folders.project_commands(data_dir))
}

fn find_in(search: &mut FileSearch, folders: &[Folder]) -> Vec<Invocable> {
    let mut commands = Vec::new();
    for folder in folders {
        for Found { path, file, .. } in search.files(folder, Sought::Markdown) {
            let top = if path == folder.path { path.parent().unwrap_or(&path) } else { &folder.path };
            let name = command::name(path.strip_prefix(top).unwrap_or(&path));
            commands.push(Invocable {
                name: folder.origin.full_name(&name),
                aliases: if folder.origin.plugin.is_some() { vec![name] } else { Vec::new() },
                description: String::new(),
                origin: folder.origin.clone(),
                is_skill: false,
                path,
                file,
            });
        }
    }
    commands
}

/// The description in a command's front matter, or `None` if the user may not invoke the command.
fn describe(search: &mut FileSearch, command: &Invocable) -> Result<Option<String>, String> {
    let start = front_matter::read_start(&command.file)?;
    let mut document = front_matter::parse(&start)?;
    let keys = read_keys(&mut document, &command.origin)?;
    search.note_unused_keys(&command.path, document.front);
    if !keys.is_user_invocable {
        search.note_unused(&command.path, "it is not user-invocable, and the model is told only of skills");
        return Ok(None);
    }
    Ok(Some(keys.description_with_hint()))
}

fn read_keys(document: &mut front_matter::Document, origin: &Origin) -> Result<Keys, String> {
    let front = &mut document.front;
    if origin.follows_claude_code() {
        front.ignore("name", "a command is named after its file");
        let mut keys = Keys::read(front, origin)?;
        keys.describe_by(document.body);
        return Ok(keys);
    }
    Ok(Keys {
        description: front.take_text("description")?.unwrap_or_default(),
        argument_hint: front.take_text("argument-hint")?.unwrap_or_default(),
        is_user_invocable: true,
        ..Keys::default()
    })
}

/// A command's prompt, with its placeholders for arguments still in it.
pub(crate) fn template(file: &Path) -> Result<String, Failure> {
    let text = read_whole(file)?;
    Ok(check_prompt(front_matter::body(&text), file)?.to_owned())
}

/// Returns the body of the command at `file` without the whitespace around it, if it can be a prompt.
pub(super) fn check_prompt<'a>(body: &'a str, file: &Path) -> Result<&'a str, Failure> {
    if body.trim().is_empty() {
        return Err(Failure::new(format!("{} holds no prompt", file.display())).hint("write one in it"));
    }
    if body.contains('\0') {
        return Err(Failure::new(format!("{} is not text", file.display())).hint("save it as UTF-8"));
    }
    Ok(body.trim())
}
