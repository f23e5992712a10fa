//! Reads the result of a failed command, so that the same failure can be recognised in another session.

use std::borrow::Cow;

use xxhash_rust::xxh3::Xxh3;

/// These tags enclose the hint about an earlier failure that is added to a result.
pub(super) const OPENING: &str = "<seen-before>\n";
pub(super) const CLOSING: &str = "</seen-before>\n";
/// The line that follows a failed command's output starts with this.
const EXIT_LINE: &str = "\nExit code ";
/// A line of output with one of these words probably says why the command failed.
const ERROR_WORDS: [&str; 9] =
    ["error", "fail", "fatal", "panic", "exception", "not found", "no such", "denied", "undefined"];
/// The most lines that a signature is made from.
const MAX_LINES: usize = 5;

/// Splits the result of a failed command into its output, and the rest from the line with the exit code on.
pub(super) fn split(result: &str) -> Option<(&str, &str)> {
    let newline = result.rfind(EXIT_LINE)?;
    Some(result.split_at(newline + 1))
}

/// A hash that is equal for outputs which report the same errors, whatever their line numbers, times and temporary
/// paths. Returns `None` unless the result is that of a command which failed and printed something.
pub fn signature(tool: &str, result: &str) -> Option<u64> {
    if tool != "bash" {
        return None;
    }
    let (output, ending) = split(result)?;
    let lines = error_lines(output);
    if lines.is_empty() {
        return None;
    }

    let mut hasher = Xxh3::new();
    hasher.update(ending.lines().next()?.as_bytes());
    let mut previous = "";
    for word in lines.iter().flat_map(|line| line.split_whitespace()) {
        if word.contains("/tmp/") {
            continue;
        }
        // Other numbers are positions, times and ids, which differ from run to run.
        let keeps_numbers = is_status_or_count(word, previous);
        for piece in word.split(|c: char| !c.is_alphanumeric()) {
            if keeps_numbers || !piece.starts_with(|c: char| c.is_ascii_digit()) {
                hasher.update(piece.as_bytes());
            }
        }
        previous = word;
    }
    Some(hasher.digest())
}

/// The first few lines that report an error, in lower case. If no line does, the last few lines are taken instead.
fn error_lines(output: &str) -> Vec<String> {
    let lines = || output.lines().filter(|line| !line.trim().is_empty()).map(str::to_ascii_lowercase);
    let is_error = |line: &String| ERROR_WORDS.iter().any(|word| line.contains(word));
    let errors: Vec<_> = lines().filter(is_error).take(MAX_LINES).collect();
    if errors.is_empty() { lines().rev().take(MAX_LINES).collect() } else { errors }
}

/// Whether `word` is a short number by itself or after `=`, and the `previous` word does not make it a position.
fn is_status_or_count(word: &str, previous: &str) -> bool {
    let value = word.rsplit('=').next().unwrap_or(word).trim_end_matches([',', '.', ')']);
    value.len() <= 3 && value.bytes().all(|byte| byte.is_ascii_digit()) && !matches!(previous, "line" | "column")
}

/// Removes the hint about an earlier failure from a result, so that the hint is not indexed as output.
pub(super) fn without_hint(result: &str) -> Cow<'_, str> {
    if let Some((before, rest)) = result.rsplit_once(OPENING)
        && let Some((_, after)) = rest.split_once(CLOSING)
    {
        return [before, after].concat().into();
    }
    result.into()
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
