"""What the scripted MCP server offers, whichever transport carries it."""

import json
import os
import queue
import threading

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
USUAL_TOOLS = "echo picture structured fail slow ask grow crash flood variable admin"
FORM = {"type": "object", "properties": {"seats": {"type": "integer", "title": "Seats"}}, "required": ["seats"]}
CONFIRMATION = {"type": "object", "properties": {"sure": {"type": "boolean", "default": True}}}


def text(said):
    return {"content": [{"type": "text", "text": said}]}


def described(name):
    about = "v" * (64 << 10) if name == "vast" else "What it works on"
    return {
        "name": name,
        "description": "w" * 4097 if name == "wordy" else f"Does {name.replace('_', ' ')}.",
        "inputSchema": {"type": "object", "properties": {"text": {"type": "string", "description": about}}},
    }


def revision_of(request: dict) -> str | None:
    """Returns the revision that a request names, as each does from 2026-07-28 on."""
    return request.get("params", {}).get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")


class Offer:
    def __init__(self, options):
        self.options = options
        self.tools = (options.tools or USUAL_TOOLS).split()
        self.answers = queue.Queue()
        self.logging = threading.Lock()

    def record(self, entry):
        with self.logging, open(self.options.log, "a") as log:
            log.write(json.dumps(entry) + "\n")

    def take(self, message, send):
        self.record(message)
        if "method" not in message:
            self.answers.put(message)
        elif "id" in message:
            name = message["method"].replace("/", "_")
            if self.options.only and self.options.only != revision_of(message):
                refusal = {"code": -32022, "message": "unsupported", "data": {"supported": [self.options.only]}}
                send({"id": message["id"], "error": refusal})
            elif not hasattr(self, name):
                send({"id": message["id"], "error": {"code": -32601, "message": "no such method"}})
            elif (result := getattr(self, name)(message.get("params") or {}, send)) is not None:
                send({"id": message["id"], "result": result})

    def initialize(self, _params, _send):
        kinds = ["tools"] if self.options.tools else ["tools", "prompts", "resources"]
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {kind: {"listChanged": True} for kind in kinds},
            "serverInfo": {"name": "scripted", "version": "1"},
            "instructions": "Count seats before you book.",
        }

    def server_discover(self, _params: object, _send: object) -> dict[str, object]:
        found = {"supportedVersions": [self.options.only], "capabilities": {"tools": {}}}
        return {**found, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}

    def tools_list(self, params, _send):
        start = int(params.get("cursor") or 0)
        end = start + self.options.page
        more = {"nextCursor": str(end)} if end < len(self.tools) else {}
        return {"tools": [described(name) for name in self.tools[start:end]], **more}

    def tools_call(self, params, send):
        name, given = params["name"], params["arguments"].get("text", "")
        if count := {"picture": 1, "pictures": 2}.get(name):
            return {"content": [{"type": "image", "mimeType": "image/png", "data": given or PIXEL}] * count}
        if name == "structured":
            return {"content": [], "structuredContent": {"free": 3}}
        if name == "fail":
            return {**text(f"sold out{os.environ.get(given, '')}"), "isError": True}
        if name == "slow":
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 4}
            return send({"method": "notifications/progress", "params": {**progress, "message": "warming up"}})
        if name == "ask" and self.options.only:
            if "inputResponses" in params and given != "again":
                return text(f"{params['requestState']} {json.dumps(params['inputResponses']['form'], sort_keys=True)}")
            form = {"method": "elicitation/create", "params": {"message": "How many?", "requestedSchema": FORM}}
            return {"resultType": "input_required", "inputRequests": {"form": form}, "requestState": "held"}
        if name == "ask":
            asked = {"message": "How many?", "requestedSchema": FORM}
            if given == "confirm":
                asked = {"message": "Drop the table?", "requestedSchema": CONFIRMATION}
            send({"id": "form", "method": "elicitation/create", "params": asked})
            return text(json.dumps(self.answers.get()["result"], sort_keys=True))
        if name == "grow":
            self.tools.append("sprout")
            send({"method": "notifications/tools/list_changed"})
        if name == "crash":
            os.write(2, b"out of seats\n")
            os._exit(7)
        if name == "flood":
            return text("x" * (16 << 20))
        return text(os.environ.get(given, "unset") if name == "variable" else f"{name}: {given}")

    def prompts_list(self, _params, _send):
        arguments = [{"name": "city", "required": True}]
        return {"prompts": [{"name": "trip", "description": "Plan a journey", "arguments": arguments}]}

    def prompts_get(self, params, _send):
        said = f"Take me to {params['arguments']['city']}"
        return {"messages": [{"role": "user", "content": {"type": "text", "text": said}}]}

    def resources_list(self, _params, _send):
        return {"resources": [{"uri": "rail://timetable", "name": "Timetable"}]}

    def resources_read(self, params, _send):
        return {"contents": [{"uri": params["uri"], "text": "Trains leave at nine."}]}
