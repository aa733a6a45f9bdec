"""Ranked full-text search over the index."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from circle_tui.search.periods import Period
from circle_tui.search.tokens import Query
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.words import PASSAGE_BITS

WHOLE = -1  # the passage of a candidate that is there for another reason than its text
NEAR = 8  # words
_RANK = "bm25(words, 4, 1)"  # a word in the title counts four times
_ITEM = f"(words.rowid >> {PASSAGE_BITS})"
_DATED = "FROM dates WHERE at >= ? AND at < ?"
_CONFLICTED = "SELECT n FROM items WHERE conflict IS NOT NULL"


class Filters(NamedTuple):
    """`applies` keeps entries whose applicability has each of these members and values."""

    folder: str | None = None
    kind: str | None = None
    status: str | None = None
    tag: str | None = None
    applies: Mapping[str, str] = {}
    layer: str | None = None


class Candidate(NamedTuple):
    """A higher `score` is better. `passage` is the best one's place in `sections.split`."""

    item: Item
    score: float
    passage: int = 0


def ranked(
    db: Db,
    query: Query,
    filters: Filters,
    depth: int,
    *,
    during: Period | None = None,
    log: bool = True,
) -> list[Candidate]:
    """The `depth` best items, each by its best passage, without those in conflict."""
    matches, values = _matches(db, query, filters, log=log)
    if db.value(_CONFLICTED):
        matches += f" AND {_ITEM} NOT IN ({_CONFLICTED})"
    if during:
        matches += f" AND {_ITEM} IN (SELECT n {_DATED})"
        values += during.seconds
    sql = f"SELECT words.rowid, -{_RANK} AS score {matches} ORDER BY score DESC, 1 LIMIT ?"
    best: dict[int, tuple[float, int]] = {}
    # Sorting only the first rows is quicker, and enough unless a few long notes fill them.
    for limit in (3 * depth, -1):
        seen = 0
        for row, score in db.run(sql, *values, limit):
            seen += 1
            n, passage = divmod(row, 1 << PASSAGE_BITS)
            best.setdefault(n, (score, passage))
            if len(best) == depth:
                break
        if len(best) == depth or seen < limit:
            break
    found = _numbered(db, list(best))
    return [Candidate(item, *how) for item, how in zip(found, best.values(), strict=True)]


def closeness(db: Db, pairs: Sequence[tuple[str, str]], ids: Iterable[str]) -> dict[str, float]:
    """A score for each of these items that holds both words of a pair, together or close by."""
    if not pairs:
        return {}
    rows = db.run(
        f"SELECT i.id, -{_RANK} AS score FROM words CROSS JOIN items i ON i.n = {_ITEM}"
        f" WHERE words MATCH ? AND {_ITEM} IN ("
        "SELECT n FROM items WHERE id IN (SELECT value FROM json_each(?))) ORDER BY score",
        " OR ".join(f'"{a} {b}" OR NEAR("{a}" "{b}", {NEAR})' for a, b in pairs),
        json.dumps(list(ids)),
    )
    return dict(rows)


def dated(db: Db, period: Period, filters: Filters, depth: int) -> list[Item]:
    """What is from that time, the latest first."""
    conditions, values = _conditions(db, filters)
    sql = (
        "SELECT n FROM dates d CROSS JOIN items i USING (n) WHERE d.at >= ? AND d.at < ?"
        f" AND i.conflict IS NULL AND i.kind <> 'pack' {conditions}"
        " ORDER BY d.at DESC, d.n DESC LIMIT ?"
    )
    return _numbered(db, db.column(sql, *period.seconds, *values, depth))


def dated_among(db: Db, period: Period, ids: Iterable[str]) -> set[str]:
    sql = (
        "SELECT i.id FROM items i CROSS JOIN dates d USING (n)"
        " WHERE d.at >= ? AND d.at < ? AND i.id IN (SELECT value FROM json_each(?))"
    )
    return set(db.column(sql, *period.seconds, json.dumps(list(ids))))


def is_known(db: Db, word: str) -> bool:
    return bool(db.value("SELECT 1 FROM words WHERE words MATCH ?", f'"{word}"'))


def in_conflict(db: Db, query: Query, filters: Filters) -> int:
    """How many matches `ranked` leaves out."""
    if not db.value(_CONFLICTED):
        return 0
    matches, values = _matches(db, query, filters)
    sql = f"SELECT count(DISTINCT {_ITEM}) {matches} AND {_ITEM} IN ({_CONFLICTED})"
    return int(db.value(sql, *values))


def admitted(db: Db, ids: Iterable[str], filters: Filters) -> list[Item]:
    """Those of these items that a search with `filters` may return, in no order."""
    conditions, values = _conditions(db, filters)
    among = "i.id IN (SELECT value FROM json_each(?)) AND +i.live AND +i.conflict IS NULL"
    return items.select(db, among + conditions, json.dumps(list(ids)), *values)


def _numbered(db: Db, numbers: list[int]) -> list[Item]:
    """These items, in this order."""
    among = "i.n IN (SELECT value FROM json_each(?)) ORDER BY i.n"
    found = dict(zip(sorted(numbers), items.select(db, among, json.dumps(numbers)), strict=True))
    return [found[n] for n in numbers]


def _matches(db: Db, query: Query, filters: Filters, *, log: bool = True) -> tuple[str, list[Any]]:
    conditions, values = _conditions(db, filters)
    conditions += "" if log else " AND i.layer IS NOT 'log'"
    # Looking up the item of every match doubles the time, so it is done only to filter.
    join = f"CROSS JOIN items i ON i.n = {_ITEM}" if conditions else ""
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
    if filters.layer:
        conditions.append(("i.layer = ?", filters.layer))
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
