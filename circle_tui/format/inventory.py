"""Snapshots and their pages: the list of every item and its heads."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from circle_tui.format.canonical import Invalid
from circle_tui.format.graph import Depth, check_same_item, expect_kind, unite
from circle_tui.format.kinds import MAX_SET, Kind
from circle_tui.format.objects import Load, Obj, make
from circle_tui.i18n import _

EMPTY_SNAPSHOT = "627548ccdce1e356a1a55c342fa234f06ffdc367e3dfc13c98f3ebfebcf78de1"


class Row(NamedTuple):
    item_id: str
    kind: Kind
    heads: tuple[str, ...]


def rows_of(page: Obj) -> list[Row]:
    # Not `body`, which would stay with a cached page and take ten times its memory.
    items = json.loads(expect_kind(page, Kind.PAGE).data)["body"]["items"]
    return [Row(row["item_id"], Kind(row["kind"]), tuple(row["heads"])) for row in items]


def make_page(rows: Iterable[Row]) -> Obj:
    items = [
        {"kind": row.kind.value, "item_id": row.item_id, "heads": list(row.heads)}
        for row in sorted(rows, key=lambda row: (f"{row.kind}:", row.item_id))
    ]
    return make(Kind.PAGE, {"items": items})


def paginate(rows: Iterable[Row], most: int = MAX_SET) -> Iterator[Obj]:
    """As few pages as hold `rows`, each a range of item ids, so an edit rewrites only one."""
    ordered = sorted(rows)
    count = -(-len(ordered) // most)
    for n in range(count):
        yield make_page(ordered[len(ordered) * n // count : len(ordered) * (n + 1) // count])


def make_snapshot(parents: Iterable[str], pages: Iterable[str]) -> Obj:
    return make(Kind.SNAPSHOT, {"parents": sorted(set(parents)), "pages": sorted(set(pages))})


def changed_rows(dropped: Iterable[Obj], added: Iterable[Obj]) -> tuple[list[Row], set[str]]:
    """The new or altered rows, and the items lost, when `added` pages replace `dropped` ones."""
    before = {row.item_id: row for page in dropped for row in rows_of(page)}
    seen: set[str] = set()
    changed = []
    for page in added:
        for row in rows_of(page):
            if row.item_id in seen:
                raise Invalid(_("a snapshot lists an item twice"))
            seen.add(row.item_id)
            if before.get(row.item_id) != row:
                changed.append(row)
    return changed, before.keys() - seen


def check_row(row: Row, load: Load, depth: Depth) -> None:
    for head in row.heads:
        check_same_item(load(head), row.kind, row.item_id)
    if len(unite(row.heads, load, depth)) != len(row.heads):
        raise Invalid(_("one head of an item is an ancestor of another"))
