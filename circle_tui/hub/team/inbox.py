"""Messages to holders: rulings, policies, and the daily sweep's advice."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team import entries, schema
from circle_tui.hub.team.names import Person
from circle_tui.hub.team.schema import messages, sweeps
from circle_tui.hub.team.visits import (
    ClientKey,
    Nothing,
    TeamPath,
    Visit,
    Words,
    reading,
    refuse_credentials,
    writing,
)
from circle_tui.i18n import _

PAGE = 50
ENTRIES_PER_MESSAGE = 50
RETIRE_SECONDS = 90 * entries.DAY


class Acknowledgement(Request):
    ids: Annotated[list[Hash], Field(max_length=500)]


class Policy(Request):
    text: Annotated[Words, Field(max_length=4000)]
    client_key: ClientKey
    path: TeamPath = "/"
    suggests: Literal["withdraw", "confirm"] | None = None


def send(
    visit: Visit,
    kind: str,
    text: str,
    about: Iterable[Any],
    suggests: str | None,
    by: Person | None,
) -> int:
    """Tell each holder about their own entries, and return how many were told."""
    held = defaultdict(list)
    for row in about:
        held[row.holder].append(entries.brief(row))
    said = {"kind": kind, "text": text, "suggests": suggests, "by": by and by.named}
    rows = [
        {
            "recipient": holder,
            "id": secrets.token_hex(32),
            "at": visit.now,
            "message": said | {"entries": briefs[start : start + ENTRIES_PER_MESSAGE]},
        }
        for holder, briefs in held.items()
        for start in range(0, len(briefs), ENTRIES_PER_MESSAGE)
    ]
    if rows:
        visit.run(messages.insert(), rows)
    return len(held)


def read(call: Call, arguments: Nothing) -> Json:
    """The day's first fetch runs the sweep: advice shows only here, so no process needs a timer."""
    with reading(call) as visit:
        if _swept(visit):
            return _waiting(visit)
    with writing(call) as visit:
        if not _swept(visit):
            _sweep(visit)
        return _waiting(visit)


def acknowledge(call: Call, request: Acknowledgement) -> Json:
    with call.writing() as own:
        visit = Visit(own)
        mine = messages.c.recipient == visit.me.id
        visit.run(messages.delete().where(mine, messages.c.id.in_(request.ids)))
    return {"inbox_ack": {}}


def announce(call: Call, request: Policy) -> Json:
    def act() -> Json:
        prefix = request.path.rstrip("/") + "/"
        under = sa.func.substr(schema.entries.c.path + "/", 1, len(prefix)) == prefix
        concerned = visit.run(schema.entries.select().where(under, entries.LIVE))
        holders = send(visit, "policy", request.text, concerned, request.suggests, visit.me)
        visit.record("policy", f"{holders} holders")
        return {"policy": {"holders": holders}}

    with writing(call) as visit:
        visit.expect_admin()
        refuse_credentials(request.text)
        return visit.once(request.client_key, request, act)


def _waiting(visit: Visit) -> Json:
    mine = messages.select().where(messages.c.recipient == visit.me.id)
    rows = visit.run(mine.order_by(messages.c.at, messages.c.id).limit(PAGE + 1)).all()
    shown = [{"id": row.id, "at": timestamp(row.at), **row.message} for row in rows[:PAGE]]
    return {"inbox": {"messages": shown, "more": len(rows) > PAGE}}


def _today(visit: Visit) -> str:
    return timestamp(visit.now)[:10]


def _swept(visit: Visit) -> bool:
    return visit.run(sweeps.select().where(sweeps.c.day == _today(visit))).first() is not None


def _sweep(visit: Visit) -> None:
    """Each piece of advice is given once, as `advice_at` moves on in the same transaction."""
    table = schema.entries
    due = table.c.advice_at <= visit.now
    old = table.c.updated_at <= visit.now - RETIRE_SECONDS
    retire = _("This entry has not been touched for 90 days. Withdraw it, unless it still holds.")
    stale = _("This entry has not been touched for 30 days. Confirm it if it still holds.")
    for row in visit.run(table.select().where(due, old)).all():
        send(visit, "retire", retire, [row], "withdraw", None)
    visit.run(table.update().where(due, old).values(advice_at=None))
    for row in visit.run(table.select().where(due)).all():
        send(visit, "stale", stale, [row], "confirm", None)
    visit.run(table.update().where(due).values(advice_at=table.c.updated_at + RETIRE_SECONDS))
    visit.run(sweeps.delete())
    visit.run(sweeps.insert(), {"day": _today(visit)})
