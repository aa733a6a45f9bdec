"""What commits found: conflicts and projections by item id, and verdicts by entry revision.

A finding is stored once, with the generations for which it held. So a commit writes only the
findings that it changes, and yet the whole Result of any past commit can be read.
"""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from circle_tui.hub.schema import STILL_TRUE, among, findings, ours, same
from circle_tui.hub.space import Json, Space

CONFLICTS = "conflicts"
PROJECTIONS = "projections"
VERIFICATION = "verification"

_TOPIC = ours(findings) & same(findings.c.topic, "about")
_OPEN = _TOPIC & (findings.c.until == STILL_TRUE)
_PAIRS = sa.select(findings.c.subject, findings.c.value)
_ANY = sa.select(findings.c.subject).where(_OPEN).limit(1)
_CURRENT = _PAIRS.where(_OPEN, among(findings.c.subject))
_CLOSE = findings.update().where(_OPEN, among(findings.c.subject))
_PAGE = (
    _PAIRS.where(
        _TOPIC,
        findings.c.subject > sa.bindparam("after"),
        findings.c.since <= sa.bindparam("generation"),
        findings.c.until > sa.bindparam("generation"),
    )
    .order_by(findings.c.subject)
    .limit(sa.bindparam("most"))
)


class Findings:
    def __init__(self, space: Space, topic: str) -> None:
        self._space = space
        self._topic = topic

    def exist(self) -> bool:
        return self._space.run(_ANY, about=self._topic).first() is not None

    def about(self, subjects: Iterable[str]) -> dict[str, Json]:
        return dict(self._space.lookup(_CURRENT, subjects, about=self._topic))

    def withdraw(self, subjects: Iterable[str]) -> None:
        self._space.apply(_CLOSE, subjects, about=self._topic, until=self._space.generation)

    def add(self, values: Mapping[str, Json]) -> None:
        span = {"topic": self._topic, "since": self._space.generation, "until": STILL_TRUE}
        rows = ({**span, "subject": subject, "value": value} for subject, value in values.items())
        self._space.insert(findings, rows)

    def page(self, generation: int, after: str, most: int) -> list[tuple[str, Json]]:
        """What held at `generation`, in order of subject."""
        rows = self._space.run(
            _PAGE, about=self._topic, generation=generation, after=after, most=most
        )
        return [(row.subject, row.value) for row in rows]
