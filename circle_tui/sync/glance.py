"""Which memories the team has now, asked with the standard library alone.

Loading the full client takes longer than all the rest of `circle context`. This only ever
confirms a copy that the full client fetched, and leaves every other outcome to it.
"""

import json
import urllib.request
from typing import NamedTuple

from circle_tui.format.kinds import MIB
from circle_tui.sync.routing import HEADERS, NOT_SERVED, Routing
from circle_tui.sync.tokens import detached

LISTING = {"memory": {"scope": "team", "for_session": True}}


class Pinned(NamedTuple):
    document: str
    version: str
    title: str
    author: str
    text: str


async def team_versions(routing: Routing, token: str, seconds: float) -> list[str] | None:
    """Each loadable memory's `document/version`, or None unless the answer is plain and whole."""
    return await detached(lambda: _ask(routing, token, seconds))


def _ask(routing: Routing, token: str, seconds: float) -> list[str] | None:
    # Only these handlers, so no redirect is followed. Plain HTTP is loopback, and takes no proxy.
    opener = urllib.request.OpenerDirector()
    if routing.endpoint.startswith("https:"):
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
    else:
        opener.add_handler(urllib.request.HTTPHandler())
    body = json.dumps(routing.request("get_nodes", LISTING)).encode()
    headers = HEADERS | {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    request = urllib.request.Request(routing.endpoint, body, headers)
    with opener.open(request, timeout=seconds) as reply:
        if reply.status in NOT_SERVED:
            return []
        page = json.loads(reply.read(MIB))["result"]["structuredContent"]["memory_page"]
        if reply.status == 200 and not page["next"]:
            return [
                f"{each['document']}/{each['version']}"
                for each in page["items"]
                if each["space"] == "team" and each["auto_load_allowed"]
            ]
    return None
