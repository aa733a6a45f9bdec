"""Stored objects for the graph rules, which ask for one at a time.

Callers say what they are about to need, so one query serves hundreds of loads, and only the
most recent objects stay in memory.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from circle_tui.format.kinds import MIB, Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import among, closure, objects, ours
from circle_tui.hub.space import Space, batches

_BUDGET = 8 * MIB
_OVERHEAD = 1024
# Larger objects are read one by one, so that a batch stays within the budget.
_SMALL = 8192

_FETCH = (
    sa.select(
        objects.c.id,
        objects.c.kind,
        sa.case((objects.c.size <= sa.bindparam("most"), objects.c.data)),
        closure.c.depth,
    )
    .outerjoin(closure, (closure.c.space == objects.c.space) & (closure.c.id == objects.c.id))
    .where(ours(objects), among(objects.c.id))
)
_KINDS = {kind.value: kind for kind in Kind}


class _Cached(NamedTuple):
    obj: Obj | None
    depth: int
    cost: int


class Reader:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._cache: OrderedDict[str, _Cached] = OrderedDict()
        self._cost = 0

    def load(self, id: str) -> Obj:
        cached = self._cache.get(id)
        return (cached and cached.obj) or self._fetch_whole(id)

    def depth(self, id: str) -> int:
        """The depth of a committed object, or 0 for one that is only staged."""
        if id not in self._cache:
            self._fetch_whole(id)
        return self._cache[id].depth

    def each(self, ids: Iterable[str]) -> Iterator[Obj]:
        for batch in batches(ids):
            self.prefetch(batch)
            yield from map(self.load, batch)

    def prefetch(self, ids: Iterable[str]) -> None:
        absent = set()
        for id in ids:
            if id in self._cache:
                self._cache.move_to_end(id)
            else:
                absent.add(id)
        self._fetch(absent, _SMALL)

    def forget(self) -> None:
        self._cache.clear()
        self._cost = 0

    def _fetch_whole(self, id: str) -> Obj:
        self._fetch([id], 2**30)
        cached = self._cache.get(id)
        if cached is None or cached.obj is None:
            raise Refused("SYNC_OBJECT_MISSING")
        return cached.obj

    def _fetch(self, ids: Iterable[str], most: int) -> None:
        for id, kind, data, depth in self._space.lookup(_FETCH, ids, most=most):
            if id in self._cache:
                self._cost -= self._cache.pop(id).cost
            obj = None if data is None else Obj(id, _KINDS[kind], data)
            cost = _OVERHEAD + len(data or b"")
            self._cost += cost
            while self._cost > _BUDGET and self._cache:
                self._cost -= self._cache.popitem(last=False)[1].cost
            self._cache[id] = _Cached(obj, depth or 0, cost)
