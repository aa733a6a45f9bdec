"""The store's vectors in memory, and the notes that form a series."""

import re
from collections.abc import Iterator

import numpy as np

from circle_tui.services.meaning.models import Vector
from circle_tui.store import vectors
from circle_tui.store.db import Db
from circle_tui.store.items import Item

# Numbered notes are a series if, this often, one is more like the next than like a distant one.
# By chance it would be half the time, so a few notes must also beat that by two deviations.
COHERENT = 0.6
SAMPLE = 500
_NUMBER = re.compile("[0-9]+")


def packed(vector: Vector) -> bytes:
    """One byte a number. Only the direction matters, so the scale is not kept."""
    return np.rint(vector * 127 / max(np.abs(vector).max(), 1e-12)).astype(np.int8).tobytes()


class Table:
    """A row for each passage; those of one item stand together."""

    def __init__(self, width: int) -> None:
        self._rows = np.empty((0, width), np.int8)
        self._lengths = np.empty(0, np.float32)
        self._serials = np.empty(0, np.int64)
        self._items: dict[int, str] = {}
        self._serial_of: dict[str, int] = {}
        self._series: dict[tuple[str, str], tuple[list[str], dict[str, int]]] = {}
        self._seen = None, 0

    def follow(self, db: Db) -> None:
        """Reads only the vectors that are new."""
        now = db.fact("generation"), vectors.latest(db)
        if now == self._seen:
            return
        width = self._rows.shape[1]
        kept = np.isin(self._serials, vectors.serials(db) if self._items else [])
        for serial in set(self._serials[~kept].tolist()):
            del self._serial_of[self._items.pop(serial)]
        new = vectors.since(db, self._seen[1])
        rows = np.frombuffer(b"".join(data for *_ids, data in new), np.int8).reshape(-1, width)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float32))
        serials = [serial for serial, _item, data in new for _row in range(len(data) // width)]
        self._rows = np.concatenate([self._rows[kept], rows])
        self._lengths = np.concatenate([self._lengths[kept], np.maximum(lengths, 1)])
        self._serials = np.concatenate([self._serials[kept], np.array(serials, np.int64)])
        for serial, item, _data in new:
            self._items[serial], self._serial_of[item] = item, serial
        self._series.clear()
        self._seen = now

    def cosines(self, query: Vector) -> Vector:
        found: Vector = np.einsum("ij,j->i", self._rows, query) / self._lengths
        return found

    def span(self, item: str) -> slice:
        """Its rows; none if it has no vectors."""
        serial = self._serial_of.get(item, 0)
        return slice(*np.searchsorted(self._serials, [serial, serial + 1]))

    def nearest(self, cosines: Vector, floor: float) -> Iterator[str]:
        """Each item with a passage above `floor`, the best first."""
        above = np.flatnonzero(cosines > floor)
        seen = set()
        for serial in self._serials[above[np.argsort(-cosines[above], kind="stable")]]:
            if serial not in seen:
                seen.add(serial)
                yield self._items[serial]

    def beside(self, db: Db, item: Item, distance: int) -> list[str]:
        """The notes that far before and after it, if it is one of a series such as a daily log."""
        if item.kind != "note" or not item.folder or not _NUMBER.search(item.name):
            return []
        key = item.folder, _shape(item.name)
        if key not in self._series:
            order = self._in_order(db, *key)
            self._series[key] = order, {id: n for n, id in enumerate(order)}
        order, places = self._series[key]
        if (place := places.get(item.id)) is None:
            return []
        return [order[n] for n in (place - distance, place + distance) if 0 <= n < len(order)]

    def _in_order(self, db: Db, folder: str, shape: str) -> list[str]:
        """The notes whose names differ only in their numbers, unless that order means nothing."""
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", shape).replace("0", "*")
        numbered = sorted(
            ([int(number) for number in _NUMBER.findall(name)], id)
            for name, id in vectors.named_like(db, folder, pattern)
            if _shape(name) == shape and id in self._serial_of
        )
        order = [id for _numbers, id in numbered]
        if len(order) < 8:  # too few to tell
            return []
        some = np.arange(0, len(order) - 1, len(order) // SAMPLE + 1)
        this, near, far = (
            self._first_vectors([order[n] for n in (some + step) % len(order)])
            for step in (0, 1, len(order) // 2)
        )
        alike = (this * near).sum(axis=1) > (this * far).sum(axis=1)
        return order if alike.mean() >= max(COHERENT, 0.5 + len(alike) ** -0.5) else []

    def _first_vectors(self, items: list[str]) -> Vector:
        rows = np.searchsorted(self._serials, [self._serial_of[item] for item in items])
        return np.divide(self._rows[rows], self._lengths[rows, None]).astype(np.float32)


def _shape(name: str) -> str:
    return _NUMBER.sub("0", name)
