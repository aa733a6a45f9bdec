"""The activity log: what Circle did on its own, in sentences. Only the latest are kept."""

from typing import NamedTuple

from circle_tui.store.db import Db

KEPT = 500


class Activity(NamedTuple):
    """`topic` is `sync` for a transfer, `repair` for what sync mended, or `job`."""

    n: int
    at: float
    topic: str
    text: str


def record(db: Db, at: float, topic: str, text: str) -> None:
    n = db.run("INSERT INTO activity VALUES (NULL, ?, ?, ?)", at, topic, text).lastrowid
    db.run("DELETE FROM activity WHERE n <= ? - ?", n, KEPT)


def latest(db: Db, limit: int, *, jobs: bool = True) -> list[Activity]:
    sql = "SELECT * FROM activity WHERE ? OR topic != 'job' ORDER BY n DESC LIMIT ?"
    return [Activity(*row) for row in db.run(sql, jobs, limit)]
