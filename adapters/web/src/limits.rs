//! Limits on the counts that a model asks for, and on how long a call may wait.

use std::time::Duration;

use crush_ports::tool::{ToolContext, ToolError};

/// The default and the maximum of a numeric argument.
pub(crate) struct Bounds {
    pub(crate) default: u64,
    pub(crate) max: u64,
}

impl Bounds {
    /// Returns the value to use. Models write 0 when they mean the default.
    pub(crate) fn apply(&self, asked: Option<u64>) -> u64 {
        match asked {
            None | Some(0) => self.default,
            Some(asked) => asked.min(self.max),
        }
    }
}

/// Runs `work`, and fails if the call is canceled or `seconds` pass first.
pub(crate) async fn with_timeout<T>(
    seconds: u64,
    context: &ToolContext,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let timed = tokio::time::timeout(Duration::from_secs(seconds), work);
    match context.cancel.run_until_cancelled(timed).await {
        Some(Ok(result)) => result,
        Some(Err(_)) => Err(format!("Timed out after {seconds} s.").into()),
        None => Err("Cancelled by the user.".into()),
    }
}
