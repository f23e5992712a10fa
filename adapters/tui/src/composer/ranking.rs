//! Ranks paths by how likely it is that a few typed letters mean them.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

const MAX_MATCHES: usize = 100;

/// A path that matches the query. The fields are compared in order, and the least match is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    rank: MatchRank,
    fuzzy_score: Reverse<u16>,
    /// The path's index in the list of all paths.
    index: usize,
}

/// How a path matches the query, from the best way to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum MatchRank {
    /// The query is the file's name, with or without its extension.
    Name,
    /// The file's name starts with the query.
    StartOfName,
    /// The query is the name of a folder in the path.
    Folder,
    /// The query's letters only occur somewhere in the path, in their order.
    Scattered,
}

/// Returns the paths that match `query` best, with the best first. Paths that match equally well keep their order.
pub(super) fn rank(paths: &[String], query: &str) -> Vec<String> {
    if query.is_empty() {
        return paths.iter().take(MAX_MATCHES).cloned().collect();
    }
    let pattern = Atom::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    let lowercase_query = query.to_ascii_lowercase();
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut char_buffer = Vec::new();
    let mut matches = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        if !may_match(path, &lowercase_query) {
            continue;
        }
        if let Some(score) = pattern.score(Utf32Str::new(path, &mut char_buffer), &mut matcher) {
            matches.push(Match { rank: match_rank(path, query), fuzzy_score: Reverse(score), index });
        }
    }
    // Selecting the best matches first avoids sorting all of them.
    if matches.len() > MAX_MATCHES {
        matches.select_nth_unstable(MAX_MATCHES);
        matches.truncate(MAX_MATCHES);
    }
    matches.sort_unstable();
    matches.into_iter().map(|found| paths[found.index].clone()).collect()
}

/// Rules out a path that lacks the query's letters, several times faster than the fuzzy matcher would.
fn may_match(path: &str, lowercase_query: &str) -> bool {
    // The search runs from the end, where paths differ most.
    let mut rest = path.as_bytes();
    for letter in lowercase_query.bytes().rev() {
        match memchr::memrchr2(letter, letter.to_ascii_uppercase(), rest) {
            Some(position) => rest = &rest[..position],
            // Only the fuzzy matcher knows which accented letters are alike, so it decides on all but ASCII.
            None => return !path.is_ascii() || !lowercase_query.is_ascii(),
        }
    }
    true
}

fn match_rank(path: &str, query: &str) -> MatchRank {
    let is_query = |bytes: &[u8]| bytes.eq_ignore_ascii_case(query.as_bytes());
    let mut segments = path.trim_end_matches('/').as_bytes().rsplit(|&byte| byte == b'/');
    let name = segments.next().unwrap_or_default();
    if let Some((start, rest)) = name.split_at_checked(query.len())
        && is_query(start)
    {
        return if rest.is_empty() || rest.starts_with(b".") { MatchRank::Name } else { MatchRank::StartOfName };
    }
    if segments.any(is_query) { MatchRank::Folder } else { MatchRank::Scattered }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_before_its_start_a_folder_and_the_rest() {
        let ranked = ["deep/er/Cart.rs", "cartoon.md", "cart/mod.rs", "c/a/r/t.rs"];
        let paths: Vec<_> = ranked.iter().rev().chain(&["other"]).map(|&path| path.to_owned()).collect();
        assert_eq!(rank(&paths, "cart"), ranked);
        assert_eq!(rank(&paths, ""), paths);
        assert_eq!(rank(&vec!["한글.txt".to_owned(); 500], "글").len(), MAX_MATCHES);
    }
}
