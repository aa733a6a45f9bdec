"""MCP sessions, spoken line by line so that no client library's time is counted."""

import json
import subprocess
import time
from contextlib import contextmanager

from tests.benchmarks.measure import Cost

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Session:
    def __init__(self, server):
        self.server, self.id = server, 0

    def send(self, **message):
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.server.stdin.flush()

    def ask(self, method, params, expect):
        self.id += 1
        began = time.perf_counter()
        self.send(id=self.id, method=method, params=params)
        self.reply = reply = self.server.stdout.readline()
        seconds = time.perf_counter() - began
        assert expect.encode() in reply, f"{method} failed:\n{reply[:2000]}"
        return Cost(seconds)

    def call(self, tool, **arguments):
        return self.ask("tools/call", {"name": tool, "arguments": arguments}, ".md")

    def schema_size(self):
        """The characters of the tools' names, descriptions and input schemas, as compact JSON."""
        self.ask("tools/list", {}, "inputSchema")
        tools = json.loads(self.reply)["result"]["tools"]
        told = [{key: t[key] for key in ("name", "description", "inputSchema")} for t in tools]
        return len(json.dumps(told, separators=(",", ":")))


@contextmanager
def session(program, *args):
    """Its `first_reply` is the wait from starting the server to its answer to `initialize`."""
    began = time.perf_counter()
    with program.start(*args, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            opened = Session(server)
            opened.ask("initialize", HELLO, "serverInfo")
            opened.first_reply = Cost(time.perf_counter() - began)
            opened.send(method="notifications/initialized")
            yield opened
        finally:
            server.kill()


def first_reply(program, *args):
    with session(program, *args) as opened:
        return opened.first_reply
