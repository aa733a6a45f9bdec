"""What is said about an entry or a note, beside its text: its lifecycle, its layer and so on."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

LIFECYCLES = ("current", "stale", "superseded", "retracted")
# In the order of their priority.
LAYERS = ("project", "plan", "personal", "reflection", "log")
CONFIDENCES = ("low", "medium", "high")

_DAY = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])")
_PROJECT_KEY = re.compile(r"[^\s/]+(?:/[^\s/]+)+")
# A v1 item has no member for a project, so its folder's name can say it, wherever that is moved:
# `shop@github.com+acme+shop`.
_PROJECT_FOLDER = re.compile(r"([^@]*)@([^@+]+(?:\+[^@+]+)+)")


class Marks(NamedTuple):
    """`successor` is an item's id, `scope` a project's key and `review` a day, as `2026-03-01`.

    `reason` says why it is no longer current. `criteria` say when a procedure has worked.
    """

    lifecycle: str = "current"
    successor: str | None = None
    reason: str | None = None
    correction: str | None = None
    layer: str | None = None
    scope: str | None = None
    confidence: str | None = None
    review: str | None = None
    criteria: tuple[str, ...] = ()

    def json(self) -> dict[str, Any]:
        """Only what differs from the default."""
        members = self._asdict() | {"criteria": list(self.criteria)}
        return {name: v for name, v in members.items() if v and v != self._field_defaults[name]}


class Filing(NamedTuple):
    """The project that a folder is named for."""

    name: str
    key: str


def read(fields: Mapping[str, Any]) -> Marks:
    """Any program may have written `fields`, so a value that is no mark is passed over."""
    if not fields:
        return Marks()
    said = {name: value.strip() for name, value in fields.items() if isinstance(value, str)}

    def choice(name: str, choices: tuple[str, ...]) -> str | None:
        word = said.get(name, "").lower()
        return next((each for each in choices if word in (each, each + "s")), None)

    lifecycle = choice("lifecycle", LIFECYCLES) or "current"
    scope, review, criteria = said.get("scope", ""), said.get("review", ""), fields.get("criteria")
    return Marks(
        lifecycle,
        said.get("successor") if lifecycle == "superseded" else None,
        said.get("reason") if lifecycle != "current" else None,
        said.get("correction") if lifecycle == "retracted" else None,
        choice("layer", LAYERS),
        scope if _PROJECT_KEY.fullmatch(scope) else None,
        choice("confidence", CONFIDENCES),
        review[:10] if _DAY.match(review) else None,
        tuple(c for c in criteria if isinstance(c, str)) if isinstance(criteria, list) else (),
    )


def filing_of(folder: str) -> Filing | None:
    """By the innermost name in the path `folder` that is a project's."""
    found = next(filter(None, map(_PROJECT_FOLDER.fullmatch, reversed(folder.split("/")))), None)
    return Filing(found[1], found[2].replace("+", "/")) if found else None
