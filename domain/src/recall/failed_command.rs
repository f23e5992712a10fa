//! Reads the result of a failed command, so that the same failure can be recognised in another session.

use std::borrow::Cow;

use xxhash_rust::xxh3::Xxh3;

pub(super) const OPENING: &str = "<seen-before>\n";
pub(super) const CLOSING: &str = "</seen-before>\n";
const EXIT: &str = "Exit code ";
const ERROR_WORDS: [&str; 9] =
    ["error", "fail", "fatal", "panic", "exception", "not found", "no such", "denied", "undefined"];
const MAX_LINES: usize = 5;

/// The output of a failed command, and the rest from its exit code on.
pub(super) fn split(result: &str) -> Option<(&str, &str)> {
    let at = result.rfind(&format!("\n{EXIT}"))? + 1;
    Some(result.split_at(at))
}

/// The same for outputs that complain of the same things, whatever their line numbers, times and temporary
/// paths. `None` unless this is a command that failed and said why.
pub fn signature(tool: &str, result: &str) -> Option<u64> {
    let (output, ending) = split(result).filter(|_| tool == "bash")?;
    let lines = || output.lines().filter(|line| !line.trim().is_empty()).map(str::to_ascii_lowercase);
    let complains = |line: &String| ERROR_WORDS.iter().any(|word| line.contains(word));
    let mut telling: Vec<_> = lines().filter(complains).take(MAX_LINES).collect();
    if telling.is_empty() {
        telling = lines().rev().take(MAX_LINES).collect();
    }
    let mut hasher = Xxh3::new();
    hasher.update(ending.lines().next()?.as_bytes());
    let (words, mut previous) = (telling.iter().flat_map(|line| line.split_whitespace()), "");
    for word in words.filter(|word| !word.contains("/tmp/")) {
        // A short number by itself is a status or a count. Others are places, times and ids.
        let bare = word.rsplit('=').next().unwrap_or(word).trim_end_matches([',', '.', ')']);
        let counts =
            bare.len() <= 3 && bare.bytes().all(|byte| byte.is_ascii_digit()) && !matches!(previous, "line" | "column");
        let pieces = word.split(|c: char| !c.is_alphanumeric());
        pieces
            .filter(|piece| counts || !piece.starts_with(|c: char| c.is_ascii_digit()))
            .for_each(|piece| hasher.update(piece.as_bytes()));
        previous = word;
    }
    (!telling.is_empty()).then(|| hasher.digest())
}

pub(super) fn without_hint(result: &str) -> Cow<'_, str> {
    let around = result.rsplit_once(OPENING).and_then(|(before, rest)| Some((before, rest.split_once(CLOSING)?.1)));
    around.map_or(result.into(), |(before, after)| [before, after].concat().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_known_by_its_error_lines() {
        let of = |result: &str| signature("bash", result);
        let first = of("built in 1.2s\n./queue.go:31:2: undefined: enqueue\nExit code 1");
        assert!(first.is_some());
        assert_eq!(first, of("./queue.go:40:7: undefined: enqueue\n\nExit code 1\n\n<cwd>/a</cwd>"));
        assert_ne!(first, of("./queue.go:31:2: undefined: dequeue\nExit code 1"));
        assert_ne!(of("fatal: status 404\nExit code 1"), of("fatal: status 500\nExit code 1"));
        assert_eq!(of("error at line 4, in 2s\nExit code 1"), of("error at line 5, in 3s\nExit code 1"));
        assert_ne!(of("error[E0425]\nExit code 1"), of("error[E0308]\nExit code 1"));
        assert_eq!(
            [of("Exit code 1"), of("\nExit code 1"), of("error: none"), signature("view", "a\nExit code 1")],
            [None; 4]
        );
    }
}
