#!/usr/bin/env bash
# Measures what a 30-line crushrc and 200 skills add to start-up. Needs hyperfine.
# Usage: tests/bench_startup.sh [BINARY]   (default: a fresh release build)
set -euo pipefail

if (($#)); then
    crush=$(realpath "$1")
else
    cd "$(dirname "$0")/.."
    cargo build --locked --release
    crush=$PWD/target/release/crush
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{project,plain,crushrc/.config/crush}

for n in {1..5}; do
    cat <<EOF
provider add local$n --type openai-compat --base-url "http://\${MODEL_HOST:-localhost}:808$n/v1"
model add local$n/model --name "Model $n" --context-window 128000 --price-input 0.$n
mcp add server$n --command node --args "\$HOME/server$n.js" --env NODE_ENV production
hook add PreToolUse --name guard$n --matcher '^bash\$' --command ./guard$n.sh
if [[ -d \$HOME ]]; then permissions allow "bash(make target$n *)"; fi
option context-path "docs/rules$n.md"
EOF
done >"$scratch/crushrc/.config/crush/crushrc"

for n in {1..200}; do
    folder=$scratch/skills/.config/crush/skills/skill-$n
    mkdir -p "$folder"
    {
        printf -- '---\nname: skill-%s\nlicense: MIT\nmetadata:\n  version: "1.%s"\n' "$n" "$n"
        printf 'description: Handles task %s from start to end. Use it when the user asks for that task, its files or its checks.\n---\n' "$n"
        seq -f 'Step %g of the instructions, which only matter once the skill is used.' 60
    } >"$folder/SKILL.md"
done

# `session list` loads all that a run loads, and then has nothing to do.
cd "$scratch/project"
hyperfine --shell=none --warmup 20 --runs 200 --parameter-list home plain,crushrc,skills --command-name '{home}' \
    "env -i HOME=$scratch/{home} PATH=/usr/bin:/bin $crush session list"
