//! Parses the patch format that GPT models write for `apply_patch`. A patch adds, deletes or updates files, and an
//! update consists of hunks that are found by their text and not by line numbers.

mod matching;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

pub use self::matching::{Mismatch, apply};
use crate::text;

const MAX_FILES: usize = 500;
/// Hunks are limited because each may cost a pass over its file.
const MAX_HUNKS: usize = 2000;

/// The part of a patch that concerns one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    pub operation: Operation,
}

impl FilePatch {
    /// Returns the arguments of the `edit` calls that this amounts to, which is what hooks are shown. Several hunks are
    /// joined, and a move is two calls.
    pub fn as_edits(&self) -> Vec<Map<String, Value>> {
        match &self.operation {
            Operation::Add(content) => vec![edit_arguments(&self.path, "", content)],
            Operation::Delete => vec![deletion_arguments(&self.path)],
            Operation::Update { destination, hunks } => {
                let old = hunks.iter().flat_map(|hunk| hunk.without('+')).collect::<Vec<_>>().join("\n");
                let new = hunks.iter().flat_map(|hunk| hunk.without('-')).collect::<Vec<_>>().join("\n");
                match destination {
                    Some(destination) => vec![deletion_arguments(&self.path), edit_arguments(destination, &old, &new)],
                    None => vec![edit_arguments(&self.path, &old, &new)],
                }
            }
        }
    }
}

/// What a patch does to a file. An update with a `destination` also moves it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operation {
    Add(String),
    Delete,
    Update { destination: Option<String>, hunks: Vec<Hunk> },
}

impl Operation {
    /// Returns every piece of the file's text that the operation quotes or adds.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = Vec::new();
        match self {
            Self::Add(content) => texts.push(content),
            Self::Delete => {}
            Self::Update { hunks, .. } => {
                for hunk in hunks {
                    texts.extend(&mut hunk.anchors);
                    texts.extend(hunk.lines.iter_mut().map(|(_, line)| line));
                }
            }
        }
        texts
    }

    /// Adds the next line of the patch to this operation.
    fn add_line(&mut self, line: &str) -> Result<(), OutOfPlace> {
        match self {
            Self::Delete => Err(OutOfPlace),
            Self::Add(content) => {
                let added = line.strip_prefix('+').ok_or(OutOfPlace)?;
                content.extend([added, "\n"]);
                Ok(())
            }
            Self::Update { destination, hunks } => {
                if let Some(path) = line.strip_prefix("*** Move to:") {
                    if destination.is_some() {
                        return Err(OutOfPlace);
                    }
                    *destination = Some(path.trim().to_owned());
                    return Ok(());
                }
                // Several `@@` lines in a row are anchors of the same hunk.
                let starts_hunk = hunks.last().is_none_or(|last| line.starts_with("@@") && !last.lines.is_empty());
                if starts_hunk {
                    hunks.push(Hunk::default());
                }
                hunks.last_mut().ok_or(OutOfPlace)?.add_line(line)
            }
        }
    }
}

/// One run of changed lines, with its context.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    /// The texts after `@@`. Each is found in turn, and the hunk is looked for from there.
    anchors: Vec<String>,
    /// The hunk's lines, each with its mark: a space, `-` or `+`.
    lines: Vec<(char, String)>,
    /// Whether the hunk is marked as being at the end of the file.
    is_at_end: bool,
}

impl Hunk {
    /// Returns the lines that do not have this mark. Leaving out `+` gives the old text, and leaving out `-` the new.
    fn without(&self, mark: char) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |(own_mark, _)| *own_mark != mark).map(|(_, line)| line.as_str())
    }

    fn add_line(&mut self, line: &str) -> Result<(), OutOfPlace> {
        if let Some(heading) = line.strip_prefix("@@") {
            self.add_anchor(heading);
        } else if line.trim_end() == "*** End of File" {
            self.is_at_end = true;
        } else {
            match line.chars().next() {
                None => self.lines.push((' ', String::new())),
                Some(mark @ (' ' | '-' | '+')) => self.lines.push((mark, line[1..].to_owned())),
                _ if line.starts_with("\\ No newline") => {}
                _ => return Err(OutOfPlace),
            }
        }
        Ok(())
    }

    fn add_anchor(&mut self, heading: &str) {
        // The line numbers of a unified diff are dropped, because they cannot be relied on.
        let anchor = match heading.split_once("@@") {
            Some((numbers, rest)) if numbers.starts_with(" -") => rest.trim(),
            _ => heading.trim(),
        };
        if !anchor.is_empty() {
            self.anchors.push(anchor.to_owned());
        }
    }
}

/// The error for a line that cannot stand where it does in a patch.
struct OutOfPlace;

/// Whether a model was trained on this format.
pub fn suits_model(model: &str) -> bool {
    let name = model.rsplit(['/', ':']).find(|part| part.contains("gpt") || part.contains("codex"));
    name.is_some_and(|name| !["gpt-3", "gpt-4o", "gpt-4-"].iter().any(|old| name.contains(old)))
}

/// Parses the patch in the arguments of an `apply_patch` call.
pub fn of_call(input: &Map<String, Value>) -> Result<Vec<FilePatch>, String> {
    parse(input.get("input").and_then(Value::as_str).ok_or("Give the patch as input.")?)
}

/// Parses a patch. The error is for the model.
fn parse(patch: &str) -> Result<Vec<FilePatch>, String> {
    let mut lines = (1..).zip(patch.lines()).skip_while(|(_, line)| !line.trim_end().ends_with("*** Begin Patch"));
    lines.next().ok_or("The patch must start with the line *** Begin Patch.")?;
    let mut files: Vec<FilePatch> = Vec::new();
    let mut hunk_count = 0;
    for (number, line) in lines {
        if line.trim_end() == "*** End Patch" {
            return finish(files);
        }
        if line.starts_with("@@") {
            hunk_count += 1;
        }
        if files.len() > MAX_FILES || hunk_count > MAX_HUNKS {
            return Err(format!("A patch holds at most {MAX_FILES} files and {MAX_HUNKS} hunks. Split it."));
        }
        if let Some(file) = parse_file_heading(line) {
            files.push(file);
            continue;
        }
        let added = match files.last_mut() {
            Some(file) => file.operation.add_line(line),
            None => Err(OutOfPlace),
        };
        if added.is_err() && !line.trim().is_empty() {
            return Err(format!(
                "Line {number} of the patch is out of place: {:?}. After *** Add File: each line starts with +; \
                 after *** Update File: with @@, a space, - or +.",
                text::head(line, 100)
            ));
        }
    }
    Err("The patch lacks *** End Patch, so it may be cut off. Send it again, in parts if it is long.".into())
}

/// Reads a line such as `*** Update File: src/main.rs`.
fn parse_file_heading(line: &str) -> Option<FilePatch> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let operation = match verb {
        "Add" => Operation::Add(String::new()),
        "Delete" => Operation::Delete,
        "Update" => Operation::Update { destination: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(FilePatch { path: path.trim().to_owned(), operation })
}

/// Drops empty hunks, and checks that the patch changes something.
fn finish(mut files: Vec<FilePatch>) -> Result<Vec<FilePatch>, String> {
    for FilePatch { path, operation } in &mut files {
        if let Operation::Update { destination, hunks } = operation {
            // A gap before the next heading reads as an empty line of context.
            for Hunk { lines, .. } in hunks.iter_mut() {
                while lines.last().is_some_and(|(mark, line)| *mark == ' ' && line.is_empty()) {
                    lines.pop();
                }
            }
            hunks.retain(|hunk| !hunk.lines.is_empty());
            if hunks.is_empty() && destination.is_none() {
                return Err(format!("The patch has no change for {path}."));
            }
        }
    }
    if files.is_empty() { Err("The patch names no file.".into()) } else { Ok(files) }
}

fn edit_arguments(path: &str, old: &str, new: &str) -> Map<String, Value> {
    let mut arguments = Map::new();
    arguments.insert("file_path".to_owned(), json!(path));
    arguments.insert("old_string".to_owned(), json!(old));
    arguments.insert("new_string".to_owned(), json!(new));
    arguments
}

fn deletion_arguments(path: &str) -> Map<String, Value> {
    let mut arguments = edit_arguments(path, "", "");
    arguments.insert("deleted".to_owned(), json!(true));
    arguments
}
