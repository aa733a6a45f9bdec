"""A run as the Hub records it: who may see it, and what it keeps its session from."""

import sqlalchemy as sa

from circle_tui.checks.runs import State, summary
from circle_tui.errors import CircleError
from circle_tui.format.kinds import MIB
from circle_tui.hub.packs.schema import reviewers, runs
from circle_tui.hub.packs.shelf import Row
from circle_tui.hub.requests import Call
from circle_tui.hub.schema import accounts
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team.visits import Visit, not_found
from circle_tui.i18n import _

# An agent that went away must not lock its sign-in for good.
HOLD_SECONDS = 3600
MAX_RUN_BYTES = 48 * MIB
FACTS = [column for column in runs.c if column.name not in ("frozen", "work")]

_HOLDING = sa.select(runs.c.id).where(
    runs.c.space == sa.bindparam("space"),
    runs.c.session == sa.bindparam("session"),
    runs.c.held_until > sa.bindparam("now"),
)


def visible(visit: Visit) -> sa.ColumnElement[bool]:
    """A run is its starter's, and open to the reviewers they named while their account is."""
    invited = (
        sa.select(reviewers.c.space, reviewers.c.run)
        .join(accounts, accounts.c.space == reviewers.c.space)
        .where(reviewers.c.member == visit.me.id, ~accounts.c.disabled)
    )
    return (runs.c.space == visit.own.id) | sa.tuple_(runs.c.space, runs.c.id).in_(invited)


def find(visit: Visit, id: str) -> Row:
    if row := visit.run(runs.select().where(runs.c.id == id, visible(visit))).first():
        return row
    raise not_found()


def state_of(row: Row) -> State:
    return {"frozen": row.frozen, "work": row.work}


def progress(state: State, now: float) -> Json:
    """The columns that follow from a new state."""
    told = summary(state)
    unfinished = told["status"] == "open" and told["counts"]["incomplete"]
    held_until = now + HOLD_SECONDS if unfinished else 0
    return {"work": state["work"], "summary": told, "updated_at": now, "held_until": held_until}


def heading(row: Row) -> Json:
    return {
        "run": row.id,
        "pack": row.pack,
        "version": row.version,
        "pack_digest": row.digest,
        "started_at": timestamp(row.started_at),
        "label": "recorded acceptance",
    }


def refuse_within_run(call: Call) -> None:
    with call.database.reading() as connection:
        refuse_if_held(call, connection)


def refuse_if_held(call: Call, connection: sa.Connection) -> None:
    asked = {"space": call.space, "session": call.session, "now": call.clock()}
    if run := connection.scalar(_HOLDING, asked):
        raise CircleError(
            "WITHIN_RUN",
            _("This sign-in is within the run {run}, and reads only what that pins.").format(
                run=run
            ),
            _("Finish the run, or end it: submit_result with run and end."),
        )
