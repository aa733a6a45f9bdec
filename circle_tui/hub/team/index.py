"""The words of entries, in a plain table that every database can search.

A personal space is indexed once it is first searched or opened, so sync alone pays nothing.
"""

import json
from collections.abc import Iterable

import sqlalchemy as sa

from circle_tui.format.kinds import Kind
from circle_tui.hub.heads import Change
from circle_tui.hub.reader import Reader
from circle_tui.hub.schema import among, heads, ours
from circle_tui.hub.space import Json, Space, batches
from circle_tui.hub.team.schema import TEAM_SPACE, indexed, terms
from circle_tui.search.snippets import stems
from circle_tui.search.tokens import words_of

MAX_TERM_LENGTH = 80
MAX_INDEXED_LENGTH = 2**18
_IN_STATEMENT, _ELSEWHERE = 3, 1

_IS_INDEXED = indexed.select().where(ours(indexed))
_ENTRIES = sa.select(heads.c.item_id, heads.c.id).where(
    ours(heads), heads.c.kind == Kind.ENTRY.value
)
_DROP = terms.delete().where(ours(terms), among(terms.c.subject))


def terms_of(words: Iterable[str]) -> set[str]:
    return {term[:MAX_TERM_LENGTH] for found in stems(words).values() for term in found}


def is_indexed(space: Space) -> bool:
    return space.run(_IS_INDEXED).first() is not None


def build(space: Space) -> None:
    if not is_indexed(space):
        space.insert(indexed, [{}])
        _add(space, Reader(space), dict(space.run(_ENTRIES).all()).values())


def update_index(space: Space, reader: Reader, change: Change) -> None:
    rows = change.of_kind(Kind.ENTRY)
    if rows and is_indexed(space):
        space.apply(_DROP, (row.item_id for row in rows))
        # Any one head will do: a search leaves out what is in conflict.
        _add(space, reader, (row.heads[0] for row in rows))


def index_team_entry(
    connection: sa.Connection, id: str, content: Json, grounds: list[Json]
) -> None:
    drop_team_entry(connection, id)
    rows = _rows(id, content, (ground["quotation"] for ground in grounds))
    for batch in batches(rows):
        connection.execute(terms.insert(), [{"space": TEAM_SPACE, **row} for row in batch])


def drop_team_entry(connection: sa.Connection, id: str) -> None:
    connection.execute(_DROP, {"owner": TEAM_SPACE, "keys": [id]})


def _add(space: Space, reader: Reader, ids: Iterable[str]) -> None:
    for batch in batches(ids):
        live = [head for head in reader.each(batch) if head.live]
        reader.prefetch(ground["quotation"] for head in live for ground in head.body["grounds"])
        rows: list[Json] = []
        for head in live:
            quoted = (reader.load(ground["quotation"]).data for ground in head.body["grounds"])
            texts = (data.decode(errors="replace") for data in quoted)
            found = _rows(head.item_id, head.body["content"], texts)
            rows += (row | {"folder": head.folder} for row in found)
        space.insert(terms, rows)


def _rows(subject: str, content: Json, quotations: Iterable[str]) -> Iterable[Json]:
    rest = " ".join([*quotations, *_strings(content["data"])])[:MAX_INDEXED_LENGTH]
    weights = dict.fromkeys(terms_of(words_of(rest)), _ELSEWHERE)
    weights |= dict.fromkeys(terms_of(words_of(content["statement"])), _IN_STATEMENT)
    return ({"term": term, "subject": subject, "weight": n} for term, n in weights.items())


def _strings(value: object) -> Iterable[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
    else:
        yield value if isinstance(value, str) else json.dumps(value)
