"""A scripted MCP server. It logs what it is sent, and ends when its input does."""

import argparse
import json
import os
import queue
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from mcp_oauth import Authority
from mcp_offer import Offer

parser = argparse.ArgumentParser()
parser.add_argument("transport", choices=["stdio", "http", "sse"])
for option in ["--log", "--tools", "--oauth", "--only"]:
    parser.add_argument(option)
parser.add_argument("--page", type=int, default=4)
options = parser.parse_known_args()[0]
offer = Offer(options)
streams = []


def encoded(message):
    return json.dumps({"jsonrpc": "2.0", **message})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def event(self, name, data):
        self.wfile.write(f"event: {name}\ndata: {data}\n\n".encode())

    def serve(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or query))
        offer.record({"path": path, "fields": fields, "headers": {k.lower(): v for k, v in self.headers.items()}})
        if options.oauth and (answer := authority.answer(path, fields)):
            self.head(answer[0], {"content-type": "application/json", **answer[2]})
            self.wfile.write(json.dumps(answer[1]).encode())
        elif path.startswith("/.well-known"):
            self.head(404, {})
        elif options.oauth and (refusal := authority.refusal(self.headers.get("authorization", ""), fields)):
            self.head(refusal[0], {"www-authenticate": refusal[1]})
        else:
            (self.streamable if options.transport == "http" else self.legacy)(fields)

    do_GET = do_POST = do_DELETE = serve

    def streamable(self, message):
        if self.command != "POST":
            return self.head(405, {})
        is_request = "method" in message and "id" in message
        self.head(*((200, {"content-type": "text/event-stream"}) if is_request else (202, {})))
        offer.take(message, lambda it: self.event("message", encoded(it)))
        if message.get("params", {}).get("name") == "slow":
            self.rfile.read()

    def legacy(self, message):
        if self.command == "POST":
            self.head(202, {"content-length": "0"})
            return offer.take(message, streams[int(self.path.removeprefix("/messages/"))].put)
        streams.append(stream := queue.Queue())
        self.head(200, {"content-type": "text/event-stream"})
        self.event("endpoint", f"/messages/{streams.index(stream)}")
        while True:
            self.event("message", encoded(stream.get()))


def say(message):
    sys.stdout.write(encoded(message) + "\n")
    sys.stdout.flush()


if options.transport == "stdio":
    for line in sys.stdin:
        threading.Thread(target=offer.take, args=(json.loads(line), say)).start()
else:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    authority = Authority(f"http://127.0.0.1:{server.server_port}", options.oauth)
    threading.Thread(target=server.serve_forever).start()
    print(authority.origin, flush=True)
    sys.stdin.read()
os._exit(0)
