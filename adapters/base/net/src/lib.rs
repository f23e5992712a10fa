//! The HTTP client and server-sent events.
