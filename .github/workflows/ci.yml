name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - name: Allow the user namespaces that the sandbox's tests need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The script installs system packages, so it runs as root.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run
