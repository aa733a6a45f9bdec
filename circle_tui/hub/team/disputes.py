"""Disputes over team entries, which any member opens, and an admin's rulings on them."""

import secrets
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from circle_tui.errors import CircleError
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team import entries, inbox
from circle_tui.hub.team.schema import disputed, disputes
from circle_tui.hub.team.visits import (
    Offset,
    Text,
    Visit,
    Words,
    changed_meanwhile,
    invalid,
    not_found,
    reading,
    refuse_credentials,
    writing,
)
from circle_tui.i18n import _

PAGE = 50
MAX_OPEN = 100
PENDING = ("open", "unresolved")


class Listing(Request):
    cursor: Offset | None = None


class Dispute(Request):
    entries: Annotated[list[Hash], Field(min_length=2, max_length=20)]
    reason: Annotated[Words, Field(max_length=2000)]


class Ruling(Request):
    dispute: Hash
    outcome: Literal["both_stand", "superseded", "unresolved"]
    versions: Annotated[dict[Hash, entries.Version], Field(max_length=20)]
    superseded: Hash | None = None
    note: Annotated[Text, Field(max_length=2000)] | None = None


def pending(call: Call, request: Listing) -> Json:
    start = int(request.cursor or 0)
    listed = (
        disputes.select()
        .where(disputes.c.state.in_(PENDING))
        .order_by(disputes.c.at, disputes.c.id)
    )
    with reading(call) as visit:
        rows = visit.run(listed.offset(start).limit(PAGE + 1)).all()
        shown = [_view(visit, row) for row in rows[:PAGE]]
        return {"disputes": shown, "next": str(start + PAGE) if rows[PAGE:] else None}


def open_dispute(call: Call, request: Dispute) -> Json:
    refuse_credentials(request.reason)
    ids = request.entries
    if len(set(ids)) != len(ids):
        raise invalid("entries")
    with writing(call) as visit:
        if sum(row.status != entries.WITHDRAWN for row in entries.rows(visit, ids)) != len(ids):
            raise not_found()
        over_first = sa.select(disputed.c.dispute).where(disputed.c.entry == ids[0])
        for row in visit.run(disputes.select().where(disputes.c.id.in_(over_first))).all():
            if set(row.entries) == set(ids):
                return {"dispute": _view(visit, row)}
        mine = sa.select(sa.func.count()).where(
            disputes.c.state == "open", disputes.c.opener == visit.me.id
        )
        if visit.run(mine).scalar_one() >= MAX_OPEN:
            raise CircleError(
                "TEAM_LIMIT",
                _("You have {count} disputes open.").format(count=MAX_OPEN),
                _("Ask an admin to rule on some of them."),
            )
        id = secrets.token_hex(32)
        opener = {"opener": visit.me.id, "opener_name": visit.me.name, "at": visit.now}
        visit.run(disputes.insert(), {"id": id, "state": "open", **opener, **request.model_dump()})
        visit.run(disputed.insert(), [{"entry": entry, "dispute": id} for entry in ids])
        visit.record("dispute", id)
        return {"dispute": _view(visit, _row(visit, id))}


def rule(call: Call, request: Ruling) -> Json:
    with writing(call) as visit:
        visit.expect_admin()
        refuse_credentials(request.note)
        dispute = _row(visit, request.dispute)
        if request.versions.keys() != set(dispute.entries):
            raise invalid("versions")
        if request.superseded not in (
            dispute.entries if request.outcome == "superseded" else [None]
        ):
            raise invalid("superseded")
        rows = entries.rows(visit, dispute.entries)
        if dispute.state not in PENDING or request.versions != {
            row.id: row.version for row in rows
        }:
            raise changed_meanwhile()
        # Saying the same again, as after a lost reply, tells nobody twice.
        if (dispute.state, dispute.note) != (request.outcome, request.note):
            _settle(visit, rows, request)
        return {"dispute": _view(visit, _row(visit, dispute.id))}


def _settle(visit: Visit, rows: list[Any], request: Ruling) -> None:
    id = request.dispute
    visit.run(
        disputes.update()
        .where(disputes.c.id == id)
        .values(state=request.outcome, note=request.note)
    )
    if request.outcome not in PENDING:
        ids = list(request.versions)
        visit.run(disputed.delete().where(disputed.c.entry.in_(ids), disputed.c.dispute == id))
    live = [row for row in rows if row.status != entries.WITHDRAWN]
    for row in live:
        if row.id == request.superseded:
            entries.revise(visit, row, status="superseded")

    def tell(text: str, ids: list[str], suggests: str | None = None) -> None:
        text = f"{text}\n\n{request.note}" if request.note else text
        inbox.send(visit, "ruling", text, entries.rows(visit, ids), suggests, visit.me)

    lost = [row.id for row in live if row.id == request.superseded]
    tell(_("A dispute was ruled on: this entry is superseded."), lost, "withdraw")
    kept = [row.id for row in live if row.id != request.superseded]
    texts = {
        "both_stand": _("A dispute was ruled on: all of its entries stand."),
        "superseded": _("A dispute was ruled on: this entry stands."),
        "unresolved": _("A dispute over this entry was left unresolved."),
    }
    tell(texts[request.outcome], kept)
    visit.record("ruling", " ".join(filter(None, [id, request.outcome, request.superseded])))


def _row(visit: Visit, id: str) -> Any:
    if (row := visit.run(disputes.select().where(disputes.c.id == id)).first()) is None:
        raise not_found()
    return row


def _view(visit: Visit, row: Any) -> Json:
    return {
        "id": row.id,
        "state": row.state,
        "reason": row.reason,
        "note": row.note,
        "by": {"id": row.opener, "name": row.opener_name},
        "at": timestamp(row.at),
        "entries": [entries.brief(entry) for entry in entries.rows(visit, row.entries)],
    }
