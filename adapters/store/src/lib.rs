//! Session stores and the project list.
