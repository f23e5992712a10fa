//! A model's context window, and the budgets that follow from its size.

/// The bounds on the size of one tool result, whatever the window.
const MAX_RESULT_BYTES: u64 = 100_000;
const MIN_RESULT_BYTES: u64 = 2000;
/// A window of up to this size counts as small.
const SMALL_TOKENS: u64 = 16_384;
const MIN_REPLY_TOKENS: u64 = 256;
/// The size that is assumed for a window whose size is not known.
const DEFAULT_TOKENS: u64 = 128_000;
/// A smaller number in a provider's error is not believed to be its limit.
const MIN_STATED_TOKENS: u64 = 1000;
/// An overflow of a smaller request is more likely a fault than a limit.
const MIN_GUESSED_TOKENS: u64 = 8000;
/// Matches the ways in which providers' errors name their limit, and captures the number.
const STATED_LIMIT: &str = r"(?i)(?:> ?|\blimit(?: of)? |n_ctx\W+|(?:maximum|max|context)[a-z_' ]{0,30}(?:length|size|window|allowed|len)(?: is| of)?(?: only)?[ (:=]+)(\d[\d,]{3,})";

/// The size of a context window in tokens, or 0 if it is not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window(pub u64);

impl Window {
    /// Whether so little is left after `used` tokens that the conversation must be summarised.
    pub fn is_full(self, used: u64) -> bool {
        self.is_known() && used >= self.usable()
    }

    /// Whether a summary should be started now, so that it is ready when the window is full.
    pub fn is_filling(self, used: u64) -> bool {
        self.is_known() && used >= self.usable() / 6 * 5
    }

    /// Whether the window is so small that only the core tools are worth describing.
    pub fn is_small(self) -> bool {
        self.is_known() && self.0 <= SMALL_TOKENS
    }

    fn is_known(self) -> bool {
        self.0 > 0
    }

    /// This window, cut down to `limit`. A limit of 0 is none.
    pub(crate) fn at_most(self, limit: Option<u64>) -> Self {
        match limit {
            Some(limit) if limit > 0 && (limit < self.0 || !self.is_known()) => Self(limit),
            _ => self,
        }
    }

    /// The tokens that a conversation may take. The rest is kept free for the reply.
    fn usable(self) -> u64 {
        let reserved = if self.0 > 200_000 { 20_000 } else { self.0 / 5 };
        self.0 - reserved
    }

    /// This percentage of the window's tokens.
    pub(crate) fn percent(self, percent: u64) -> u64 {
        self.0.saturating_mul(percent) / 100
    }

    /// This window, or one of the default size if its size is not known.
    pub(crate) fn or_default_size(self) -> Self {
        if self.is_known() { self } else { Self(DEFAULT_TOKENS) }
    }

    /// The real window, after a provider has refused a request of about `used` tokens as too long.
    ///
    /// It is the limit that the provider's `error` names, or else a guess. Returns `None` if the error does not show
    /// the window to be smaller than this one.
    pub fn after_overflow(self, error: &str, used: u64) -> Option<Self> {
        let real = stated_limit(error).or(self.guessed_limit(used))?;
        if self.is_known() && real >= self.0 {
            return None;
        }
        Some(Self(real))
    }

    fn guessed_limit(self, used: u64) -> Option<u64> {
        // A request that was past the assumed window anyway says nothing about the real one.
        if self.is_known() && used >= self.0 {
            return None;
        }
        let guess = used / 10 * 9;
        (guess >= MIN_GUESSED_TOKENS).then_some(guess)
    }

    /// The most bytes that one tool result may add. At four bytes a token, this is about an eighth of the window.
    pub(crate) fn result_bytes(self) -> usize {
        let bytes = if self.is_known() { self.0 / 2 } else { MAX_RESULT_BYTES };
        bytes.clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES) as usize
    }

    /// The most bytes that each result may add when one step makes several `calls`. Together they stay within about a
    /// third of the window.
    pub fn result_bytes_among(self, calls: usize) -> usize {
        let total_bytes = self.or_default_size().percent(140);
        let share = (total_bytes / calls.max(1) as u64).max(MIN_RESULT_BYTES);
        self.result_bytes().min(usize::try_from(share).unwrap_or(usize::MAX))
    }

    /// The most bytes that context files may add to the system prompt, which is about a sixth of the window.
    pub fn instruction_bytes(self) -> usize {
        if !self.is_known() {
            return usize::MAX;
        }
        usize::try_from(self.0 / 3 * 2).unwrap_or(usize::MAX)
    }

    /// The reply limit to ask for. Providers refuse a limit that, together with the input, would pass the window.
    pub fn reply_tokens(self, wanted: Option<u64>, used: u64) -> Option<u64> {
        let wanted = wanted?;
        if !self.is_known() {
            return Some(wanted);
        }
        // `used` is partly an estimate, so a twentieth is added as a margin.
        let left = self.0.saturating_sub(used.saturating_add(used / 20));
        Some(wanted.min(left.max(MIN_REPLY_TOKENS)))
    }
}

/// The limit in tokens that a provider's error names, if it names a plausible one.
fn stated_limit(error: &str) -> Option<u64> {
    let pattern = regex_lite::Regex::new(STATED_LIMIT).ok()?;
    // In "limit: 30000 + 8192 > 32768" the limit is the number after the last `>`, so that part is tried first.
    let ending = error.rfind('>').map_or(error, |index| &error[index..]);
    let captures = pattern.captures(ending).or_else(|| pattern.captures(error))?;
    let limit = captures[1].replace(',', "").parse().ok()?;
    (limit >= MIN_STATED_TOKENS).then_some(limit)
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
        let real = |error, used| Window(100_000).after_overflow(error, used).map(|window| window.0);
        let errors = [
            "This model's maximum context length is 32768 tokens. However, you requested 40000 tokens",
            "prompt is too long: 40000 tokens > 32768 maximum",
            "input length and `max_tokens` exceed context limit: 30000 + 8192 > 32768",
            "request (40000 tokens) exceeds the available context size (32768 tokens), try increasing it",
            "The input token count (40000) exceeds the maximum number of tokens allowed (32768).",
            "This model's maximum prompt length is 32,768 but the request contains 40000 tokens.",
            "Request too large for a model on tokens per min (TPM): Limit 32768, Requested 40000.",
        ];
        for error in errors {
            assert_eq!(real(error, 40_000), Some(32_768), "{error}");
        }
        assert_eq!(real("Your input exceeds the context window", 40_000), Some(36_000));
        assert_eq!([real("too long", 200), real("too long", 105_000), real("1 > 200000 maximum", 40_000)], [None; 3]);
    }
}
