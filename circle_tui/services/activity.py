"""What has been going on in this home."""

import time

from circle_tui.services.home import reads
from circle_tui.store import activity
from circle_tui.store.activity import Activity as Activity
from circle_tui.store.db import Db

DAYS = 30


@reads
def latest(db: Db, limit: int = 100) -> list[Activity]:
    return activity.latest(db, limit)


@reads
def by_day(db: Db) -> list[int]:
    """How many items last changed in each 24 hours, up to now."""
    sql = "SELECT CAST((?1 - at) / 86400 AS INTEGER), count(*) FROM items WHERE at <= ?1 GROUP BY 1"
    counts = dict(db.run(sql, time.time()))
    return [counts.get(ago, 0) for ago in reversed(range(DAYS))]
