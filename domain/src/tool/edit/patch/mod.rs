//! The patch format of GPT models' `apply_patch`.

mod matching;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

pub use self::matching::{Mismatch, apply};
use crate::text;

const MAX_FILES: usize = 500;
/// Each may be a pass over its file.
const MAX_HUNKS: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    pub operation: Operation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operation {
    Add(String),
    Delete,
    Update { destination: Option<String>, hunks: Vec<Hunk> },
}

impl Operation {
    /// Every piece of the file's text that this names or adds.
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
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    /// Lines to pass, in order, before looking for it.
    anchors: Vec<String>,
    /// Each with its mark: a space, `-` or `+`.
    lines: Vec<(char, String)>,
    is_at_end: bool,
}

impl Hunk {
    fn without(&self, mark: char) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |line| line.0 != mark).map(|line| &*line.1)
    }
}

/// Whether a model was trained on this format.
pub fn suits(model: &str) -> bool {
    let name = model.rsplit(['/', ':']).find(|part| part.contains("gpt") || part.contains("codex"));
    name.is_some_and(|name| !["gpt-3", "gpt-4o", "gpt-4-"].iter().any(|old| name.contains(old)))
}

/// The patch among a call's arguments.
pub fn of_call(input: &Map<String, Value>) -> Result<Vec<FilePatch>, String> {
    let text = ["input", "patch"].iter().find_map(|key| input.get(*key)?.as_str());
    parse(text.ok_or("Give the patch as input.")?)
}

/// The error is for the model.
fn parse(patch: &str) -> Result<Vec<FilePatch>, String> {
    let mut lines = (1..).zip(patch.lines()).skip_while(|(_, line)| !line.trim_end().ends_with("*** Begin Patch"));
    lines.next().ok_or("The patch must start with the line *** Begin Patch.")?;
    let (mut files, mut hunk_count) = (Vec::<FilePatch>::new(), 0);
    for (number, line) in lines {
        if line.trim_end() == "*** End Patch" {
            return finished(files);
        }
        let opened = [("Add", Operation::Add(String::new())), ("Delete", Operation::Delete)]
            .into_iter()
            .chain([("Update", Operation::Update { destination: None, hunks: Vec::new() })])
            .find_map(|(verb, operation)| {
                let path = line.strip_prefix("*** ")?.strip_prefix(verb)?.strip_prefix(" File:")?.trim().to_owned();
                Some(FilePatch { path, operation })
            });
        hunk_count += usize::from(line.starts_with("@@"));
        if files.len() > MAX_FILES || hunk_count > MAX_HUNKS {
            return Err(format!("A patch holds at most {MAX_FILES} files and {MAX_HUNKS} hunks. Split it."));
        }
        if let Some(file) = opened {
            files.push(file);
        } else if !files.last_mut().is_some_and(|file| file.operation.take(line)) && !line.trim().is_empty() {
            return Err(format!(
                "Line {number} of the patch is out of place: {:?}. After *** Add File: each line starts with +; \
                 after *** Update File: with @@, a space, - or +.",
                text::head(line, 100)
            ));
        }
    }
    Err("The patch lacks *** End Patch, so it may be cut off. Send it again, in parts if it is long.".into())
}

fn finished(mut files: Vec<FilePatch>) -> Result<Vec<FilePatch>, String> {
    for FilePatch { path, operation } in &mut files {
        if let Operation::Update { destination, hunks } = operation {
            // A gap before the next heading reads as an empty line of context.
            for Hunk { lines, .. } in hunks.iter_mut() {
                while lines.pop_if(|(mark, line)| *mark == ' ' && line.is_empty()).is_some() {}
            }
            hunks.retain(|hunk| !hunk.lines.is_empty());
            if hunks.is_empty() && destination.is_none() {
                return Err(format!("The patch has no change for {path}."));
            }
        }
    }
    if files.is_empty() { Err("The patch names no file.".into()) } else { Ok(files) }
}

impl Operation {
    /// Whether the line belongs here.
    fn take(&mut self, line: &str) -> bool {
        match self {
            Self::Delete => false,
            Self::Add(content) => line.strip_prefix('+').map(|line| content.extend([line, "\n"])).is_some(),
            Self::Update { destination, hunks } => {
                if let Some(path) = line.strip_prefix("*** Move to:") {
                    return destination.replace(path.trim().to_owned()).is_none();
                }
                let heading = line.strip_prefix("@@");
                if hunks.last().is_none_or(|last| heading.is_some() && !last.lines.is_empty()) {
                    hunks.push(Hunk::default());
                }
                hunks.last_mut().is_some_and(|hunk| hunk.take(line, heading))
            }
        }
    }
}

impl Hunk {
    fn take(&mut self, line: &str, heading: Option<&str>) -> bool {
        match (heading, line.chars().next()) {
            (Some(heading), _) => {
                // A unified diff's line numbers say nothing that can be relied on.
                let numbered = heading.split_once("@@").filter(|_| heading.starts_with(" -"));
                let anchor = numbered.map_or(heading, |(_, rest)| rest).trim();
                self.anchors.extend((!anchor.is_empty()).then(|| anchor.to_owned()));
            }
            _ if line.trim_end() == "*** End of File" => self.is_at_end = true,
            (_, None) => self.lines.push((' ', String::new())),
            (_, Some(mark @ (' ' | '-' | '+'))) => self.lines.push((mark, line[1..].to_owned())),
            _ => return line.starts_with("\\ No newline"),
        }
        true
    }
}

impl FilePatch {
    /// The arguments of the `edit` calls that it amounts to. Several hunks are joined, and a move is two calls.
    pub fn as_edits(&self) -> Vec<Map<String, Value>> {
        let edit = |path: &str, old: &str, new: &str, is_deleted: bool| {
            let fields =
                [("file_path", path), ("old_string", old), ("new_string", new)].map(|(key, it)| (key, json!(it)));
            let fields = fields.into_iter().chain(is_deleted.then(|| ("deleted", json!(true))));
            fields.map(|(key, value)| (key.to_owned(), value)).collect()
        };
        match &self.operation {
            Operation::Add(content) => vec![edit(&self.path, "", content, false)],
            Operation::Delete => vec![edit(&self.path, "", "", true)],
            Operation::Update { destination, hunks } => {
                let side = |mark| hunks.iter().flat_map(|hunk| hunk.without(mark)).collect::<Vec<_>>().join("\n");
                let changed = edit(destination.as_ref().unwrap_or(&self.path), &side('+'), &side('-'), false);
                destination.iter().map(|_| edit(&self.path, "", "", true)).chain([changed]).collect()
            }
        }
    }
}
