//! File and search tools.
