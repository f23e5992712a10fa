//! Reads the prompt files that `options.prompts` names.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::prompt_files::{PromptFiles, PromptName};

use crate::dirs::Dirs;
use crate::file;

/// A file that cannot be used costs only its prompt, which stays Crush's own.
pub(super) fn read_all(paths: &BTreeMap<String, String>, dirs: &Dirs, warnings: &mut Vec<String>) -> PromptFiles {
    let mut files = PromptFiles::new();
    for (name, path) in paths {
        let read = PromptName::parse(name).map_err(Failure::new).and_then(|name| {
            let text = read_prompt_file(name, &dirs.locate(path))?;
            Ok((name, text))
        });
        match read {
            Ok((name, text)) => {
                files.insert(name, text);
            }
            Err(failure) => warnings.push(format!("options.prompts.{name} is left out: {}", failure.message)),
        }
    }
    files
}

/// Reads and checks the file that replaces one prompt.
pub fn read_prompt_file(name: PromptName, path: &Path) -> Result<String, Failure> {
    let text = file::read(path)?.ok_or_else(|| Failure::new(format!("there is no file {}", path.display())))?;
    name.check(&text).map_err(|cause| Failure::new(format!("{}: {cause}", path.display())).hint("correct the file"))?;
    Ok(text)
}
