#!/usr/bin/env bash
# Lints the product for Windows, or for the targets given. This checks Rust's types, and neither C nor linking.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/crush-rs-targets
version=$(rustc -V | cut -d' ' -f2)
mkdir -p "$cache"

# Stands in for a C compiler and an archiver: it only makes the files that it is asked for.
cat >"$cache/stub" <<'STUB'
#!/bin/sh
for word; do
    case $word in
    -Fo*) : >"${word#-Fo}" ;;
    -out:*) : >"${word#-out:}" ;;
    *.a | *.o) [ -e "$word" ] || : >"$word" ;;
    esac
done
STUB
chmod +x "$cache/stub"

for target in "${@:-x86_64-pc-windows-msvc}"; do
    name=${target//-/_}
    variables=("CC_$name=$cache/stub" "AR_$name=$cache/stub")
    flags=()
    if [[ $target == *-windows-msvc ]]; then
        root=$cache/$target-$version
        [[ -d $root ]] || CONDA_OVERRIDE_WIN=10 micromamba create -y -q -p "$root" --no-deps -c conda-forge "rust-std-$target=$version"
        variables+=("CARGO_TARGET_${name^^}_RUSTFLAGS=--sysroot=$root")
    else
        root=$cache/source-$version
        [[ -d $root ]] || micromamba create -y -q -p "$root" --no-deps -c conda-forge "rust-src=$version"
        variables+=(RUSTC_BOOTSTRAP=1 "__CARGO_TESTS_ONLY_SRC_ROOT=$root/lib/rustlib/src/rust/library")
        flags=(-Zbuild-std)
    fi
    env "${variables[@]}" cargo clippy --locked --workspace --keep-going --target "$target" "${flags[@]}" -- -D warnings
done
