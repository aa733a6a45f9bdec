"""`json@1`: `p` and `p/<name or index>/…`, read and written as ECMAScript does."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from circle_tui.checks.parsers.lines import number
from circle_tui.format.canonical import jcs

_MAX_DEPTH = 128
_MAX_INDEX = 2**32 - 2
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Json:
    def __init__(self, root: Any) -> None:
        self.root = root

    def select(self, segments: Sequence[str]) -> str | None:
        if segments[0] != "p":
            return None
        value = self.root
        for segment in segments[1:]:
            if isinstance(value, dict) and segment in value:
                value = value[segment]
            elif isinstance(value, list) and (n := number(segment)) is not None and n < len(value):
                value = value[n]
            else:
                return None
        return value if isinstance(value, str) else _compact(value)

    def strings(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each string value with its selector's segments, in source order."""
        return _strings(("p",), self.root)


def read_json(content: bytes) -> Json | None:
    try:
        root = json.loads(content.decode("utf-8-sig"), parse_int=float, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return None
    level = [root]
    for _depth in range(_MAX_DEPTH):
        level = [member for value in level for _name, member in _members(value)]
    return None if any(isinstance(value, dict | list) for value in level) else Json(root)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _members(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        return iter(value.items())
    return enumerate(value if isinstance(value, list) else ())


def _strings(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield path, value
    for name, member in _members(value):
        yield from _strings((*path, str(name)), member)


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{_compact(name)}:{_compact(value[name])}" for name in sorted(value, key=_rank))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_compact, value)) + "]"
    if isinstance(value, float):
        return jcs(value).decode() if math.isfinite(value) else "null"
    text = json.dumps(value, ensure_ascii=False)
    return _LONE_SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", text)


def _rank(name: str) -> int:
    """Names that are array indexes come first, ascending; the rest tie and keep their order."""
    index = number(name)
    return index if index is not None and index <= _MAX_INDEX else _MAX_INDEX + 1
