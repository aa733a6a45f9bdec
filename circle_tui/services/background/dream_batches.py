"""Which entries a dream looks at together: changed ones, and those most like them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from circle_tui.search.tokens import is_stop_word, words_of
from circle_tui.services.background.dream_text import MAX_STATEMENT, Seen
from circle_tui.store.db import Db

ENTRIES = 40
CHARACTERS = 24_000
_NEIGHBOURS = 4
# A word that more entries have says little about any of them.
_CROWD = 200

_OPEN = """live AND lifecycle = 'current' AND conflict IS NULL
    AND kind <> 'note' AND kind = 'entry' AND layer <> 'log'"""
_CHANGED = "shown IS NOT (SELECT revision FROM dreamt WHERE entry = id)"


def changed(db: Db, limit: int = -1) -> int:
    """How many entries no dream has seen as they are now."""
    sql = f"SELECT count(*) FROM (SELECT 1 FROM items WHERE {_OPEN} AND {_CHANGED} LIMIT ?)"
    return int(db.value(sql, limit))


def settle(db: Db, entries: Iterable[Seen]) -> None:
    for seen in entries:
        db.run("REPLACE INTO dreamt VALUES (?, ?)", seen.id, seen.revision)


def plan(db: Db, most: int) -> list[list[Seen]]:
    """A batch is of one project, or of none. The latest changes come first."""
    sql = f"SELECT scope FROM items WHERE {_OPEN} AND {_CHANGED} GROUP BY 1 ORDER BY max(at) DESC"
    batches = (batch for scope in db.column(sql) for batch in _batches(db, scope))
    return list(islice((batch for batch in batches if any(s.changed for s in batch)), most))


def _batches(db: Db, scope: str | None) -> Iterator[list[Seen]]:
    sql = f"SELECT id, shown, {_CHANGED}, title FROM items WHERE {_OPEN} AND scope IS ?"
    rows = db.run(f"{sql} ORDER BY at DESC, n DESC", scope).fetchall()
    words = [sorted(w for w in words_of(row[3]) if not is_stop_word(w)) for row in rows]
    having = defaultdict(list)
    for n, own in enumerate(words):
        for word in own:
            having[word].append(n)

    def nearest(n: int) -> list[int]:
        if len(rows) <= ENTRIES:
            return []
        shared: dict[int, float] = defaultdict(float)
        for others in (having[word] for word in words[n] if len(having[word]) <= _CROWD):
            for other in others:
                shared[other] += 1 / len(others)
        return [other for other, _weight in Counter(shared).most_common(_NEIGHBOURS + 1)]

    def seen(n: int) -> Seen:
        id, revision, is_changed, _title = rows[n]
        content = db.load(revision).body["content"]
        applies = json.dumps(it, ensure_ascii=False) if (it := content["applicability"]) else ""
        statement = content["statement"][:MAX_STATEMENT]
        return Seen(id, revision, bool(is_changed), statement, applies[:500])

    def fits(batch: dict[int, Seen]) -> bool:
        return len(batch) <= ENTRIES and sum(len(s.statement) for s in batch.values()) <= CHARACTERS

    batch: dict[int, Seen] = {}
    for n in (n for n, row in enumerate(rows) if row[2] or len(rows) <= ENTRIES):
        group = {other: seen(other) for other in [n, *nearest(n)]}
        if batch and not fits(batch | group):
            yield list(batch.values())
            batch = {}
        batch |= group
    yield list(batch.values())
