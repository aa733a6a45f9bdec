"""One open session on the Hub, and what a pull or a push needs around it."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from circle_tui.format import wire
from circle_tui.format.canonical import Invalid
from circle_tui.i18n import _
from circle_tui.sync.http import HubClient, R
from circle_tui.sync.lease import Lease
from circle_tui.sync.world import World

T = TypeVar("T")

# Called with `receiving` or `sending`, and the objects done and known so far.
Progress = Callable[[str, int, int], None]


class Visit:
    """`state` is the Hub's as of the session's start, or of its own last commit."""

    def __init__(self, hub: HubClient, opened: wire.Session, world: World) -> None:
        self.hub = hub
        self.id = opened.session_id
        self.state = opened.state
        self.world = world

    @property
    def batch_objects(self) -> int:
        return min(self.state.limits.batch_objects, wire.MAX_BATCH_OBJECTS)

    async def ask(self, reply: type[R], route: str, objects: Sequence[str]) -> R:
        body = {"epoch": self.state.epoch, "objects": objects}
        return await self.hub.call(reply, route, self.id, body)

    def operation(self, **members: Any) -> dict[str, Any]:
        return {"epoch": self.state.epoch, "operation_id": self.world.new_id(), **members}

    def check_receipt(self, receipt: wire.Receipt, route: str, body: dict[str, Any]) -> None:
        if receipt.request != wire.request_hash(route, self.id, body):
            raise Invalid(_("the Hub's receipt is for another request"))


class Session(Visit):
    """A visit that syncs, and so holds the home's lease."""

    def __init__(
        self, hub: HubClient, opened: wire.Session, lease: Lease, world: World, progress: Progress
    ) -> None:
        super().__init__(hub, opened, world)
        self.read = lease.read
        self.write = lease.write
        self.progress = progress


def batches(things: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (things[start : start + size] for start in range(0, len(things), size))


async def in_lanes(lanes: int, jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run `jobs` a few at a time. The first failure cancels the rest, and is raised as it is."""
    queue = iter(jobs)

    async def lane() -> None:
        for job in queue:
            await job

    try:
        async with asyncio.TaskGroup() as group:
            for _lane in range(lanes):
                group.create_task(lane())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
