"""Extending the committed closure. The walk stops at whatever was committed before."""

from collections.abc import Iterable
from typing import NamedTuple

from circle_tui.format.graph import bottom_up, check_edges, depth_of, expect_kind
from circle_tui.format.inventory import Row, check_row, rows_of
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.reader import Reader
from circle_tui.hub.schema import closure
from circle_tui.hub.screening import check_entry_size
from circle_tui.hub.space import BATCH, Space, batches


class _Walk(NamedTuple):
    """`depths` has all that was met; a new object counts 1 until its `parents` are known."""

    new: list[str]
    depths: dict[str, int]
    parents: dict[str, list[str]]
    pages: list[str]
    long_notes: list[str]


def admit(space: Space, reader: Reader, tops: Iterable[str], compared: set[str]) -> list[str]:
    """Check and commit all that `tops` reach, and return the new notes of several chunks.

    The rows of the `compared` pages are left to the caller, who knows which of them changed.
    """
    walk = _walk(reader, tops, compared)
    depths = walk.depths
    in_order = bottom_up(walk.parents, lambda id: walk.parents.get(id, ()))
    for obj in reader.each(id for id in in_order if id in walk.parents):
        depths[obj.id] = depth_of(obj, depths.__getitem__)
    space.insert(
        closure,
        (
            {"id": id, "generation": space.generation, "depth": depths[id]}
            for id in sorted(walk.new)
        ),
    )
    reader.forget()  # it remembers them as staged
    for page in reader.each(walk.pages):
        check_rows(reader, rows_of(page))
    return walk.long_notes


def check_rows(reader: Reader, rows: Iterable[Row]) -> None:
    for batch in batches(rows):
        reader.prefetch(head for row in batch for head in row.heads)
        for row in batch:
            check_row(row, reader.load, reader.depth)


def _walk(reader: Reader, tops: Iterable[str], compared: set[str]) -> _Walk:
    walk = _Walk([], {}, {}, [], [])
    pending = list(tops)
    while pending:
        batch = {id for id in pending[-BATCH:] if id not in walk.depths}
        del pending[-BATCH:]
        reader.prefetch(batch)
        new, below = [], set()
        for id in batch:
            depth = reader.depth(id)
            walk.depths[id] = depth or 1
            if not depth:
                new.append(id)
                obj = reader.load(id)
                if obj.kind is Kind.SNAPSHOT:
                    below.update(_snapshot_edges(obj, reader, compared))
                elif id not in compared:
                    below.update(obj.edges)
        reader.prefetch(below)
        for obj in map(reader.load, new):
            check_edges(obj, reader.load)
            if obj.parents:
                walk.parents[obj.id] = obj.parents
            if obj.kind is Kind.PAGE and obj.id not in compared:
                walk.pages.append(obj.id)
            elif obj.kind is Kind.NOTE and len(obj.body["chunks"]) > 1:
                walk.long_notes.append(obj.id)
            elif obj.kind is Kind.ENTRY:
                check_entry_size(obj, reader.load)
        walk.new.extend(new)
        pending.extend(id for id in below if id not in walk.depths)
    return walk


def _snapshot_edges(snapshot: Obj, reader: Reader, compared: set[str]) -> list[str]:
    parents = [expect_kind(obj, Kind.SNAPSHOT).id for obj in reader.each(snapshot.parents)]
    others = [id for id in snapshot.body["pages"] if id not in compared]
    return parents + [expect_kind(obj, Kind.PAGE).id for obj in reader.each(others)]
