"""Erasing within Circle's own structures, whose names and codes are nobody's text."""

import re
from collections.abc import Collection
from typing import Any

from circle_tui.checks import excerpts, marks
from circle_tui.checks.erasure import MARK, Blot, throughout
from circle_tui.format.kinds import OWN_KEY

_MARK_NAMES = {"tags", *marks.Marks._fields}
_MARK_CODES = {
    "lifecycle": marks.LIFECYCLES,
    "layer": marks.LAYERS,
    "confidence": marks.CONFIDENCES,
}
_FIELD = re.compile("[a-z][a-z0-9_]*")
_ID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")
# Fields that hold a code, or the names of agents.
_CODED = ("schema", "media_type", "members", "writer")


def in_note(text: str, blot: Blot) -> str:
    """An excerpt stays one."""
    if not (origin := excerpts.provenance(text)):
        return blot(text)
    header = excerpts.written(excerpts.Provenance(*map(blot, origin)), "").removesuffix("\n")
    return header + blot(text.split("\n", excerpts.HEADER_LINES)[-1])


def in_data(data: Any, blot: Blot) -> Any:
    """In an entry's data, every name is the writer's but for those of its marks."""
    if not (isinstance(data, dict) and isinstance(own := data.get(OWN_KEY), dict)):
        return throughout(data, blot)

    def mark(name: str, value: Any) -> Any:
        is_id = name == "successor" and _ID.fullmatch(str(value))
        return value if is_id or value in _MARK_CODES.get(name, ()) else throughout(value, blot)

    theirs = throughout({name: v for name, v in data.items() if name != OWN_KEY}, blot)
    said = {name if name in _MARK_NAMES else blot(name): mark(name, v) for name, v in own.items()}
    return theirs | {OWN_KEY: said}


def in_record(value: Any, blot: Blot, codes: Collection[str]) -> Any:
    """JSON that Circle wrote keeps the names of its fields, its numbers and its `codes`."""

    def member(name: str, held: Any) -> Any:
        if name == "data":
            return in_data(held, blot)
        if name == "applicability":
            return throughout(held, blot)
        return held if name in _CODED else in_record(held, blot, codes)

    if isinstance(value, dict):
        return {n if _FIELD.fullmatch(n) else blot(n): member(n, v) for n, v in value.items()}
    if isinstance(value, list):
        return [in_record(each, blot, codes) for each in value]
    if not isinstance(value, str) or value in codes:
        return value
    new = blot(value)
    return value if _ID.fullmatch(value) and new != MARK else new  # an id has digits by chance
