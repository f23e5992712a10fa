//! One suite for each port that has several adapters.

mod mcp;
mod provider;
mod store;
