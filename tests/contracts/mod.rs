//! One suite for each port that has several adapters.

mod provider;
mod store;
