#!/usr/bin/env bash
# Installs real counterparts and tests against them. One that cannot be downloaded is named as skipped.
# Needs micromamba and python3. Downloads are kept in $CRUSH_INTEROP_DIR.
set -euo pipefail
cd "$(dirname "$0")/.."

export CRUSH_INTEROP_DIR=${CRUSH_INTEROP_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/crush-rs-interop}
dir=$CRUSH_INTEROP_DIR
mkdir -p "$dir"

conda_install() {
    local name=$1 package=$2 program=$3
    [[ -x $dir/$name/bin/$program ]] || micromamba create -y -q -p "$dir/$name" -c conda-forge "$package"
}

install_go_crush() {
    conda_install crush crush=0.46.1 crush
}

pip_install() {
    python3 -m venv "$dir/python" && "$dir/python/bin/pip" install -q "$@"
}

install_vendor_sdks() {
    pip_install anthropic botocore google-genai jsonschema openai
}

download_model() {
    pip_install huggingface_hub &&
        "$dir/python/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct \
            --include '*.json' --include model.safetensors --local-dir "$dir/smol"
}

# The model is published as safetensors, and Ollama is the lightest tool that makes GGUF of it.
convert_model() (
    cd "$dir" || exit
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    export HOME=$dir/ollama-home OLLAMA_HOST=127.0.0.1:$port OLLAMA_NO_CLOUD=1
    mkdir -p "$HOME"
    ollama/bin/ollama serve &
    server=$!
    trap 'kill "$server"; wait "$server"; rm -rf "$dir/ollama-home"' EXIT
    for _ in {1..60}; do
        ollama/bin/ollama list && break
        sleep 1
    done
    echo 'FROM ./smol' >Modelfile
    ollama/bin/ollama create smol &&
        llama/bin/llama-quantize "$(ollama/bin/ollama show smol --modelfile | sed -n 's/^FROM //p')" partial.gguf Q8_0 &&
        mv partial.gguf smol.gguf
)

install_llama_server() {
    conda_install llama 'llama.cpp=*=cpu*' llama-server || return
    [[ -f $dir/smol.gguf ]] && return
    conda_install ollama 'ollama=*=cpu*' ollama && download_model || return
    # Only a failed download is a reason to skip; a missing model now fails the test.
    convert_model || true
}

install_ollama() {
    install_llama_server && conda_install ollama 'ollama=*=cpu*' ollama
}

install_node_packages() {
    conda_install node nodejs=22 node &&
        PATH=$dir/node/bin:$PATH npm install --no-audit --prefix "$dir/npm" "$@"
}

install_mcp_everything() {
    install_node_packages @modelcontextprotocol/server-everything@2026.8.31
}

install_mcp_sdk() {
    conda_install node nodejs=22 node &&
        PATH=$dir/node/bin:$PATH npm install --no-audit --prefix "$dir/mcp-sdk" \
            @modelcontextprotocol/server@2.6.0 @modelcontextprotocol/node@2.1.2 zod@4
}

install_mcp_conformance() {
    install_node_packages @modelcontextprotocol/conformance@0.1.16
}

install_acp_client() {
    install_node_packages @agentclientprotocol/sdk@2.12.1 ajv@8 zod@4
}

install_pyright() {
    install_node_packages pyright
}

install_typescript() {
    install_node_packages typescript-language-server@5.3.0 typescript@5
}

# TypeScript 7 cannot share a folder with the older version above.
install_tsc() {
    conda_install node nodejs=22 node &&
        PATH=$dir/node/bin:$PATH npm install --no-audit --prefix "$dir/typescript7" typescript@7
}

install_gopls() {
    [[ -x $dir/go/bin/gopls ]] || micromamba create -y -q -p "$dir/go" -c conda-forge gopls go-nocgo
}

install_agentsview() {
    pip_install agentsview==0.46.1
}

# Harbor needs a newer Python than many systems have.
install_harbor() {
    conda_install harbor python=3.12 python && "$dir/harbor/bin/python" -m pip install -q harbor==0.26.0
}

# The tests run each package's native program, so no install script is needed.
install_agent() {
    conda_install node nodejs=22 node &&
        PATH=$dir/node/bin:$PATH npm install --no-audit --ignore-scripts --prefix "$dir/$1" "$2"
}

install_claude_code() {
    install_agent claude-code @anthropic-ai/claude-code@2.1.358
}

install_codex() {
    install_agent codex @openai/codex@0.177.3
}

# The server refuses to run as root, and another user cannot enter root's cache, so root gets Debian's.
install_postgres() {
    if ((EUID)); then
        conda_install postgres postgresql postgres
        return
    fi
    compgen -G '/usr/lib/postgresql/*/bin/postgres' || (apt-get update -qq && apt-get install -y -qq postgresql) || return
    local versions=(/usr/lib/postgresql/*)
    ln -sfn "${versions[-1]}" "$dir/postgres"
}

tests=(postgres:: go_crush:: llama_server:: ollama:: vendor_sdks:: mcp_everything:: mcp_conformance::the_core)
tests+=(language_servers::{pyright,typescript,tsc,gopls} other_agents::{claude_code,codex} agentsview:: acp_client::)
tests+=(harbor:: mcp_sdk:: claude_code::)
filters=()
for test in "${tests[@]}"; do
    counterpart=${test#language_servers::}
    counterpart=${counterpart#other_agents::}
    counterpart=${counterpart%%::*}
    if "install_$counterpart" >"$dir/$counterpart.log" 2>&1; then
        filters+=("interop::$test")
        [[ $counterpart != postgres ]] || filters+=(store::on_postgres::)
    else
        echo "SKIPPED $counterpart: it could not be downloaded: $(tail -n 1 "$dir/$counterpart.log")"
    fi
done
if ((${#filters[@]})); then
    cargo test --locked --workspace --test suite -- --ignored --test-threads=1 "${filters[@]}"
fi
