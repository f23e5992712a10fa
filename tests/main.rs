//! Every test that spans crates, linked into one binary to keep the build quick.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod architecture;
mod binary;
mod contracts;
mod engine;
mod interop;
mod kit;
