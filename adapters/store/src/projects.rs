//! The list in `projects.json`, by which recall, statistics and other programs find each project's database.
//!
//! Go Crush writes the same file, so keys and entries that we do not know are kept.

use std::cmp::Reverse;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_files::Visibility;
use serde_json::{Map, Value};

const FILE: &str = "projects.json";
/// We add this key to the entry of a linked worktree. It names our folder in the repository's git directory.
const GIT_DATA_DIR_KEY: &str = "crush_rs_data_dir";

/// A project in which Crush has been used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownProject {
    pub path: PathBuf,
    pub data_dir: PathBuf,
    pub last_accessed: Option<jiff::Timestamp>,
}

/// Lists the projects, the most recently used first. An entry without a path is left out. This function blocks.
pub fn known_projects(global_data_dir: &Path) -> Result<Vec<KnownProject>, Failure> {
    let list = ProjectList::load(&global_data_dir.join(FILE))?;
    let mut projects: Vec<_> = list.entries.iter().filter_map(parse_entry).collect();
    projects.sort_by_key(|project| Reverse(project.last_accessed));
    Ok(projects)
}

fn parse_entry(entry: &Value) -> Option<KnownProject> {
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    let path = PathBuf::from(text("path")?);
    let mut data_dir = path.join(text("data_dir").unwrap_or(".crush"));
    // The sessions of a linked worktree outlive it, in its repository's git directory.
    if let Some(in_git) = text(GIT_DATA_DIR_KEY).map(PathBuf::from)
        && !path.exists()
        && in_git.exists()
    {
        data_dir = in_git;
    }
    let last_accessed = text("last_accessed").and_then(|time| time.parse().ok());
    Some(KnownProject { path, data_dir, last_accessed })
}

/// Puts `project` first in the list, as the most recently used. This function blocks.
pub fn register_project(global_data_dir: &Path, project: &Path, data_dir: &Path) -> Result<(), Failure> {
    let file = global_data_dir.join(FILE);
    let cannot_update = |error: io::Error| Failure::new(format!("cannot update {}: {error}", file.display()));

    crush_files::create_private_dir(global_data_dir).map_err(cannot_update)?;
    let _lock = crush_files::lock(&file).map_err(cannot_update)?;
    let mut list = ProjectList::load(&file)?;

    let path = project.to_string_lossy();
    let mut entry = list.remove(&path).unwrap_or_default();
    entry["path"] = path.into();
    entry["data_dir"] = std::path::absolute(data_dir).map_err(cannot_update)?.to_string_lossy().into();
    if let Some(in_git) = crush_files::folder_in_git(data_dir)
        && !in_git.starts_with(project)
    {
        entry[GIT_DATA_DIR_KEY] = in_git.to_string_lossy().into();
    }
    entry["last_accessed"] = format!("{:.6}", jiff::Timestamp::now()).into();
    list.entries.insert(0, entry);

    crush_files::replace(&file, list.into_json().as_bytes(), Visibility::OwnerOnly).map_err(cannot_update)
}

/// The content of `projects.json`.
struct ProjectList {
    /// This is the file's top-level object, with the value of `projects` taken out.
    root: Map<String, Value>,
    entries: Vec<Value>,
}

impl ProjectList {
    /// Reads the file. A missing or blank file is an empty list.
    fn load(file: &Path) -> Result<Self, Failure> {
        let content = match std::fs::read_to_string(file) {
            Ok(content) => content,
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(error) => return Err(cannot_read(file, error)),
        };
        let json = content.trim_start_matches('\u{feff}');
        let mut root = Map::new();
        if !json.trim().is_empty() {
            root = serde_json::from_str(json).map_err(|error| cannot_read(file, error))?;
        }
        let entries = match root.get_mut("projects").map(Value::take) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(entries)) => entries,
            Some(_) => return Err(cannot_read(file, "`projects` is not a list")),
        };
        Ok(Self { root, entries })
    }

    /// Removes every entry for `path`, and returns the first of them.
    fn remove(&mut self, path: &str) -> Option<Value> {
        let first = self.entries.iter().find(|entry| entry["path"] == path).cloned();
        self.entries.retain(|entry| entry["path"] != path);
        first
    }

    fn into_json(mut self) -> String {
        self.root.insert("projects".into(), Value::Array(self.entries));
        format!("{:#}\n", Value::Object(self.root))
    }
}

fn cannot_read(file: &Path, problem: impl Display) -> Failure {
    Failure::new(format!("cannot read {}: {problem}", file.display()))
        .hint("repair the file, or remove it to start a new list")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    use serde_json::json;

    use super::*;

    fn register(global: &Path, project: &str) -> Result<(), Failure> {
        register_project(global, Path::new(project), &Path::new(project).join(".crush"))
    }

    fn read(global: &Path) -> Value {
        serde_json::from_slice(&fs::read(global.join("projects.json")).unwrap()).unwrap()
    }

    #[test]
    fn a_project_moves_to_the_front_and_unknown_keys_stay() {
        let temp = tempfile::tempdir().unwrap();
        let old = json!({"theirs": 1, "projects": [{"path": "/a"}, 7, {"path": "/b", "pinned": true}]});
        fs::write(temp.path().join("projects.json"), format!("\u{feff}{old}\r\n")).unwrap();
        register(temp.path(), "/b").unwrap();

        let mut new = read(temp.path());
        let last_accessed = new["projects"][0]["last_accessed"].take();
        assert!(last_accessed.as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
        let entry = json!({"path": "/b", "pinned": true, "data_dir": "/b/.crush", "last_accessed": null});
        assert_eq!(new, json!({"theirs": 1, "projects": [entry, {"path": "/a"}, 7]}));
    }

    #[test]
    fn a_file_that_cannot_be_read_is_left_alone() {
        let temp = tempfile::tempdir().unwrap();
        let file = temp.path().join("projects.json");
        for content in [&b"{\"projects\": [{"[..], b"[]", b"{\"projects\": 3}", b"\xff\xfe"] {
            fs::write(&file, content).unwrap();
            assert!(register(temp.path(), "/a").unwrap_err().message.contains("projects.json"));
            assert_eq!(fs::read(&file).unwrap(), content);
        }
    }

    #[test]
    fn writers_at_the_same_moment_lose_nothing() {
        let temp = tempfile::tempdir().unwrap();
        let global = &temp.path().join("new/crush");
        std::thread::scope(|scope| {
            for n in 0..8 {
                scope.spawn(move || register(global, &format!("/p{n}")).unwrap());
            }
        });
        assert_eq!(read(global)["projects"].as_array().unwrap().len(), 8);
        assert_eq!(global.join("projects.json").metadata().unwrap().mode() & 0o777, 0o600);
    }
}
