//! Model provider APIs and the catalog.
