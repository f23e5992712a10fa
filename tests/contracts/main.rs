//! One suite for each port that has several adapters.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod provider;
mod store;
