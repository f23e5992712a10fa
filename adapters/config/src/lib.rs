//! Settings, trust and context files on disk.
