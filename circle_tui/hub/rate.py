"""How many requests each account may send in a minute, to all processes together.

A write for each request would cost more than most requests do. So a process adds its count to the
shared one in steps, and learns the total then: each can let at most one step too many through.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from circle_tui.hub.database import Database
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import traffic, upsert

_STEPS = 50


@dataclass
class _Count:
    minute: int
    total: int = 0
    unreported: int = 0


class RateLimit:
    def __init__(self, database: Database, per_minute: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._per_minute = per_minute
        self._clock = clock
        self._lock = threading.Lock()
        self._counts: dict[int, _Count] = {}

    def count(self, space: int) -> None:
        """May wait for the database."""
        minute, second = divmod(self._clock(), 60)
        with self._lock:
            count = self._counts.get(space)
            if count is None or count.minute != minute:
                count = self._counts[space] = _Count(int(minute))
            total = count.total = count.total + 1
            count.unreported += total <= self._per_minute
            step = count.unreported if count.unreported * _STEPS >= self._per_minute else 0
            count.unreported -= step
        if step:
            total = self._report(space, count.minute, step)
            with self._lock:
                count.total = max(count.total, total)
        if total > self._per_minute:
            raise Refused("SYNC_RATE_LIMITED", retry_after_seconds=math.ceil(60 - second))

    def _report(self, space: int, minute: int, requests: int) -> int:
        # Clocks differ a little, so a late report counts towards the minute that has begun.
        ongoing = traffic.c.minute.between(minute, minute + 1)
        added = {
            "minute": sa.case((ongoing, traffic.c.minute), else_=minute),
            "requests": sa.case((ongoing, traffic.c.requests), else_=0) + requests,
        }
        with self._database.writing() as connection:
            statement = (
                upsert(connection, traffic)
                .values(id=space, minute=minute, requests=requests)
                .on_conflict_do_update(index_elements=["id"], set_=added)
                .returning(traffic.c.minute, traffic.c.requests)
            )
            shared = connection.execute(statement).one()
        return int(shared.requests) if shared.minute == minute else requests
