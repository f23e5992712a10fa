//! A Bash interpreter and `jq`.
