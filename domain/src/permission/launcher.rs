//! Recognises programs that load code from the folder in which they start.
//!
//! The user's own servers and hooks start in the workspace, even in a clone that is not trusted. A command that names a
//! file there asks for that file to run. `python -m server` and `npx server` name none, and must not run the clone's
//! code.

use std::path::Path;

/// The variable and value that keep Python from importing the modules in its working directory.
pub const PYTHON_SAFE_PATH: (&str, &str) = ("PYTHONSAFEPATH", "1");

/// Whether these words start Python in a way that puts the working directory first on its path.
pub fn imports_from_cwd(words: &[&str]) -> bool {
    let mut after_python = words.iter().skip_while(|word| !name_of(word).starts_with("python")).skip(1);
    let program = after_python.find(|word| matches!(**word, "-c" | "-m") || !word.starts_with('-'));
    matches!(program, Some(&("-c" | "-m")))
}

/// Returns the paths in the working directory through which a project could decide what this command runs.
pub fn overriding_paths(words: &[&str]) -> Vec<String> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let names_a_folder = arguments.iter().any(|word| ["--directory", "--project", "--no-project"].contains(word));
    match name_of(program) {
        "bunx" | "npx" => {
            let package = arguments.iter().find(|word| !word.starts_with('-')).copied().unwrap_or_default();
            // An `@` separates the version, but a scoped package also starts with one.
            let name = match package.rsplit_once('@') {
                Some((name, _version)) if !name.is_empty() => name,
                _ => package,
            };
            vec![".npmrc".into(), format!("node_modules/{name}"), format!("node_modules/.bin/{name}")]
        }
        "uv" if arguments.contains(&"run") && !names_a_folder => vec!["pyproject.toml".into(), ".venv".into()],
        _ => Vec::new(),
    }
}

fn name_of(program: &str) -> &str {
    Path::new(program).file_stem().and_then(|name| name.to_str()).unwrap_or(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<&str> {
        line.split(' ').collect()
    }

    #[test]
    fn python_imports_from_its_folder_unless_it_runs_a_script() {
        assert!(imports_from_cwd(&words("/usr/bin/python3.12 -u -m server")));
        assert!(imports_from_cwd(&words("cat | python3 -c code")));
        assert!(!imports_from_cwd(&words("python3 server.py -m fast")));
        assert!(!imports_from_cwd(&words("git commit -m python")));
    }

    #[test]
    fn a_package_runner_prefers_the_projects_copy() {
        assert_eq!(overriding_paths(&words("npx -y @scope/server@2 x"))[1], "node_modules/@scope/server");
        assert_eq!(overriding_paths(&words("npx @scope/server"))[1], "node_modules/@scope/server");
        assert!(overriding_paths(&words("uv --directory /srv run server")).is_empty());
    }
}
