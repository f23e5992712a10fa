"""A scripted language server. `fn NAME {` to `}` is a function, a name elsewhere is a use, and BROKEN is an error.

An argument says how it gives diagnostics: `push`, the default, `pull`, `register` to offer pulling after the handshake,
`both`, or `once` to push only when a file is opened. It gives none for a file that holds SILENT.
"""

import json
import os
import pathlib
import re
import sys

documents = {}
mode = sys.argv[1] if sys.argv[1:] else "push"


def send(message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def files():
    on_disk = {path.as_uri(): path.read_text("utf-8-sig") for path in sorted(pathlib.Path.cwd().glob("*.toy"))}
    return {**on_disk, **documents}


def words(uri):
    """Each word with its place, which is counted in UTF-16 units."""
    for number, line in enumerate(files()[uri].splitlines()):
        for word in re.finditer(r"\w+", line):
            start, end = ({"line": number, "character": len(line[:at].encode("utf-16-le")) // 2} for at in word.span())
            yield word[0], {"uri": uri, "range": {"start": start, "end": end}}


def word_at(params):
    at = params["position"]
    return next((word for word, place in words(params["textDocument"]["uri"]) if place["range"]["start"] == at), None)


def uses(name):
    return [place for uri in files() for word, place in words(uri) if word == name]


def functions(uri):
    source = files()[uri]
    for found in re.finditer(r"^fn (\w+) \{.*?^\}", source, re.DOTALL | re.MULTILINE):
        first, last = (source.count("\n", 0, at) for at in found.span())
        span = {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 1}}
        name = {"start": {"line": first, "character": 3}, "end": {"line": first, "character": 3 + len(found[1])}}
        yield {"name": found[1], "kind": 12, "uri": uri, "range": span, "selectionRange": name}, found[0]


def defined(name):
    return [item for uri in files() for item, _ in functions(uri) if item["name"] == name]


def callers(name):
    return [it for uri in files() for it, body in functions(uri) if name in body and it["name"] != name]


def rename(params):
    changes = {}
    for place in uses(word_at(params)):
        changes.setdefault(place["uri"], []).append({"range": place["range"], "newText": params["newName"]})
    if params["newName"] == "stale":
        next(iter(changes.values()))[0]["range"]["start"]["character"] -= 1
        next(iter(changes.values()))[0]["range"]["end"]["character"] -= 1
    return {"changes": changes}


def check(document, content):
    if "CRASH" in content:
        sys.exit("the checker fell over")
    if "FLOOD" in content:
        print(f"Content-Length: {(64 << 20) + 1}\r\n\r", flush=True)
    uri = document["uri"]
    documents[uri] = content
    is_pushed = mode in ("push", "both") or (mode == "once" and document["version"] == 1)
    if is_pushed and "SILENT" not in content:
        verdict = {"uri": uri, "version": document["version"], "diagnostics": problems(uri)}
        send({"method": "textDocument/publishDiagnostics", "params": verdict})


def problems(uri: str) -> list[dict[str, object]]:
    """Finds each BROKEN, and each NEEDS_NAME for which no file defines the function NAME."""
    found = []
    for word, place in words(uri):
        if word == "BROKEN" or (word.startswith("NEEDS_") and not defined(word.removeprefix("NEEDS_"))):
            found.append({"range": place["range"], "message": "this is broken"})
    return found


def pull(uri: str) -> dict[str, object] | None:
    return None if "SILENT" in documents[uri] else {"kind": "full", "items": problems(uri)}


def register(_: object) -> None:
    if mode == "register":
        registration = {"id": "toy", "method": "textDocument/diagnostic", "registerOptions": {"identifier": "types"}}
        send({"id": "offer", "method": "client/registerCapability", "params": {"registrations": [registration]}})


METHODS = {
    "initialize": lambda _: {"capabilities": {"diagnosticProvider": {}} if mode in ("pull", "both") else {}},
    "initialized": register,
    "diagnostic": lambda it: pull(it["textDocument"]["uri"]),
    "didOpen": lambda it: check(it["textDocument"], it["textDocument"]["text"]),
    "didChange": lambda it: check(it["textDocument"], it["contentChanges"][0]["text"]),
    "references": lambda it: uses(word_at(it)),
    "definition": lambda it: defined(word_at(it)),
    "prepareCallHierarchy": lambda it: defined(word_at(it)),
    "incomingCalls": lambda it: [{"from": caller} for caller in callers(it["item"]["name"])],
    "documentSymbol": lambda it: [item for item, _ in functions(it["textDocument"]["uri"])],
    "rename": rename,
    "exit": lambda _: sys.exit(),
}

pathlib.Path("server.pid").write_text(str(os.getpid()))
print("Toy language server, ready", flush=True)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    with open("server.log", "a") as log:
        log.write(json.dumps(message) + "\n")
    if "method" not in message:
        continue
    result = METHODS.get(message["method"].split("/")[-1], lambda _: None)(message.get("params"))
    if "id" in message:
        send({"id": message["id"], "result": result})
