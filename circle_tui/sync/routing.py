"""Where a team call goes, and under what names, by the `mcp` member of a Hub's discovery."""

from typing import Any, NamedTuple

from circle_tui.store.db import Db

HEADERS = {"Accept": "application/json, text/event-stream"}
# HTTP statuses of a Hub that serves no tools.
NOT_SERVED = (404, 405, 410)

_PLAIN_V1: dict[str, dict[str, Any]] = {
    "entry-share": {"tool": "upload_file", "argument": "share_entry"},
    "memory-share": {"tool": "upload_file", "argument": "memory_share"},
    "team-memory-read": {"tool": "get_nodes", "argument": "memory", "fixed": {"scope": "team"}},
}


class Routing(NamedTuple):
    """Each capability has its `tool` and `argument`, and may have `fixed` members."""

    endpoint: str
    capabilities: dict[str, dict[str, Any]]

    @classmethod
    def plain(cls, hub: str) -> "Routing":
        return cls(hub + "/mcp", _PLAIN_V1)

    def request(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
        """The JSON-RPC request, or None if the Hub does not offer what it asks."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        needs = self._needs(arguments)
        if not self.capabilities.keys() >= set(needs):
            return None
        if needs[0] != "team":
            named, [members] = self.capabilities[needs[0]], arguments.values()
            tool, arguments = named["tool"], {named["argument"]: members | named.get("fixed", {})}
        params = {"name": tool, "arguments": arguments}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

    def _needs(self, arguments: dict[str, Any]) -> list[str]:
        match arguments:
            case {"share_entry": _}:  # a home names the entry in Circle's way
                return ["entry-share", "team"]
            case {"memory_share": _}:
                return ["memory-share"]
            case {"memory": {"scope": "team"} | {"for_session": True}}:
                return ["team-memory-read"]
            case {"memory": {"document": _}} if "team" not in self.capabilities:
                return ["team-memory-read"]
        return ["team"]


def last_heard(db: Db, hub: str) -> Routing:
    """Never another Hub's, even if the home was connected anew a moment ago."""
    source, *stored = db.fact("routing") or [None]
    return Routing(*stored) if source == hub else Routing.plain(hub)


def remember(db: Db, hub: str, routing: Routing) -> None:
    db.set_fact("routing", [hub, *routing])
