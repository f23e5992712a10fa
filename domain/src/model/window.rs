//! How much fits in a model's context window.

const MAX_RESULT_BYTES: u64 = 100_000;
const MIN_RESULT_BYTES: u64 = 2000;
const SMALL_TOKENS: u64 = 16_384;
const MIN_REPLY_TOKENS: u64 = 256;
/// Stands in for a window whose size is not known.
const DEFAULT_TOKENS: u64 = 128_000;
const MIN_STATED_TOKENS: u64 = 1000;
/// An overflow of a smaller request is more likely a fault than a limit.
const MIN_GUESSED_TOKENS: u64 = 8000;
/// The ways in which providers name their limit.
const STATED_LIMIT: &str = r"(?i)(?:> ?|\blimit(?: of)? |n_ctx\W+|(?:maximum|max|context)[a-z_' ]{0,30}(?:length|size|window|allowed|len)(?: is| of)?(?: only)?[ (:=]+)(\d[\d,]{3,})";

/// A window's size in tokens; 0 when it is not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window(pub u64);

impl Window {
    /// Whether so little is left that it is time for a summary.
    pub fn is_full(self, used: u64) -> bool {
        self.0 > 0 && used >= self.usable()
    }

    /// Whether a summary should be begun, so as to be ready by then.
    pub fn is_filling(self, used: u64) -> bool {
        self.0 > 0 && used >= self.usable() / 6 * 5
    }

    fn usable(self) -> u64 {
        self.0 - if self.0 > 200_000 { 20_000 } else { self.0 / 5 }
    }

    pub(crate) fn percent(self, hundredths: u64) -> u64 {
        self.0.saturating_mul(hundredths) / 100
    }

    pub(crate) fn or_default_size(self) -> Self {
        if self.0 == 0 { Self(DEFAULT_TOKENS) } else { self }
    }

    /// The smaller window that an overflow of about `used` tokens shows: the one that the provider's `words` name,
    /// or else a guess.
    pub fn after_overflow(self, words: &str, used: u64) -> Option<Self> {
        let pattern = regex_lite::Regex::new(STATED_LIMIT).ok()?;
        let stated = pattern
            .captures(words.rfind('>').map_or(words, |at| &words[at..]))
            .or_else(|| pattern.captures(words))
            .and_then(|found| found[1].replace(',', "").parse().ok());
        // A request past the window that was assumed says nothing about the real one.
        let guess = Some(used / 10 * 9).filter(|guess| *guess >= MIN_GUESSED_TOKENS && (self.0 == 0 || used < self.0));
        let real = stated.filter(|stated| *stated >= MIN_STATED_TOKENS).or(guess)?;
        (self.0 == 0 || real < self.0).then_some(Self(real))
    }

    /// The most that one tool result may add: about an eighth of the window.
    pub(crate) fn result_bytes(self) -> usize {
        let bytes = if self.0 == 0 { MAX_RESULT_BYTES } else { self.0 / 2 };
        bytes.clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES) as usize
    }

    /// The same for each of one step's `calls`, which together stay within about a third of the window.
    pub fn result_bytes_among(self, calls: usize) -> usize {
        let percent = (self.or_default_size().percent(140) / calls.max(1) as u64).max(MIN_RESULT_BYTES);
        self.result_bytes().min(usize::try_from(percent).unwrap_or(usize::MAX))
    }

    /// Whether only the tools that matter most are worth their room.
    pub fn is_small(self) -> bool {
        (1..=SMALL_TOKENS).contains(&self.0)
    }

    /// The most that context files may add to the system prompt: about a sixth of the window.
    pub fn instruction_bytes(self) -> usize {
        if self.0 == 0 { usize::MAX } else { usize::try_from(self.0 / 3 * 2).unwrap_or(usize::MAX) }
    }

    /// The reply limit to ask for. Providers refuse one that, with the input, would pass the window.
    pub fn reply_tokens(self, wanted: Option<u64>, used: u64) -> Option<u64> {
        // `used` is partly a guess, so leave a margin.
        let left = self.0.saturating_sub(used.saturating_add(used / 20)).max(MIN_REPLY_TOKENS);
        wanted.map(|wanted| if self.0 == 0 { wanted } else { wanted.min(left) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_full_a_fifth_or_twenty_thousand_tokens_from_its_end() {
        assert!(!Window(100_000).is_full(79_999) && Window(100_000).is_full(80_000));
        assert!(!Window(1_000_000).is_full(979_999) && Window(1_000_000).is_full(980_000));
        assert!(!Window(0).is_full(u64::MAX));
    }

    #[test]
    fn the_reply_limit_shrinks_to_what_is_left() {
        assert_eq!(Window(200_000).reply_tokens(Some(64_000), 10_000), Some(64_000));
        assert_eq!(Window(200_000).reply_tokens(Some(64_000), 140_000), Some(53_000));
        assert_eq!(Window(0).reply_tokens(Some(64_000), 140_000), Some(64_000));
        assert_eq!(Window(8000).reply_tokens(None, 7000), None);
    }

    #[test]
    fn an_overflow_tells_the_real_window() {
        let real = |words, used| Window(100_000).after_overflow(words, used).map(|window| window.0);
        let stating = [
            "This model's maximum context length is 32768 tokens. However, you requested 40000 tokens",
            "prompt is too long: 40000 tokens > 32768 maximum",
            "input length and `max_tokens` exceed context limit: 30000 + 8192 > 32768",
            "request (40000 tokens) exceeds the available context size (32768 tokens), try increasing it",
            "The input token count (40000) exceeds the maximum number of tokens allowed (32768).",
            "This model's maximum prompt length is 32,768 but the request contains 40000 tokens.",
            "Request too large for a model on tokens per min (TPM): Limit 32768, Requested 40000.",
        ];
        stating.into_iter().for_each(|words| assert_eq!(real(words, 40_000), Some(32_768), "{words}"));
        assert_eq!(real("Your input exceeds the context window", 40_000), Some(36_000));
        assert_eq!([real("too long", 200), real("too long", 105_000), real("1 > 200000 maximum", 40_000)], [None; 3]);
    }
}
