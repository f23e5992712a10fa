//! What to do when a request to a model fails.

use std::time::Duration;

/// A provider that asks for a longer wait has a spent quota, not a brief limit.
pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// No connection could be made.
    Unreachable,
    /// The reply broke off before its end.
    Interrupted,
    /// Nothing arrived for the length of the idle timeout.
    Stalled,
    /// A brief rate limit.
    RateLimited,
    /// A fault or an overload on the provider's side.
    Server,
    /// Credit or a long-lived quota is used up.
    QuotaSpent,
    /// The key is missing or wrong.
    Unauthorized,
    /// The provider knows no such model or path.
    NotFound,
    /// The request does not fit the model's window.
    ContextOverflow,
    /// The provider refuses an image in the request.
    ImageRejected,
    /// The provider refuses replayed reasoning or its signature.
    ReasoningRejected,
    /// The model, or its server, takes no tools.
    ToolsRejected,
    /// Anything else that asking again will not mend.
    Rejected,
}

impl ErrorKind {
    /// Whether the provider, and not the request, is at fault, so that another may well serve it.
    pub fn calls_for_fallback(self) -> bool {
        self == Self::QuotaSpent || self.max_retries() > 0
    }

    /// How often the same request is worth sending again.
    pub fn max_retries(self) -> u32 {
        match self {
            Self::RateLimited | Self::Server => 5,
            Self::Interrupted => 3,
            Self::Unreachable | Self::Stalled => 2,
            _ => 0,
        }
    }
}

/// The pause before retry number `retry`, counted from 1, or `None` to give up.
/// `jitter`, from 0 to 1, spreads out clients that failed together.
pub fn pause(kind: ErrorKind, retry: u32, retry_after: Option<Duration>, jitter: f64) -> Option<Duration> {
    if retry > kind.max_retries() {
        return None;
    }
    let back_off = || Duration::from_millis(500 << retry).mul_f64(0.75 + jitter.clamp(0.0, 1.0) / 4.0);
    Some(retry_after.unwrap_or_else(back_off)).filter(|wait| *wait <= LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_and_then_end() {
        let pauses: Vec<_> =
            (1..9).map_while(|n| pause(ErrorKind::Server, n, None, 1.0)).map(|p| p.as_secs()).collect();
        assert_eq!(pauses, [1, 2, 4, 8, 16]);
        assert_eq!(pause(ErrorKind::Server, 1, None, 0.0), Some(Duration::from_millis(750)));
    }

    #[test]
    fn the_providers_wait_is_honoured_unless_it_is_long() {
        let wait = |seconds| pause(ErrorKind::RateLimited, 1, Some(Duration::from_secs(seconds)), 0.5);
        assert_eq!(wait(7), Some(Duration::from_secs(7)));
        assert_eq!(wait(86_400), None);
    }

    #[test]
    fn a_spent_quota_is_not_retried() {
        assert_eq!(pause(ErrorKind::QuotaSpent, 1, Some(Duration::ZERO), 0.0), None);
    }
}
