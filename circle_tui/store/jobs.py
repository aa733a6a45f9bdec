"""The job queue's record, which is the only source of a job's status."""

import json
from typing import Any, Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.store import activity
from circle_tui.store.db import Db

State = Literal["waiting", "running", "asking", "done", "failed", "cancelled"]
OPEN = "state IN ('waiting', 'running', 'asking')"


class Job(NamedTuple):
    """`note` is how it ended, its last failure, or the open question, which `asks` names.

    `due` is when a job that waits after a failure is tried next.
    """

    id: int
    at: float
    kind: str
    title: str
    state: State
    attempts: int
    note: str
    asks: str | None
    calls: int
    due: float
    given: Any
    result: Any


def select(db: Db, where: str, *values: Any) -> list[Job]:
    rows = db.run(
        f"""SELECT id, at, kind, title, state, attempts, note, asks,
            (SELECT coalesce(sum(sends), 0) FROM steps WHERE job = id), due, given, result
        FROM jobs WHERE {where}""",
        *values,
    )
    return [
        Job._make([*row, json.loads(given), json.loads(result)]) for *row, given, result in rows
    ]


def get(db: Db, id: int) -> Job:
    if found := id < 2**63 and select(db, "id = ?", id):
        return found[0]
    raise CircleError(
        "not_found", _("There is no job {n}.").format(n=id), _("`circle job list` shows them.")
    )


def add(db: Db, now: float, kind: str, key: str, title: str, given: Any) -> Job:
    """While a job of this kind and `key` is open, or has failed, that one is given instead."""
    same = f"kind = ? AND key = ? AND ({OPEN} OR state = 'failed')"
    if found := select(db, same, kind, key):
        return found[0]
    sql = "INSERT INTO jobs (at, kind, key, title, given) VALUES (?, ?, ?, ?, ?)"
    id = db.run(sql, now, kind, key, title, json.dumps(given)).lastrowid
    db.touch()
    return get(db, id or 0)


def move(db: Db, now: float, job: Job, state: State, note: str = "", **columns: Any) -> None:
    columns = {"state": state, "note": note, "asks": None, "due": 0} | columns
    settings = ", ".join(f"{name} = ?" for name in columns)
    db.run(f"UPDATE jobs SET {settings} WHERE id = ?", *columns.values(), job.id)
    if note:
        activity.record(db, now, "job", f"{job.title}: {note}")
    db.touch()


def forget(db: Db, id: int) -> None:
    """The row stays, without its texts, since a process may still be looking at it."""
    db.run("UPDATE steps SET outcome = NULL WHERE job = ?", id)
    state = "CASE state WHEN 'done' THEN state ELSE 'cancelled' END"
    sql = f"UPDATE jobs SET state = {state}, title = ?, note = '', given = 'null' WHERE id = ?"
    db.run(sql, _("(deleted)"), id)


def step(db: Db, job: int, name: str) -> tuple[int, str | None]:
    """How often this step was sent, and its outcome as JSON once it has one."""
    sql = "SELECT sends, outcome FROM steps WHERE job = ? AND name = ?"
    return db.run(sql, job, name).fetchone() or (0, None)


def outcomes(db: Db, job: int) -> dict[str, Any]:
    """In the order in which the steps began."""
    sql = "SELECT name, outcome FROM steps WHERE job = ? AND outcome IS NOT NULL ORDER BY rowid"
    return {name: json.loads(outcome) for name, outcome in db.run(sql, job)}


def charge(db: Db, job: int, name: str) -> None:
    sql = "INSERT INTO steps VALUES (?, ?, 1, NULL) ON CONFLICT DO UPDATE SET sends = sends + 1"
    db.run(sql, job, name)


def settle(db: Db, job: int, name: str, outcome: Any) -> None:
    sql = "INSERT INTO steps VALUES (?1, ?2, 0, ?3) ON CONFLICT DO UPDATE SET outcome = ?3"
    db.run(sql, job, name, json.dumps(outcome))
