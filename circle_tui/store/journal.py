"""What the last change on this device did to the heads, which is all that undoing it needs."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from circle_tui.store.db import Db


class Step(NamedTuple):
    item: str
    before: Sequence[str]
    after: Sequence[str]


class Last(NamedTuple):
    """An import comes in many batches, so it has no `steps`."""

    at: float
    via: str | None
    subject: str
    steps: list[Step]


def record(db: Db, change: Last) -> None:
    db.run("REPLACE INTO facts VALUES ('last_change', ?)", json.dumps(change))


def last(db: Db) -> Last | None:
    if not (kept := db.fact("last_change")):
        return None
    at, via, subject, steps = kept
    return Last(at, via, subject, [Step(*step) for step in steps])


def together(changes: Sequence[Last]) -> Last:
    steps: dict[str, Step] = {}
    for step in (step for change in changes for step in change.steps):
        steps[step.item] = steps.get(step.item, step)._replace(after=step.after)
    return changes[-1]._replace(steps=list(steps.values()))
