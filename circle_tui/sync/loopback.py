"""Where the browser comes back to after a sign-in: a port of this machine, for one answer."""

import asyncio
import secrets
from contextlib import closing, suppress
from urllib.parse import parse_qsl

from circle_tui import webpage
from circle_tui.i18n import _

_HOST = "127.0.0.1"


class Loopback:
    """`answer` gets the query of the first address that bears `state`."""

    def __init__(self) -> None:
        self.state = ""
        self.answer: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        self._visitors: set[asyncio.StreamWriter] = set()

    async def listen(self) -> str:
        self._server = await asyncio.start_server(self._visit, _HOST, 0)
        return f"http://{_HOST}:{self._server.sockets[0].getsockname()[1]}/"

    def close(self) -> None:
        self._server.close()
        for visitor in self._visitors:  # browsers open connections that they never use
            visitor.close()

    def take(self, address: str) -> dict[str, str] | None:
        """The address's query, if it answers this sign-in."""
        query = dict(parse_qsl(address.partition("?")[2].partition("#")[0]))
        state = query.get("state", "").encode(errors="replace")
        if not (state and secrets.compare_digest(state, self.state.encode())):
            return None
        if not query.keys() & {"code", "error"}:
            return None  # the sign-in page's own address bears the state too
        if not self.answer.done():
            self.answer.set_result(query)
        return query

    async def _visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visitors.add(writer)
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            _method, target, _rest = (await reader.readuntil(b"\r\n\r\n")).split(b" ", 2)
            writer.write(_reply(self.take(target.decode())))
        self._visitors.discard(writer)


def _reply(query: dict[str, str] | None) -> bytes:
    if query is None:
        title, text = _("Not this sign-in"), _("Open the address that Circle shows now.")
    elif "code" in query:
        title, text = _("Go back to Circle"), _("It takes over from here. You can close this tab.")
    else:
        title, text = _("Not signed in"), _("Nothing was changed. You can close this tab.")
    body = webpage.document(title, webpage.paragraph(text)).encode()
    headers = webpage.headers() | {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Length": str(len(body)),
        "Connection": "close",
    }
    lines = ["HTTP/1.1 200 OK" if query else "HTTP/1.1 400 Bad Request"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body
