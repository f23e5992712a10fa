//! One suite for each port that has several adapters.
