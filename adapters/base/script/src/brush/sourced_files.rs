//! Remembers which files a script has sourced, so that a message can name the real file and line.
//!
//! The interpreter never sees a file's own path. It reads the text from an alias, such as `/dev/fd/100`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brush_core::callstack::CallStack;

use crate::Location;

/// The files that a script has run so far, starting with the script itself.
pub(super) struct SourcedFiles {
    files: Vec<PathBuf>,
    /// The file that each alias stands for.
    by_alias: BTreeMap<String, PathBuf>,
}

impl SourcedFiles {
    pub(super) const fn new() -> Self {
        Self { files: Vec::new(), by_alias: BTreeMap::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.files.len()
    }

    /// Adds a file if it is new, and returns its number.
    pub(super) fn add(&mut self, file: &Path) -> usize {
        if let Some(number) = self.files.iter().position(|known| known == file) {
            return number;
        }
        self.files.push(file.to_owned());
        self.files.len() - 1
    }

    pub(super) fn set_alias(&mut self, alias: String, file: PathBuf) {
        self.by_alias.insert(alias, file);
    }

    /// The innermost line on the stack that is in a sourced file, or else the script's first line.
    pub(super) fn location(&self, stack: &CallStack) -> Location {
        for frame in stack.iter() {
            if let Some(file) = self.by_alias.get(&frame.source_info.source)
                && let Some(line) = frame.current_line()
            {
                return Location { file: file.clone(), line };
            }
        }
        Location { file: self.files.first().cloned().unwrap_or_default(), line: 1 }
    }

    /// The paths of the files on the stack, innermost first.
    pub(super) fn names_on(&self, stack: &CallStack) -> Vec<String> {
        let files = stack.iter().filter_map(|frame| self.by_alias.get(&frame.source_info.source));
        files.map(|file| file.to_string_lossy().into_owned()).collect()
    }
}
