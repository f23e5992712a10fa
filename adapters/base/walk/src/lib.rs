//! Directory walks under one set of ignore rules.
