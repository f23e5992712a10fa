//! A recall query, and how passages are ranked against it. A query is a list of words that must all be present; it has
//! no operators.

use super::hit::Kind;
use crate::failure::{self, Failure};
use crate::text;

/// The greatest length of a query.
const MAX_BYTES: usize = 4096;
const SNIPPET_CHARS: usize = 200;
/// How much of the text before a match a snippet shows.
const LEAD_BYTES: usize = 60;
/// Matches count for less in a passage that is longer than this, and for more in a shorter one.
const TYPICAL_PASSAGE_BYTES: f64 = 400.0;

/// A parsed query.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    /// The query as it was typed, in lower case and with single spaces.
    whole: String,
    /// Each word without its likely ending, because the index also matches other forms of the word.
    stems: Vec<String>,
}

impl Terms {
    pub fn parse(query: &str) -> Result<Self, Failure> {
        if query.len() > MAX_BYTES {
            return Err(invalid(format!("the query is over {MAX_BYTES} bytes")).hint("give a few telling words"));
        }
        let whole = fold_case(&text::one_line(query, MAX_BYTES));
        if whole.is_empty() {
            return Err(invalid("the query is empty").hint("give words to search for"));
        }
        let words = whole.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut stems: Vec<_> = words.map(|word| stem(word).to_owned()).collect();
        // A query of punctuation alone is searched for as it is.
        if stems.is_empty() {
            stems.push(whole.clone());
        }
        Ok(Self { whole, stems })
    }

    /// The query as it was typed, in lower case and with single spaces.
    pub fn whole(&self) -> &str {
        &self.whole
    }

    /// Whether `text` holds every word of the query. This serves for text that is not in the index.
    pub fn are_all_in(&self, text: &str) -> bool {
        let text = fold_case(text);
        self.stems.iter().all(|stem| text.contains(stem))
    }

    /// How well a passage matches; higher is better. As in BM25, a word counts for less as it repeats and as the
    /// passage grows. The score doubles if the passage holds the query just as it was typed.
    pub fn score(&self, kind: Kind, text: &str) -> f64 {
        let damping = 0.3 + 0.9 * text.len() as f64 / TYPICAL_PASSAGE_BYTES;
        let text = fold_case(text);
        let mut word_score = 0.0;
        for stem in &self.stems {
            // The index has matched some form of every word, even where its stem is not found.
            let count = memchr::memmem::find_iter(text.as_bytes(), stem).count().max(1) as f64;
            word_score += count / (count + damping);
        }
        let phrase_bonus = if text.contains(&self.whole) { 2.0 } else { 1.0 };
        weight(kind) * phrase_bonus * word_score
    }

    /// One line of `text` around the match.
    pub fn snippet(&self, text: &str) -> String {
        let start = self.best_match(text).unwrap_or(0);
        let mut lead = text::tail(&text[..start], LEAD_BYTES);
        let is_cut = lead.len() < start;
        // The first word of a lead that was cut is probably incomplete.
        if is_cut && let Some((_, whole_words)) = lead.split_once(char::is_whitespace) {
            lead = whole_words;
        }
        let ellipsis = if is_cut { "…" } else { "" };
        format!("{ellipsis}{}", text::one_line(&text[start - lead.len()..], SNIPPET_CHARS))
    }

    /// The offset in `text` of the whole query, or else of the longest of its words.
    fn best_match(&self, text: &str) -> Option<usize> {
        let text = fold_case(text);
        if let Some(offset) = text.find(&self.whole) {
            return Some(offset);
        }
        let (_, offset) = self.stems.iter().filter_map(|stem| Some((stem.len(), text.find(stem)?))).max()?;
        Some(offset)
    }
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(message).of(failure::Kind::Invalid)
}

/// What people and models said counts for more than what tools did.
fn weight(kind: Kind) -> f64 {
    match kind {
        Kind::Prompt => 1.5,
        Kind::Answer => 1.3,
        Kind::Title => 1.2,
        Kind::Call => 1.0,
        Kind::Output => 0.9,
    }
}

/// Removes a common English ending from `word`, unless too little would be left.
fn stem(word: &str) -> &str {
    match ["ing", "ed", "es", "s", "e", "y"].iter().find_map(|ending| word.strip_suffix(ending)) {
        Some(stem) if stem.len() >= 4 => stem,
        _ => word,
    }
}

/// Puts `text` in lower case, except for letters whose length in bytes would change. So an offset in the result is
/// valid in `text` too.
fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let fold = |c: char| match c.to_lowercase().next() {
        Some(lower) if lower.len_utf8() == c.len_utf8() => lower,
        _ => c,
    };
    text.chars().map(fold).collect()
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
