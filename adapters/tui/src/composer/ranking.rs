//! Which paths a few typed letters most likely mean.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

const MAX_MATCHES: usize = 100;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum MatchRank {
    /// With or without its ending.
    Name,
    StartOfName,
    Folder,
    Scattered,
}

/// The best first. Among equals, `paths` keep their order.
pub(super) fn rank(paths: &[String], query: &str) -> Vec<String> {
    if query.is_empty() {
        return paths.iter().take(MAX_MATCHES).cloned().collect();
    }
    let atom = Atom::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let judge = |(index, path): (usize, &String)| {
        let score = atom.score(Utf32Str::new(path, &mut buffer), &mut matcher)?;
        Some((match_rank(path, query), Reverse(score), index))
    };
    let letters = query.to_ascii_lowercase();
    let mut found: Vec<_> =
        paths.iter().enumerate().filter(|(_, path)| may_hold(path, &letters)).filter_map(judge).collect();
    if found.len() > MAX_MATCHES {
        found.select_nth_unstable(MAX_MATCHES);
        found.truncate(MAX_MATCHES);
    }
    found.sort_unstable();
    found.into_iter().map(|(.., index)| paths[index].clone()).collect()
}

/// Several times quicker than the matcher at ruling a path out. Only that knows which accents are alike.
fn may_hold(path: &str, letters: &str) -> bool {
    // From the end, where paths differ most.
    let before = |rest: &[u8], letter: u8| memchr::memrchr2(letter, letter.to_ascii_uppercase(), rest);
    letters.bytes().rev().try_fold(path.len(), |end, letter| before(&path.as_bytes()[..end], letter)).is_some()
        || !path.is_ascii()
        || !letters.is_ascii()
}

fn match_rank(path: &str, query: &str) -> MatchRank {
    let mut segments = path.trim_end_matches('/').as_bytes().rsplit(|&byte| byte == b'/');
    let is_query = |bytes: &[u8]| bytes.eq_ignore_ascii_case(query.as_bytes());
    match segments.next().and_then(|name| name.split_at_checked(query.len())).filter(|(start, _)| is_query(start)) {
        Some((_, [] | [b'.', ..])) => MatchRank::Name,
        Some(_) => MatchRank::StartOfName,
        None if segments.any(is_query) => MatchRank::Folder,
        None => MatchRank::Scattered,
    }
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
