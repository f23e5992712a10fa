//! The tools that a model calls, and the rules that they share.

pub mod builtin;
pub mod code;
pub mod custom;
pub mod deferral;
pub mod edit;
pub mod integration;
pub mod long_output;
pub mod masking;
pub mod mcp;
