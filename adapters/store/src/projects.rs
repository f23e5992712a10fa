//! `projects.json`, by which other tools find every project's database.

use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_files::Visibility;
use serde_json::{Map, Value};

const FILE: &str = "projects.json";
const IN_GIT_KEY: &str = "crush_rs_data_dir";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownProject {
    pub path: PathBuf,
    pub data_dir: PathBuf,
    pub last_accessed: Option<jiff::Timestamp>,
}

/// The one used last comes first. An entry without a path is left out. This blocks.
pub fn known_projects(global_data_dir: &Path) -> Result<Vec<KnownProject>, Failure> {
    let project = |entry: &Value| {
        let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
        let path = PathBuf::from(text("path")?);
        let mut data_dir = path.join(text("data_dir").unwrap_or(".crush"));
        // The sessions of a linked worktree outlive it, in its repository's git directory.
        if let Some(in_git) = text(IN_GIT_KEY).map(PathBuf::from)
            && !path.exists()
            && in_git.exists()
        {
            data_dir = in_git;
        }
        Some(KnownProject { path, data_dir, last_accessed: text("last_accessed").and_then(|time| time.parse().ok()) })
    };
    let (_, entries) = load(&global_data_dir.join(FILE))?;
    let mut projects: Vec<_> = entries.iter().filter_map(project).collect();
    projects.sort_by_key(|project| std::cmp::Reverse(project.last_accessed));
    Ok(projects)
}

/// The file's object, and the list of projects taken out of it.
fn load(file: &Path) -> Result<(Map<String, Value>, Vec<Value>), Failure> {
    let broken = |problem: String| {
        Failure::new(format!("cannot read {}: {problem}", file.display()))
            .hint("repair the file, or remove it to start a new list")
    };
    let old = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|error| broken(error.to_string()))?,
    };
    let mut root: Map<String, Value> = match old.trim_start_matches('\u{feff}') {
        json if json.trim().is_empty() => Map::new(),
        json => serde_json::from_str(json).map_err(|error| broken(error.to_string()))?,
    };
    match root.get_mut("projects").map(Value::take) {
        None | Some(Value::Null) => Ok((root, Vec::new())),
        Some(Value::Array(projects)) => Ok((root, projects)),
        Some(_) => Err(broken("`projects` is not a list".into())),
    }
}

/// Puts `project` first in the list, as the one used last. This blocks.
pub fn register_project(global_data_dir: &Path, project: &Path, data_dir: &Path) -> Result<(), Failure> {
    let file = global_data_dir.join(FILE);
    let cannot = |error: io::Error| Failure::new(format!("cannot update {}: {error}", file.display()));

    crush_files::create_private_dir(global_data_dir).map_err(cannot)?;
    let _lock = crush_files::lock(&file).map_err(cannot)?;
    let (mut root, projects) = load(&file)?;

    let path = project.to_string_lossy();
    let (same, others): (Vec<_>, Vec<_>) = projects.into_iter().partition(|entry| entry["path"] == *path);
    let mut entry = same.into_iter().next().unwrap_or_default();
    entry["path"] = path.into();
    entry["data_dir"] = std::path::absolute(data_dir).map_err(cannot)?.to_string_lossy().into();
    if let Some(in_git) = crush_files::folder_in_git(data_dir).filter(|folder| !folder.starts_with(project)) {
        entry[IN_GIT_KEY] = in_git.to_string_lossy().into();
    }
    entry["last_accessed"] = format!("{:.6}", jiff::Timestamp::now()).into();
    root.insert("projects".into(), std::iter::once(entry).chain(others).collect());

    let new = format!("{:#}\n", Value::Object(root));
    crush_files::replace(&file, new.as_bytes(), Visibility::OwnerOnly).map_err(cannot)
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
        new["projects"][0]["last_accessed"].take().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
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
