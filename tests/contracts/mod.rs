//! Contract tests: each port that has several adapters has one suite, which every adapter must pass.

mod mcp;
mod provider;
mod store;
