"""What is noted of every call: a line in the call log, and the metrics. Never its content."""

import hmac
import json
import logging
import os
import re
import secrets
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from circle_tui.hub.metrics import Metrics
from circle_tui.hub.space import timestamp

_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}"
)

log = logging.getLogger(__name__)


@dataclass
class Note:
    """A route fills in what only it knows. `tool` and `outcome` are the Hub's own words."""

    trace: str
    account: str | None = None
    tool: str | None = None
    outcome: str | None = None


def note_of(request: Request) -> Note:
    note: Note = request.scope["circle.note"]
    return note


class Observed:
    def __init__(self, app: ASGIApp, file: Path | None, metrics: Metrics) -> None:
        self._app = app
        self._file = file
        self._metrics = metrics
        self._failing = False
        # With a plain hash, whoever reads the log could test guesses at a query or a password.
        self._key = secrets.token_bytes(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        at, began, status = time.time(), time.perf_counter(), 500
        parent = _TRACEPARENT.fullmatch(Headers(scope=scope).get("traceparent", ""))
        note = scope["circle.note"] = Note(parent[1] if parent else secrets.token_hex(16))
        digest, size = (
            hmac.new(self._key, scope["query_string"], "sha256"),
            len(scope["query_string"]),
        )

        async def receiving() -> Message:
            nonlocal size
            message = await receive()
            digest.update(body := message.get("body", b""))
            size += len(body)
            return message

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"trace-id", note.trace.encode())]
            await send(message)

        try:
            await self._app(scope, receiving, sending)
        finally:
            seconds = time.perf_counter() - began
            # The route's pattern: the path itself holds whatever the caller put there.
            route = getattr(scope.get("route"), "path", None)
            outcome = note.outcome or ("ok" if status < 400 else "error")
            self._metrics.count(note.tool or route or "none", outcome, seconds)
            self._write(
                time=timestamp(at),
                trace=note.trace,
                account=note.account,
                route=route,
                tool=note.tool,
                digest=digest.hexdigest()[:32],
                bytes=size,
                status=status,
                outcome=outcome,
                ms=round(seconds * 1000, 1),
            )

    def _write(self, **line: object) -> None:
        """One append to a file opened anew, so that processes can share it, and rotate it."""
        if self._file is None:
            return
        try:
            with open(self._file, "ab", 0, opener=partial(os.open, mode=0o600)) as file:
                file.write(json.dumps(line).encode() + b"\n")
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("Calls are not being logged: %s", error)
            self._failing = True
