//! The project of the comparison: a small web shop. Each text has a marker word in capitals.

use serde_json::{Value, json};

use crate::kit::Machine;

const FILES: [(&str, &str); 21] = [
    (
        "CLAUDE.md",
        "# Shop\n\nPrices are in cents. ROOT_MEMORY\n\n<!-- For maintainers: HTML_COMMENT -->\n\nSee @docs/style.md and `@docs/old.md`.\n",
    ),
    ("docs/style.md", "Use two spaces. IMPORTED_FILE\n"),
    ("docs/old.md", "Use tabs. QUOTED_IMPORT\n"),
    (".claude/CLAUDE.md", "Ask before a release. FOLDER_MEMORY\n"),
    ("CLAUDE.local.md", "My database is on port 5433. LOCAL_MEMORY\n"),
    ("src/api/CLAUDE.md", "Handlers return JSON. SUBFOLDER_MEMORY\n"),
    ("src/ui/CLAUDE.md", "Components are functions. UNVISITED_MEMORY\n"),
    (".claude/rules/testing.md", "Every fix has a test. PLAIN_RULE\n"),
    (".claude/rules/api.md", "---\npaths:\n  - \"src/api/**/*.ts\"\n---\nValidate all input. MATCHING_RULE\n"),
    (".claude/rules/styles.md", "---\npaths: \"**/*.{css,scss}\"\n---\nUse rem. UNMATCHED_RULE\n"),
    (
        ".claude/skills/migrate/SKILL.md",
        "---\nname: migrate\ndescription: Writes a migration. SKILL_DESCRIPTION\n---\nNumber the file. SKILL_BODY\n",
    ),
    (
        ".claude/agents/reviewer.md",
        "---\nname: reviewer\ndescription: Reviews a change. AGENT_DESCRIPTION\ntools: Read, Grep\n---\nLook for lost cents. AGENT_BODY\n",
    ),
    (
        ".claude/commands/ship.md",
        "---\ndescription: Ships a service\nallowed-tools: Bash(cat *)\n---\nShip FIRST=$0 to SECOND=$1 with ALL=$ARGUMENTS at !`cat VERSION` now. COMMAND_BODY\n",
    ),
    ("VERSION", "SHELL_OUTPUT\n"),
    ("src/api/cart.ts", "let total = 0;\nlet tax = 0;\nlet fee = 0;\n"),
    ("secrets/prices.txt", "wholesale\n"),
    ("Makefile", "test lint deploy clean:\n\t@echo made $@\n"),
    (".mcp.json", r#"{"mcpServers": {"stock": {"command": "python3", "args": ["tools/stock.py"]}}}"#),
    ("tools/stock.py", STOCK_SERVER),
    (".claude/hooks/log.py", LOG_HOOK),
    (".claude/hooks/steer.py", STEER_HOOK),
];

const STOCK_SERVER: &str = r#"import json, sys
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("count", "order", "wipe")]
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "stock", "version": "1"}},
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "7 left"}]},
}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        method = request["method"]
        answer = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"#;

/// Logs each event, with the variables that it finds and, at the end, the calls that the transcript holds.
const LOG_HOOK: &str = r#"import json, os, sys
event = json.load(sys.stdin)
event["env"] = {name: os.environ.get(name) for name in ("CLAUDE_PROJECT_DIR", "SHOP_STAGE")}
event["env"]["has_env_file"] = "CLAUDE_ENV_FILE" in os.environ
if event["hook_event_name"] == "SessionEnd":
    lines = [json.loads(line) for line in open(event["transcript_path"])]
    blocks = [block for line in lines if line["type"] == "assistant" for block in line["message"]["content"]]
    event["transcript"] = " ".join(block.get("name") or block["text"] for block in blocks)
print(json.dumps(event), file=open(os.path.expanduser("~/events"), "a"))
"#;

/// Gives each kind of answer, for the calls that ask for it.
const STEER_HOOK: &str = r#"import json, os, sys
event = json.load(sys.stdin)
name = event["hook_event_name"]
command = event.get("tool_input", {}).get("command")
def answer(**fields):
    print(json.dumps({"hookSpecificOutput": {"hookEventName": name, **fields}}))
if name == "SessionStart":
    print("export SHOP_BRANCH=FROM_ENV_FILE", file=open(os.environ["CLAUDE_ENV_FILE"], "a"))
    print("START_CONTEXT")
elif name == "PreToolUse" and command == "echo forbidden":
    print("BLOCK_REASON", file=sys.stderr)
    sys.exit(2)
elif name == "PreToolUse" and command == "echo old":
    answer(updatedInput={**event["tool_input"], "command": "echo REWRITTEN_INPUT"})
elif name == "PostToolUse" and command == "echo verbose":
    answer(updatedToolOutput={**event["tool_response"], "stdout": "REPLACED_OUTPUT"}, additionalContext="TOOL_CONTEXT")
"#;

const LOGGED_EVENTS: &str = "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
    PostToolUseFailure SubagentStart SubagentStop Stop SessionEnd";

pub(super) fn write(machine: &Machine) {
    for (path, text) in FILES {
        machine.write(path, text);
    }
    machine.write(".claude/settings.json", shared_settings().to_string());
    let local = json!({
        "enableAllProjectMcpServers": true,
        "env": {"SHOP_STAGE": "local"},
        "permissions": {"allow": ["Bash(make lint)", "Bash(make clean)"], "deny": ["Edit(src/generated/**)"]},
    });
    machine.write(".claude/settings.local.json", local.to_string());
    machine.commit();
}

fn shared_settings() -> Value {
    let group = |script: &str| json!({"hooks": [{"type": "command", "command": format!("python3 \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{script}")}]});
    let mut hooks = json!({});
    for event in LOGGED_EVENTS.split_whitespace() {
        hooks[event] = json!([group("log.py"), group("steer.py")]);
    }
    json!({
        "env": {"SHOP_STAGE": "shared", "SHOP_REGION": "north"},
        "permissions": {
            "defaultMode": "default",
            "allow": [
                "Bash(make test:*)", "Bash(git tag *)", "Bash(echo *)", "Bash(printenv *)", "Bash(exit *)",
                "Edit(src/**)", "mcp__stock__count", "Skill",
            ],
            "ask": ["Bash(git tag release*)", "Edit(src/billing/**)"],
            "deny": ["Bash(make clean)", "Bash(rm *)", "Read(./secrets/**)", "mcp__stock__wipe"],
        },
        "hooks": hooks,
    })
}
