"""Runs that the Hub recorded, as the member who started them or a reviewer may read them."""

from datetime import datetime
from typing import Any, Literal

from circle_tui.format.wire import Hash, Reply
from circle_tui.services.home import Home
from circle_tui.services.remote.asking import asking
from circle_tui.sync import calls

Standing = Literal["delivered", "rejected", "quarantined", "incomplete"]


class Recorded(Reply):
    run: Hash
    pack: str
    version: str
    started_at: datetime
    label: str
    status: Literal["open", "ended", "finished"]
    counts: dict[Standing, int]


class _Listed(Reply):
    runs: tuple[Recorded, ...]


class _Report(Recorded):
    items: tuple[dict[str, Any], ...]
    whole: tuple[dict[str, Any], ...]
    left: tuple[str, ...]


async def listing(home: Home) -> tuple[Recorded, ...]:
    """The newest first."""
    async with asking(home) as (_binding, hub):
        return calls.shaped(hub, _Listed, await calls.call(hub, "list_task_packs", {})).runs


async def report(home: Home, run: str) -> dict[str, Any]:
    """In the shape of a local run's."""
    async with asking(home) as (_binding, hub):
        found = await calls.get(hub, _Report, None, run=run, report=True)
    return found.model_dump() | {"id": found.run}
