//! Reads the prompt files that `options.prompts` names.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::permission::Rules;
use crush_domain::prompt_files::{PromptFiles, PromptName};

use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::trust::TrustFilter;

/// A file that cannot be used costs only its prompt, which stays Crush's own.
pub(super) fn read_all(
    paths: &BTreeMap<String, String>,
    dirs: &Dirs,
    rules: &Rules,
    trust: &mut TrustFilter,
    warnings: &mut Vec<String>,
) -> PromptFiles {
    let mut files = PromptFiles::new();
    for (name, path) in paths {
        let path = dirs.locate(path);
        let target = real_path(&path);
        // A trusted config names the path, but a later commit may turn that into a link to any of the user's files.
        let leads_elsewhere = !target.starts_with(dirs.root()) || file::is_dotenv(&target);
        let is_risky_link = path.starts_with(dirs.root()) && leads_elsewhere;
        if is_risky_link && !trust.admit_link(&path, &target, "is a prompt file that leads elsewhere") {
            continue;
        }
        let read = PromptName::parse(name).map_err(Failure::new).and_then(|name| {
            if target != path && rules.hides("view", &target, &dirs.cwd) {
                return Err(Failure::new("it leads to a file that a deny rule covers"));
            }
            let text = read_prompt_file(name, &target)?;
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
