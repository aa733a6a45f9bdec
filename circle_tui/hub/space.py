"""One space inside one transaction. Every statement run through it sees that space alone."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.wire import Mode
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import same, spaces, upsert
from circle_tui.hub.settings import Settings

T = TypeVar("T")
Json = dict[str, Any]

BATCH = 500
FIRST_EPOCH = "00000000-0000-4000-8000-000000000001"

_EMPTY = {
    "epoch": FIRST_EPOCH,
    "mode": "hub",
    "generation": 0,
    "used_bytes": 0,
    "never_synced": True,
    "transfers": 0,
    "purging": False,
}
_READ = spaces.select().where(same(spaces.c.id, "owner"))
# FOR NO KEY UPDATE, which excludes other writers but not rows that merely refer to the space.
_LOCK = _READ.with_for_update(key_share=True)
_LOCK_NAMED = (
    sa.select(spaces.c.id).where(same(spaces.c.name, "name")).with_for_update(key_share=True)
)
_SAVE = spaces.update().where(same(spaces.c.id, "owner"))


class Space:
    """With `lock`, no other transaction can change the space until this one ends."""

    def __init__(
        self, connection: sa.Connection, id: int, settings: Settings, now: float, *, lock: bool
    ) -> None:
        self.connection = connection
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
        self.name: str | None = row.name
        self.quota: int | None = row.quota

    def save(self) -> None:
        stored = self._stored._asdict()
        current = {name: getattr(self, name) for name in stored}
        if current != stored:
            del current["id"]
            self.run(_SAVE, **current)

    @property
    def capacity_bytes(self) -> int:
        return self.settings.capacity_bytes if self.quota is None else self.quota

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
        return self.connection.execute(statement, {"owner": self.id, **values})

    def lookup(self, query: sa.Executable, keys: Iterable[str], **values: Any) -> Iterator[Any]:
        """The rows that `query` finds for any number of `keys`."""
        for batch in batches(keys):
            yield from self.run(query, keys=batch, **values).all()

    def apply(self, statement: sa.Executable, keys: Iterable[str], **values: Any) -> None:
        for batch in batches(keys):
            self.run(statement, keys=batch, **values)

    def run_each(self, statement: sa.Executable, rows: Iterable[Json]) -> None:
        for batch in batches(rows):
            self.connection.execute(statement, [{"owner": self.id, **row} for row in batch])

    def insert(self, table: sa.Table, rows: Iterable[Json]) -> None:
        for batch in batches(rows):
            self.connection.execute(table.insert(), [{"space": self.id, **row} for row in batch])


def create_space(connection: sa.Connection) -> int:
    return int(connection.execute(spaces.insert().returning(spaces.c.id), _EMPTY).scalar_one())


def lock_named(connection: sa.Connection, name: str) -> int:
    """Take the write lock of the space with this name, made on first use, and return its id.

    On PostgreSQL `Database.writing` excludes nobody: whatever is read in order to be changed must
    be read after this. The lock lasts as long as the transaction. To hold a personal space too,
    lock that first.
    """
    while (id := connection.scalar(_LOCK_NAMED, {"name": name})) is None:
        new = upsert(connection, spaces).on_conflict_do_nothing()
        connection.execute(new, {**_EMPTY, "name": name})
    return int(id)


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
