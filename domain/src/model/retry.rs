//! What to do when a request to a model fails.

use std::time::Duration;

use super::ModelRef;

/// A provider that asks for a longer wait has a spent quota, not a brief limit.
pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The kinds of failure that call for different reactions.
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
    /// The provider refuses the definition of one tool, which the error names.
    OneToolRejected,
    /// The provider does not know one of the [`Extensions`](super::family::Extensions) that the request used.
    ExtensionRejected,
    /// The server wants the user and the model to take turns, also after a tool's result.
    RoleOrderRejected,
    /// Anything else that asking again will not fix.
    Rejected,
}

impl ErrorKind {
    /// How often the same request is worth sending again.
    pub fn max_retries(self) -> u32 {
        match self {
            Self::RateLimited | Self::Server => 5,
            Self::Interrupted => 3,
            Self::Unreachable | Self::Stalled => 2,
            _ => 0,
        }
    }

    /// Whether the provider is at fault and not the request, so that another provider may well serve it.
    fn calls_for_fallback(self) -> bool {
        self == Self::QuotaSpent || self.max_retries() > 0
    }

    /// The change to a request that would avoid this error, if there is one.
    fn reduction(self) -> Option<Reduction> {
        match self {
            Self::ToolsRejected => Some(Reduction::DropTools),
            Self::OneToolRejected => Some(Reduction::DropOneTool),
            Self::ExtensionRejected => Some(Reduction::DropExtensions),
            Self::RoleOrderRejected => Some(Reduction::AlternateRoles),
            Self::ImageRejected => Some(Reduction::DropImages),
            Self::ReasoningRejected => Some(Reduction::DropReasoning),
            Self::ContextOverflow => Some(Reduction::Shorten),
            _ => None,
        }
    }
}

/// A way to leave out of a request what its provider has refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    DropTools,
    DropOneTool,
    DropExtensions,
    AlternateRoles,
    DropImages,
    DropReasoning,
    Shorten,
}

/// What to do after an attempt has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecoveryStep {
    /// Run the key's command again, or renew the token.
    RefreshKey,
    SignIn,
    /// Send the same request again after a pause. Retries are counted from 1.
    Wait {
        retry: u32,
        pause: Duration,
    },
    Reduce(Reduction),
    /// Move to the next of the user's fallback models.
    FallBack,
    GiveUp,
}

/// Remembers what has been tried for one request, and decides what to try next.
#[derive(Debug, Default)]
pub struct Recovery {
    tried: Tried,
    failed_models: Vec<ModelRef>,
}

/// What has been tried since the request, or its model, last changed.
#[derive(Debug, Default)]
struct Tried {
    retries: u32,
    has_refreshed_key: bool,
    has_signed_in: bool,
}

impl Recovery {
    /// Returns the next step after an error. If that step turns out not to help, call this again with the same error.
    ///
    /// `retry_after` is the wait that the provider has asked for, and `reductions` are those that the request allows.
    /// `jitter` is a random number from 0 to 1, which spreads out clients that failed together.
    pub fn next_step(
        &mut self,
        error: ErrorKind,
        retry_after: Option<Duration>,
        reductions: &[Reduction],
        jitter: f64,
    ) -> RecoveryStep {
        if error == ErrorKind::Unauthorized && !self.tried.has_refreshed_key {
            self.tried.has_refreshed_key = true;
            return RecoveryStep::RefreshKey;
        }
        if error == ErrorKind::Unauthorized && !self.tried.has_signed_in {
            self.tried.has_signed_in = true;
            return RecoveryStep::SignIn;
        }
        self.tried.retries += 1;
        let retry = self.tried.retries;
        if retry <= error.max_retries() {
            let pause = retry_after.unwrap_or_else(|| back_off(retry, jitter));
            if pause <= LONGEST_WAIT {
                return RecoveryStep::Wait { retry, pause };
            }
        }
        let step = match error.reduction() {
            Some(reduction) if reductions.contains(&reduction) => RecoveryStep::Reduce(reduction),
            _ if error.calls_for_fallback() => RecoveryStep::FallBack,
            _ => return RecoveryStep::GiveUp,
        };
        self.tried = Tried::default();
        step
    }

    /// Records that a model has failed, and returns all that have, so that none is tried as a fallback again.
    pub fn record_failed_model(&mut self, model: ModelRef) -> &[ModelRef] {
        self.failed_models.push(model);
        &self.failed_models
    }
}

/// The pause doubles with each retry, starting at one second. Jitter shortens it by up to a quarter.
fn back_off(retry: u32, jitter: f64) -> Duration {
    Duration::from_millis(500 << retry).mul_f64(0.75 + jitter.clamp(0.0, 1.0) / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_step(error: ErrorKind, retry_after: Option<Duration>, jitter: f64) -> RecoveryStep {
        Recovery::default().next_step(error, retry_after, &[], jitter)
    }

    fn wait(retry: u32, milliseconds: u64) -> RecoveryStep {
        RecoveryStep::Wait { retry, pause: Duration::from_millis(milliseconds) }
    }

    #[test]
    fn pauses_double_and_start_again_with_a_fallback() {
        let mut recovery = Recovery::default();
        let steps = [(); 7].map(|()| recovery.next_step(ErrorKind::Server, None, &[], 1.0));
        let expected = [
            wait(1, 1000),
            wait(2, 2000),
            wait(3, 4000),
            wait(4, 8000),
            wait(5, 16_000),
            RecoveryStep::FallBack,
            wait(1, 1000),
        ];
        assert_eq!(steps, expected);
        assert_eq!(first_step(ErrorKind::Server, None, 0.0), wait(1, 750));
    }

    #[test]
    fn the_providers_wait_is_honoured_unless_it_is_long() {
        let after = |seconds| first_step(ErrorKind::RateLimited, Some(Duration::from_secs(seconds)), 0.5);
        assert_eq!(after(7), wait(1, 7000));
        assert_eq!(after(86_400), RecoveryStep::FallBack);
    }

    #[test]
    fn a_spent_quota_is_not_retried() {
        assert_eq!(first_step(ErrorKind::QuotaSpent, Some(Duration::ZERO), 0.0), RecoveryStep::FallBack);
    }

    #[test]
    fn a_rejected_key_is_refreshed_once_and_never_sends_the_request_elsewhere() {
        let mut recovery = Recovery::default();
        let steps = [(); 3].map(|()| recovery.next_step(ErrorKind::Unauthorized, None, &[], 0.0));
        assert_eq!(steps, [RecoveryStep::RefreshKey, RecoveryStep::SignIn, RecoveryStep::GiveUp]);
    }

    #[test]
    fn only_what_the_request_holds_can_be_left_out() {
        let step = |reductions| Recovery::default().next_step(ErrorKind::ImageRejected, None, reductions, 0.0);
        assert_eq!(step(&[Reduction::DropImages]), RecoveryStep::Reduce(Reduction::DropImages));
        assert_eq!(step(&[Reduction::DropTools]), RecoveryStep::GiveUp);
    }
}
