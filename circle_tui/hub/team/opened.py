"""Folders that their owner opened to others. All reading of another's space goes through here."""

from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from circle_tui.format.shapes import UUID_PATTERN
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.schema import accounts, folders, ours, same, upsert
from circle_tui.hub.space import Json, Space
from circle_tui.hub.team import index
from circle_tui.hub.team.names import ACTIVE, PEOPLE, Person, encoded, members
from circle_tui.hub.team.schema import EVERYONE, opened
from circle_tui.hub.team.visits import Nothing, UserId, Visit, not_found, reading

_top = folders.alias("top")
_WITH_FOLDER = opened.join(
    _top, (_top.c.space == opened.c.space) & (_top.c.item_id == opened.c.folder)
)
_TO_ME = (
    ACTIVE.add_columns(_top.c.path)
    .select_from(_WITH_FOLDER.join(accounts, accounts.c.space == opened.c.space))
    .where(
        same(opened.c.reader, "me") | (opened.c.reader == EVERYONE),
        ~ours(opened),
        ~_top.c.troubled,
    )
)
# A folder that is deleted or shares its path is troubled, so among the rest a path is a lineage.
_prefix = sa.func.rtrim(_top.c.path, "/", type_=sa.Text) + "/"
READABLE = (
    _TO_ME.join(folders, folders.c.space == opened.c.space)
    .where(
        sa.func.substr(folders.c.path + "/", 1, sa.func.length(_prefix)) == _prefix,
        ~folders.c.troubled,
    )
    .with_only_columns(folders.c.space, folders.c.item_id)
    .correlate(None)
)
_THEIRS = READABLE.add_columns(folders.c.path).where(same(opened.c.space, "theirs"))
_OWN = sa.select(folders.c.item_id, folders.c.path).where(ours(folders), ~folders.c.troubled)
_BY_ME = sa.select(opened, _top.c.path).select_from(_WITH_FOLDER).where(ours(opened))
_COUNT = sa.select(sa.func.count()).where(ours(opened))


class Grant(Request):
    folder: Annotated[str, Field(pattern=UUID_PATTERN)]
    to: UserId | None
    open: bool


def sharers(visit: Visit) -> list[Person]:
    """Those who opened a folder to the caller."""
    return sorted({Person.of(row) for row in _to_me(visit)})


def readable(visit: Visit, owner: Person) -> dict[str, str]:
    """The path of each folder of `owner` that the caller may read, by item id."""
    if owner == visit.me:
        rows = visit.own.run(_OWN)
    else:
        rows = visit.own.run(_THEIRS, me=visit.me.id, theirs=owner.space)
    return {row.item_id: encoded(row.path) for row in rows}


def count(space: Space) -> int:
    return int(space.run(_COUNT).scalar_one())


def overview(call: Call, arguments: Nothing) -> Json:
    with reading(call) as visit:
        everyone = members(visit.own.connection)
        shared = {(Person.of(row), encoded(row.path)) for row in _to_me(visit)}
        team = {
            "me": visit.me.named | {"role": visit.me.role},
            "members": [person.named | {"role": person.role} for person in everyone],
            "grants": _grants(visit),
            "shared": [
                {"space": owner.id, "name": owner.name, "path": path}
                for owner, path in sorted(shared)
            ],
        }
        return {"team": team}


def grant(call: Call, request: Grant) -> Json:
    reader = request.to or EVERYONE
    with call.writing() as own:
        visit = Visit(own)
        own.expect_epoch(None)
        if request.open:
            others = {person.id for person in members(own.connection)} - {visit.me.id}
            if request.folder not in readable(visit, visit.me) or reader not in {EVERYONE, *others}:
                raise not_found()
            index.build(own)
            new = upsert(own.connection, opened).on_conflict_do_nothing()
            row = {"space": own.id, "folder": request.folder, "reader": reader}
            changed = visit.run(new.values(row).returning(opened.c.folder)).first()
        else:
            which = opened.c.folder == request.folder, opened.c.reader == reader
            gone = opened.delete().where(ours(opened), *which)
            changed = own.run(gone.returning(opened.c.folder)).first()
        if changed:
            action = "grant" if request.open else "close-grant"
            visit.record(action, f"{request.folder} {request.to or 'everyone'}")
        return {"grants": _grants(visit)}


def _to_me(visit: Visit) -> sa.CursorResult[*tuple[Any, ...]]:
    return visit.own.run(_TO_ME, me=visit.me.id)


def _grants(visit: Visit) -> list[Json]:
    """A disabled member's stay listed, as they would hold again."""
    everyone = map(Person.of, visit.run(PEOPLE))
    named = {EVERYONE: None} | {person.id: person.named for person in everyone}
    rows = sorted(visit.own.run(_BY_ME), key=lambda row: (row.path, row.reader))
    return [
        {"folder": row.folder, "path": encoded(row.path), "to": named[row.reader]}
        for row in rows
        if row.reader in named
    ]
