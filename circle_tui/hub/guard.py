"""Keeping other sites' pages out, before any route is reached."""

import ipaddress
import re
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from circle_tui.hub.refusals import Refused

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+?)\.?)(?::[0-9]{1,5})?")


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        names: frozenset[str],
        refuse: Callable[[Request, Exception], Awaitable[Response]],
    ) -> None:
        self._app = app
        self._names = names | {"localhost"}
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and (refusal := self._fault(request := Request(scope))):
            answer = await self._refuse(request, refusal)
        await answer(scope, receive, send)

    def _fault(self, request: Request) -> Refused | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            told = "This Hub does not answer to that host name. Its admin adds one with --name."
            return Refused("SOURCE_UNAVAILABLE", 403, detail=told)
        ours = f"{request.scope['scheme']}://{host}"
        if any(origin.lower() != ours for origin in request.headers.getlist("origin")):
            return Refused("SOURCE_UNAVAILABLE", 403)
        return None

    def _is_ours(self, host: str) -> bool:
        """A site can point its own name at the Hub, and so become its origin. Not so an address."""
        if not (parts := _HOST.fullmatch(host)):
            return False
        try:
            ipaddress.ip_address(parts[1] or parts[2])
        except ValueError:
            return parts[2] in self._names
        return True
