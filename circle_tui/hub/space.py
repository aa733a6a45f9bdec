"""One space inside one transaction. Every statement run through it sees that space alone."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.wire import Mode
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import same, spaces
from circle_tui.hub.settings import Settings

T = TypeVar("T")
Json = dict[str, Any]

BATCH = 500
FIRST_EPOCH = "00000000-0000-4000-8000-000000000001"

_READ = spaces.select().where(same(spaces.c.id, "owner"))
_LOCK = _READ.with_for_update()
_SAVE = spaces.update().where(same(spaces.c.id, "owner"))


class Space:
    """With `lock`, no other transaction can change the space until this one ends."""

    def __init__(
        self, connection: sa.Connection, id: int, settings: Settings, now: float, *, lock: bool
    ) -> None:
        self._connection = connection
        self.id = id
        self.settings = settings
        self.now = now
        self._stored = row = self.run(_LOCK if lock else _READ).one()
        self.epoch: str = row.epoch
        self.mode: Mode = row.mode
        self.generation: int = row.generation
        self.snapshot: str | None = row.snapshot
        self.last_synced_at: str | None = row.last_synced_at
        self.used_bytes: int = row.used_bytes
        self.never_synced: bool = row.never_synced
        self.transfers: int = row.transfers
        self.purging: bool = row.purging

    def save(self) -> None:
        stored = self._stored._asdict()
        current = {name: getattr(self, name) for name in stored}
        if current != stored:
            del current["id"]
            self.run(_SAVE, **current)

    @property
    def version(self) -> str:
        return state_version(self.epoch, self.mode, self.snapshot)

    @property
    def check(self) -> str:
        """Moves whenever a purge would erase something that it would not have erased before."""
        return sha256(jcs([self.version, self.transfers]))

    def expect_epoch(self, epoch: str | None) -> None:
        """Refuse unless the space is synced, and in `epoch` if one is named."""
        if self.mode != "hub":
            raise Refused("SYNC_MODE_LOCAL")
        if epoch not in (None, self.epoch):
            raise Refused("SYNC_EPOCH_CHANGED")

    def run(self, statement: sa.Executable, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        return self._connection.execute(statement, {"owner": self.id, **values})

    def lookup(self, query: sa.Executable, keys: Iterable[str], **values: Any) -> Iterator[Any]:
        """The rows that `query` finds for any number of `keys`."""
        for batch in batches(keys):
            yield from self.run(query, keys=batch, **values).all()

    def apply(self, statement: sa.Executable, keys: Iterable[str], **values: Any) -> None:
        for batch in batches(keys):
            self.run(statement, keys=batch, **values)

    def run_each(self, statement: sa.Executable, rows: Iterable[Json]) -> None:
        for batch in batches(rows):
            self._connection.execute(statement, [{"owner": self.id, **row} for row in batch])

    def insert(self, table: sa.Table, rows: Iterable[Json]) -> None:
        for batch in batches(rows):
            self._connection.execute(table.insert(), [{"space": self.id, **row} for row in batch])


def create_space(connection: sa.Connection) -> int:
    empty = spaces.insert().values(
        epoch=FIRST_EPOCH,
        mode="hub",
        generation=0,
        used_bytes=0,
        never_synced=True,
        transfers=0,
        purging=False,
    )
    return int(connection.execute(empty.returning(spaces.c.id)).scalar_one())


def state_version(epoch: str, mode: str, snapshot: str | None) -> str:
    # Not a counter, which a Hub restored from a backup would repeat for other content.
    return sha256(jcs([epoch, mode, snapshot]))


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, BATCH)):
        yield batch
