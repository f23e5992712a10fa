//! Child processes that end when we do.
