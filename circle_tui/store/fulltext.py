"""Ranked full-text search over the index."""

import json
from collections.abc import Iterable, Mapping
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


class Candidate(NamedTuple):
    """A higher `score` is better. `passage` is the best one's place in `sections.split`."""

    item: Item
    score: float
    passage: int = 0


def ranked(db: Db, query: Query, filters: Filters, depth: int) -> list[Candidate]:
    """The `depth` best matches by their words, without those in conflict."""
    matches, values = _matches(db, query, filters)
    if db.value(_CONFLICTED):
        matches += f" AND +words.rowid NOT IN ({_CONFLICTED})"
    best = f"SELECT words.rowid, -{_RANK} AS score {matches} ORDER BY score DESC, 1 LIMIT ?"
    rows = db.run(best, *values, depth).fetchall()
    return [Candidate(items.select(db, "i.n = ?", n)[0], score) for n, score in rows]


def in_conflict(db: Db, query: Query, filters: Filters) -> int:
    """How many matches `ranked` leaves out."""
    if not db.value(_CONFLICTED):
        return 0
    matches, values = _matches(db, query, filters)
    return int(db.value(f"SELECT count(*) {matches} AND +words.rowid IN ({_CONFLICTED})", *values))


def admitted(db: Db, ids: Iterable[str], filters: Filters) -> list[Item]:
    """Those of these items that a search with `filters` may return, in no order."""
    conditions, values = _conditions(db, filters)
    among = "i.id IN (SELECT value FROM json_each(?)) AND +i.live AND +i.conflict IS NULL"
    return items.select(db, among + conditions, json.dumps(list(ids)), *values)


def _matches(db: Db, query: Query, filters: Filters) -> tuple[str, list[Any]]:
    conditions, values = _conditions(db, filters)
    # Looking up the item of every match doubles the time, so it is done only to filter.
    join = "CROSS JOIN items i ON i.n = words.rowid" if conditions else ""
    return f"FROM words {join} WHERE words MATCH ? {conditions}", [query.expression, *values]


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
