"""One transaction's view of the store: objects, heads and a few named facts."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format import graph
from circle_tui.format.kinds import MIB, Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _

CACHE_BYTES = 4 * MIB
PROPOSED = "proposed by "


class StoreFailure(CircleError):
    """The file itself cannot be used, as opposed to one change being refused."""


class Origin(NamedTuple):
    """When, where and how a revision was made. `device` is None here, and empty if unknown."""

    at: float | None
    device: str | None = None
    via: str | None = None

    @property
    def author(self) -> str:
        if self.via == "import":
            return _("imported file")
        if self.via and self.via.startswith(PROPOSED):
            return _("{agent}, approved here").format(agent=self.via.removeprefix(PROPOSED))
        return _("this device") if self.device is None else self.device or _("another device")


def damaged(cause: str) -> StoreFailure:
    return StoreFailure(
        "damaged",
        _("The store is damaged: {cause}.").format(cause=cause),
        _("Run `circle doctor --repair`."),
    )


class Db:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._cache: dict[str, Obj] = {}
        self._cached_bytes = 0

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        row = self.run(sql, *values).fetchone()
        return None if row is None else row[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.run(sql, *values)]

    def fact(self, name: str) -> Any:
        return json.loads(self.value("SELECT value FROM facts WHERE name = ?", name) or "null")

    def set_fact(self, name: str, value: Any) -> None:
        """Writes nothing when the fact already stands."""
        if self.fact(name) != value:
            self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def touch(self) -> None:
        """Tell open apps that there is something new to show."""
        self.set_fact("generation", (self.fact("generation") or 0) + 1)

    def find(self, id: str) -> Obj | None:
        if id in self._cache:
            return self._cache[id]
        row = self.run("SELECT kind, data FROM objects WHERE id = ?", bytes.fromhex(id)).fetchone()
        try:
            return row and self._keep(Obj(id, Kind(row[0]), zlib.decompress(row[1])))
        except (zlib.error, ValueError):
            raise damaged(_("an object cannot be read")) from None

    def load(self, id: str) -> Obj:
        if found := self.find(id):
            return found
        raise damaged(_("an object is missing"))

    def depth(self, id: str) -> int:
        """Zero for an object that is not held."""
        return self.value("SELECT depth FROM objects WHERE id = ?", bytes.fromhex(id)) or 0

    def is_sent(self, id: str) -> bool:
        """Whether it is held here and on the Hub, and so is everything below it."""
        sql = "SELECT sent AND depth FROM objects WHERE id = ?"
        return bool(self.value(sql, bytes.fromhex(id)))

    def is_erased(self, digest: str) -> bool:
        return bool(self.value("SELECT 1 FROM erased WHERE digest = ?", digest))

    def origin(self, id: str) -> Origin:
        sql = "SELECT at, device, via FROM objects WHERE id = ?"
        return Origin(*self.run(sql, bytes.fromhex(id)).fetchone())

    def put(self, obj: Obj, origin: Origin, *, staged: bool = False) -> None:
        """Keep `obj`. One that is only `staged` is not held until its graph is known whole."""
        self.run(
            "INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET depth = excluded.depth, sent = excluded.sent"
            " WHERE depth IS NULL",
            bytes.fromhex(obj.id),
            obj.kind,
            None if staged else graph.depth_of(obj, self.depth),
            staged,
            *origin,
            zlib.compress(obj.data, 1),
        )
        self._keep(obj)

    def heads(self, item: str) -> tuple[str, ...]:
        return tuple((self.value("SELECT revisions FROM heads WHERE item = ?", item) or "").split())

    def set_heads(self, item: str, heads: Iterable[str], *, pending: bool = True) -> None:
        self.run("REPLACE INTO heads VALUES (?, ?, ?)", item, " ".join(heads), pending)

    def unite(self, heads: Iterable[str]) -> tuple[str, ...]:
        return tuple(graph.unite(heads, self.load, self.depth))

    def ancestry(self, heads: Iterable[str]) -> Iterable[Obj]:
        return graph.ancestry(heads, self.load, self.depth)

    def successor(self, id: str) -> str:
        """What an item or revision goes by now, if sync has reissued it."""
        while new := self.value("SELECT new FROM successors WHERE old = ?", id):
            id = new
        return id

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A part of the transaction that a refusal undoes, leaving the rest."""
        self.run("SAVEPOINT attempt")
        try:
            yield
        except CircleError:
            self.run("ROLLBACK TO attempt")
            self.run("RELEASE attempt")
            raise
        self.run("RELEASE attempt")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A part of the transaction that is always undone."""
        self.run("SAVEPOINT rehearsal")
        try:
            yield
        finally:
            self.run("ROLLBACK TO rehearsal")
            self.run("RELEASE rehearsal")

    def _keep(self, obj: Obj) -> Obj:
        if self._cached_bytes > CACHE_BYTES:
            self._cache.clear()
            self._cached_bytes = 0
        self._cache[obj.id] = obj
        self._cached_bytes += len(obj.data)
        return obj
