"""The team's entries: how they are shown, and how their holders change and withdraw them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team import index
from circle_tui.hub.team.names import TEAM, reference, shown
from circle_tui.hub.team.schema import citations, disputed, disputes, entries, sources
from circle_tui.hub.team.visits import (
    Text,
    Visit,
    Words,
    changed_meanwhile,
    not_found,
    reading,
    refuse_credentials,
    writing,
)
from circle_tui.i18n import _

DAY = 86_400
STALE_SECONDS = 30 * DAY
BRIEF_LENGTH = 500
WITHDRAWN = "withdrawn"
LIVE = entries.c.status != WITHDRAWN

Confidence = Literal["low", "medium", "high"]
Applies = Annotated[Text, Field(max_length=500)]
Version = Annotated[int, Field(ge=1, lt=2**31)]


class ById(Request):
    entry: Hash


class Withdrawal(Request):
    id: Hash
    version: Version


class Edit(Withdrawal):
    statement: Annotated[Words, Field(max_length=262_144)] | None = None
    scope: Applies | None = None
    confidence: Confidence | None = None


def rows(visit: Visit, ids: Iterable[str]) -> list[Any]:
    """Those that exist, in the order asked for."""
    ids = list(ids)
    found = {row.id: row for row in visit.run(entries.select().where(entries.c.id.in_(ids)))}
    return [found[id] for id in ids if id in found]


def with_content(visit: Visit, digest: str) -> Any:
    return visit.run(entries.select().where(entries.c.digest == digest, LIVE)).first()


def views(visit: Visit, found: list[Any]) -> list[Json]:
    pending = (
        sa.select(disputed.c.entry, disputes.c.id, disputes.c.state, disputes.c.reason)
        .join_from(disputed, disputes, disputes.c.id == disputed.c.dispute)
        .where(disputed.c.entry.in_([row.id for row in found]))
        .order_by(disputes.c.at, disputes.c.id)
    )
    over = defaultdict(list)
    for entry, id, state, reason in visit.run(pending):
        over[entry].append({"id": id, "state": state, "reason": reason})
    return [
        brief(row)
        | shown(TEAM, row.path, row.digest, row.content)
        | {
            "grounds": row.grounds,
            "scope": row.scope,
            "confidence": row.confidence,
            "updated_at": timestamp(row.updated_at),
            "disputes": over[row.id],
        }
        for row in found
    ]


def view(visit: Visit, id: str) -> Json:
    for entry in views(visit, rows(visit, [id])):
        return entry
    raise not_found()


def brief(row: Any) -> Json:
    return {
        "id": row.id,
        "version": row.version,
        "statement": row.content["statement"][:BRIEF_LENGTH],
        "reference": reference(TEAM, row.path, row.digest),
        "status": row.status,
        "owner": {"id": row.holder, "name": row.holder_name},
    }


def duplicate() -> CircleError:
    return CircleError(
        "SHARE_DUPLICATE",
        _("The team has this already."),
        _("Search the team for it. If you disagree with it, open a dispute."),
    )


def touched(now: float) -> Json:
    return {"updated_at": now, "advice_at": now + STALE_SECONDS}


def revise(visit: Visit, row: Any, **values: Any) -> None:
    visit.run(
        entries.update().where(entries.c.id == row.id).values(version=row.version + 1, **values)
    )


def read(call: Call, request: ById) -> Json:
    with reading(call) as visit:
        return {"entry": view(visit, request.entry)}


def change(call: Call, request: Edit) -> Json:
    refuse_credentials(request.statement, request.scope)
    with writing(call) as visit:
        row = _held(visit, request)
        values = request.model_dump(include={"scope", "confidence"}, exclude_none=True)
        if request.statement not in (None, row.content["statement"]):
            content = row.content | {"statement": request.statement}
            digest, size = sha256(jcs(content)), len(jcs([content, row.grounds]))
            if with_content(visit, digest):
                raise duplicate()
            if size > row.size:
                visit.expect_room(size - row.size)
            values |= {"content": content, "digest": digest, "size": size}
            index.index_team_entry(visit.own.connection, row.id, content, row.grounds)
            _unverify_citers(visit, row.id)
        revise(visit, row, **values, **touched(visit.now))
        visit.record("change-entry", row.id)
        return {"entry": view(visit, row.id)}


def withdraw(call: Call, request: Withdrawal) -> Json:
    """The statement stays for disputes that name it. Sources that nothing else cites go."""
    with writing(call) as visit:
        row = _held(visit, request)
        content = row.content | {
            "statement": brief(row)["statement"],
            "data": {},
            "applicability": None,
        }
        emptied: Json = {"content": content, "grounds": [], "size": 0, "advice_at": None}
        revise(visit, row, status=WITHDRAWN, updated_at=visit.now, **emptied)
        index.drop_team_entry(visit.own.connection, row.id)
        _unverify_citers(visit, row.id)
        its = citations.delete().where(citations.c.entry == row.id).returning(citations.c.cited)
        cited = visit.run(its).scalars().all()
        unused = ~sa.exists().where(citations.c.cited == sources.c.id)
        visit.run(sources.delete().where(sources.c.id.in_(cited), unused))
        visit.record("withdraw-entry", row.id)
        return {"entry": view(visit, row.id)}


def _held(visit: Visit, request: Withdrawal) -> Any:
    for row in rows(visit, [request.id]):
        if row.holder == visit.me.id:
            if row.version != request.version or row.status == WITHDRAWN:
                raise changed_meanwhile()
            return row
    raise not_found()


def _unverify_citers(visit: Visit, id: str) -> None:
    """What quotes this entry, directly or through others, has lost its ground."""
    due = [id]
    while due:
        citers = sa.select(citations.c.entry).where(citations.c.cited == due.pop())
        lost = entries.update().where(entries.c.id.in_(citers), entries.c.status == "verified")
        due += visit.run(lost.values(status="unverified").returning(entries.c.id)).scalars()
