//! The rules of a race, in which several models get one task and the project's check picks the winner.

use crate::agents::ChangeSize;
use crate::failure::{Failure, Kind};

/// The most entries in one race.
pub const MAX_ENTRIES: usize = 16;

/// The names of folders that hold tests.
const TEST_FOLDERS: [&str; 8] = ["test", "tests", "spec", "specs", "testdata", "testing", "e2e", "snapshots"];
/// The words that mark a file as a test, where they are one of the parts of its name.
const TEST_WORDS: [&str; 4] = ["test", "tests", "spec", "conftest"];

/// What the project's check has said of an entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Check {
    Passed,
    Failed,
    /// The project has no check, or it was not run.
    #[default]
    NotRun,
}

impl Check {
    /// The result's name, on which scripts rely.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotRun => "none",
        }
    }
}

/// Splits a list of models at its commas. A model may be named more than once.
pub fn parse_models(list: &str) -> Result<Vec<String>, Failure> {
    let models: Vec<_> = list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    if !(2..=MAX_ENTRIES).contains(&models.len()) {
        let failure = Failure::new(format!("a race takes 2 to {MAX_ENTRIES} models"));
        return Err(failure.hint("separate them with commas; one model may be named twice").of(Kind::Invalid));
    }
    Ok(models)
}

/// Returns the position of the winner: the entry with the smallest change among those that changed something and
/// passed. Of equal ones, the first wins.
pub fn winner(entries: impl Iterator<Item = (Check, ChangeSize)>) -> Option<usize> {
    let qualified = entries.enumerate().filter(|(_, (check, size))| *check == Check::Passed && size.files > 0);
    let (position, _) = qualified.min_by_key(|(_, (_, size))| (size.lines(), size.files))?;
    Some(position)
}

/// Whether a path looks like that of a test. An entry that changes one may pass only because it has weakened the check.
pub fn is_test_file(path: &str) -> bool {
    let mut parts = path.split(['/', '\\']);
    let name = parts.next_back().unwrap_or_default();
    if parts.any(|folder| TEST_FOLDERS.contains(&folder.trim_matches('_').to_lowercase().as_str())) {
        return true;
    }
    let stem = name.split('.').next().unwrap_or_default();
    ["Test", "Tests", "Spec"].iter().any(|suffix| stem.ends_with(suffix))
        || name.to_lowercase().split(['.', '_', '-']).any(|word| TEST_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(files: usize, added_lines: usize) -> ChangeSize {
        ChangeSize { files, added_lines, removed_lines: 0 }
    }

    #[test]
    fn the_smallest_change_that_passes_wins() {
        let entries = [
            (Check::Failed, size(1, 1)),
            (Check::Passed, size(0, 0)),
            (Check::Passed, size(1, 9)),
            (Check::Passed, size(2, 4)),
            (Check::Passed, size(2, 4)),
        ];
        assert_eq!(winner(entries.into_iter()), Some(3));
        assert_eq!(winner(entries[..2].iter().copied()), None);
        assert_eq!(winner([(Check::NotRun, size(1, 1))].into_iter()), None);
    }

    #[test]
    fn tests_are_recognised_by_the_customs_of_common_languages() {
        let tests = ["tests/a.rs", "src/tests.rs", "a_test.go", "test_a.py", "a.spec.ts", "src/__tests__/a.js"];
        for path in tests.into_iter().chain(["src/CartTest.java", "conftest.py", "test.sh"]) {
            assert!(is_test_file(path), "{path}");
        }
        for path in ["src/latest.rs", "contest/main.py", "docs/inspect.md", "Attestation.java"] {
            assert!(!is_test_file(path), "{path}");
        }
    }

    #[test]
    fn a_race_needs_two_entries() {
        assert_eq!(parse_models(" a/b, a/b ,").unwrap(), ["a/b", "a/b"]);
        assert!(parse_models("a,").is_err());
        assert!(parse_models(&"a,".repeat(MAX_ENTRIES + 1)).is_err());
    }
}
