//! A query: words that must all be there. Nothing in it is syntax.

use super::hit::Kind;
use crate::failure::{self, Failure};
use crate::text;

const MAX_BYTES: usize = 4096;
const SNIPPET_CHARS: usize = 200;
const LEAD_BYTES: usize = 60;
/// The length at which a passage's matches count in full.
const TYPICAL_PASSAGE_BYTES: f64 = 400.0;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    /// As typed, in lower case, with single spaces.
    whole: String,
    /// Each word without its likely ending, since the index matches other forms of it.
    stems: Vec<String>,
}

/// Lower case, where that leaves every offset as it is.
fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars()
        .map(|c| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c))
        .collect()
}

impl Terms {
    pub fn parse(query: &str) -> Result<Self, Failure> {
        let invalid = |what: String, hint| Err(Failure::new(what).hint(hint).of(failure::Kind::Invalid));
        if query.len() > MAX_BYTES {
            return invalid(format!("the query is over {MAX_BYTES} bytes"), "give a few telling words");
        }
        let whole = fold_case(&text::one_line(query, MAX_BYTES));
        if whole.is_empty() {
            return invalid("the query is empty".into(), "give words to search for");
        }
        let stem = |word: &str| {
            let bare = ["ing", "ed", "es", "s", "e", "y"].iter().find_map(|ending| word.strip_suffix(ending));
            bare.filter(|bare| bare.len() >= 4).unwrap_or(word).to_owned()
        };
        let mut stems: Vec<_> =
            whole.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect();
        stems.extend(stems.is_empty().then(|| whole.clone()));
        Ok(Self { whole, stems })
    }

    pub fn whole(&self) -> &str {
        &self.whole
    }

    /// For text that no index has matched.
    pub fn are_all_in(&self, text: &str) -> bool {
        let text = fold_case(text);
        self.stems.iter().all(|stem| text.contains(stem))
    }

    /// Words count for less as they repeat and as the passage grows, as in BM25. The query as it was typed counts
    /// double, and what people and models said counts for more than what tools did.
    pub fn score(&self, kind: Kind, text: &str) -> f64 {
        let (text, damping) = (fold_case(text), 0.3 + 0.9 * text.len() as f64 / TYPICAL_PASSAGE_BYTES);
        let weigh = |stem: &String| {
            let count = memchr::memmem::find_iter(text.as_bytes(), stem).count().max(1) as f64;
            count / (count + damping)
        };
        let weight = [1.2, 1.5, 1.3, 1.0, 0.9][kind as usize] * if text.contains(&self.whole) { 2.0 } else { 1.0 };
        weight * self.stems.iter().map(weigh).sum::<f64>()
    }

    /// One line around the whole query, or else around the longest of its words.
    pub fn snippet(&self, text: &str) -> String {
        let fold_case = fold_case(text);
        let longest = || self.stems.iter().filter_map(|stem| Some((stem.len(), fold_case.find(stem)?))).max();
        let at = fold_case.find(&self.whole).or_else(|| Some(longest()?.1)).unwrap_or(0);
        let lead = text::tail(&text[..at], LEAD_BYTES);
        let mark = if lead.len() < at { "…" } else { "" };
        let lead = lead.split_once(char::is_whitespace).filter(|_| lead.len() < at).map_or(lead, |(_, words)| words);
        format!("{mark}{}", text::one_line(&text[at - lead.len()..], SNIPPET_CHARS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_phrase_and_a_short_passage_rank_first() {
        let terms = Terms::parse("Connection  pool").unwrap();
        let score = |text: &str| terms.score(Kind::Answer, text);
        assert!(score("the connection pool is full") > score("the pool has a connection"));
        assert!(score("the pool has a connection") > score(&format!("pool {} connection", "noise ".repeat(200))));
        assert!(terms.score(Kind::Prompt, "connection pool") > terms.score(Kind::Output, "connection pool"));
    }

    #[test]
    fn a_snippet_shows_the_match_whatever_precedes_it() {
        let text = format!("{}\nÜBER Parsers {}", "İ ẞ ".repeat(100), "more ".repeat(100));
        let snippet = Terms::parse("über parsing").unwrap().snippet(&text);
        assert!(
            snippet.starts_with('…') && snippet.contains("ẞ ÜBER Parsers more") && snippet.ends_with('…'),
            "{snippet}"
        );
    }

    #[test]
    fn an_empty_or_endless_query_is_refused() {
        assert!(Terms::parse(" \n").is_err() && Terms::parse(&"a ".repeat(3000)).is_err());
    }
}
