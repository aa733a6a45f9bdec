"""Ranked full-text search over the index."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from circle_tui.search.tokens import Query
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

_RANK = "bm25(words, 2, 1)"  # a word in the title counts twice
_CONFLICTED = "SELECT n FROM items WHERE conflict IS NOT NULL"


class Filters(NamedTuple):
    """`applies` keeps entries whose applicability has each of these members and values."""

    folder: str | None = None
    kind: str | None = None
    status: str | None = None
    tag: str | None = None
    applies: Mapping[str, str] = {}


def ranked(
    db: Db, query: Query, filters: Filters, limit: int, offset: int
) -> tuple[list[Item], int]:
    """A page of the best matches, and how many matches were left out for being in conflict."""
    conditions, values = _conditions(db, filters)
    values.insert(0, query.expression)
    # Looking up the item of every match doubles the time, so it is done only to filter.
    join = "CROSS JOIN items i ON i.n = words.rowid" if conditions else ""
    matches = f"FROM words {join} WHERE words MATCH ? {conditions}"
    left_out = 0
    if db.value(_CONFLICTED):
        left_out = db.value(
            f"SELECT count(*) {matches} AND +words.rowid IN ({_CONFLICTED})", *values
        )
    if left_out:
        matches += f" AND +words.rowid NOT IN ({_CONFLICTED})"
    page = f"SELECT words.rowid {matches} ORDER BY {_RANK} LIMIT ? OFFSET ?"
    rows = db.column(page, *values, limit, offset)
    return [items.select(db, "i.n = ?", n)[0] for n in rows], left_out


def _conditions(db: Db, filters: Filters) -> tuple[str, list[Any]]:
    conditions: list[tuple[Any, ...]] = []
    if filters.folder:
        path = items.find_kind(db, filters.folder, "folder").path.rstrip("/")
        inside = "SELECT id FROM folders WHERE path = ? OR path >= ? AND path < ?"
        # "0" is the character after "/".
        conditions.append((f"i.folder IN ({inside})", path, f"{path}/", f"{path}0"))
    if filters.kind:
        conditions.append(("i.kind = ?", filters.kind))
    if filters.status:
        conditions.append((f"{items.STATUS} = ?", filters.status))
    if filters.tag:
        conditions.append(("? IN (SELECT value FROM json_each(i.tags))", filters.tag.lstrip("#")))
    for name, value in filters.applies.items():
        member = "SELECT 1 FROM json_each(i.applicability) a WHERE a.key = ?"
        one_of = "a.type = 'array' AND ? IN (SELECT CAST(value AS TEXT) FROM json_each(a.value))"
        exists = f"EXISTS ({member} AND (? = CAST(a.value AS TEXT) OR {one_of}))"
        conditions.append((exists, name, value, value))
    sql = "".join(f" AND {condition}" for condition, *_values in conditions)
    return sql, [value for _condition, *values in conditions for value in values]
