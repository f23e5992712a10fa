#!/usr/bin/env bash
# Fuzzes each target, or those named, for SECONDS_EACH (600). A finding is left in tests/fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz

# The parsers have no unsafe code, so no sanitizer is needed, and with none a stable compiler will do.
fuzz() { cargo fuzz "$1" --fuzz-dir . --dev --sanitizer none --features libfuzzer "${@:2}"; }
export CARGO_PROFILE_DEV_OPT_LEVEL=1 CARGO_PROFILE_DEV_DEBUG=false

(($#)) || set -- seeds/*
for target in "${@##*/}"; do
    corpus=../../target/fuzz-corpus/$target
    mkdir -p "$corpus"
    fuzz run "$target" "$corpus" "seeds/$target" -- "-max_total_time=${SECONDS_EACH:-600}" -timeout=10 -max_len=4096
done
