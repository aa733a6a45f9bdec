"""JSON with comments and trailing commas, edited in place: no other character moves."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Route = Sequence[str | int]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# A string or comment that is never closed is matched whole too, and left for the parser to report.
_COMMENT = re.compile(rf"({_STRING}|\".*)|//[^\r\n]*|/\*(?s:.*?)\*/|(/\*(?s:.*))")
_LAST_COMMA = re.compile(rf"({_STRING}|\".*|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """It begins at `start`, with its name if it has one; its value is from `value` to `end`."""

    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """Raises `json.JSONDecodeError`, with the line and column in `text`."""
    try:
        return json.loads(_strict(text))
    except json.JSONDecodeError:
        raise
    except ValueError:  # Python reads no number of thousands of digits
        at = text.find(max(re.findall("[0-9]+", text), key=len))
        raise json.JSONDecodeError("Number too long", text, at) from None


def put(text: str, route: Route, value: Any) -> str:
    """Set the member at `route`, whose parent exists. An index past the end appends."""
    strict = _strict(text)
    parent, members = _container(strict, route[:-1])
    newline = "\r\n" if "\r\n" in text else "\n"
    step = indented[1] if (indented := re.search(r'\n([ \t]+)"', strict)) else "  "

    def written(at: int, indent: str) -> str:
        if members and "\n" not in text[parent.value : at]:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=step).replace("\n", newline + indent)

    if old := _named(members, route[-1]):
        new = written(old.start, _indent(text, old.start))
        return text[: old.value] + new + text[old.end :]
    name = f"{json.dumps(route[-1])}: " if isinstance(route[-1], str) else ""
    close = parent.end - 1
    # After any comment that follows the last member, so that the two stay together.
    at = len(text[:close].rstrip())
    if not members:
        outer = _indent(text, parent.value)
        new = newline + outer + step + name + written(at, outer + step)
        return text[:at] + new + (newline + outer) * ("\n" not in text[at:close]) + text[at:]
    last = members[-1]
    indent = _indent(text, last.start)
    gap = newline + indent if "\n" in text[parent.value : close] else " "
    new = gap + name + written(last.start, indent)
    if "," in _uncommented(text[last.end : close]):
        return f"{text[:at]}{new},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{new}{text[at:]}"


def drop(text: str, route: Route) -> str:
    """Remove the member at `route`, which exists: the reverse of adding it with `put`."""
    parent, members = _container(_strict(text), route[:-1])
    gone = _named(members, route[-1])
    assert gone
    bare = _uncommented(text)
    start, end = len(text[: gone.start].rstrip()), gone.end
    comma = re.compile(r"\s*,").match(bare, end)
    rest = text[end : comma.end() - 1] + text[comma.end() :] if comma else text[end:]
    if "\n" not in text[parent.value : gone.start] and gone == members[0]:
        start, rest = gone.start, rest.lstrip(" ")
    elif not re.match(r"[ \t]*\r?\n", rest) and bare[start - 1] != text[start - 1]:
        start = gone.start  # what follows must not join a comment's line
    head = text[:start]
    if not comma and len(members) > 1:
        before = bare.index(",", members[-2].end)
        head = head[:before] + head[before + 1 :]
    if len(head.rstrip()) == parent.value + 1 and len(members) == 1 and rest.lstrip()[0] in "]}":
        return head.rstrip() + rest.lstrip()
    return head + rest


def is_bare(text: str, route: Route) -> bool:
    """Whether the object or array at `route` holds nothing, not even a comment."""
    found, _members = _container(_strict(text), route)
    return not text[found.value + 1 : found.end - 1].strip()


def _uncommented(text: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or found[2] or re.sub(r"[^\n]", " ", found[0]), text)


def _strict(text: str) -> str:
    """Plain JSON, with every value where it was."""
    return _LAST_COMMA.sub(lambda found: found[1] or " ", _uncommented(text))


def _container(strict: str, route: Route) -> tuple[_Member, list[_Member]]:
    start = _skip(strict, 0)
    found = _Member("", start, start, len(strict.rstrip()))
    for key in route:
        inner = _named(list(_members(strict, found.value)), key)
        assert inner
        found = inner
    return found, list(_members(strict, found.value))


def _members(strict: str, opening: int) -> Iterator[_Member]:
    index, start = 0, _skip(strict, opening + 1)
    while strict[start] not in "]}":
        key, value = index, start
        if strict[opening] == "{":
            key, value = _DECODER.raw_decode(strict, start)
            value = _skip(strict, value)
        end = _DECODER.raw_decode(strict, value)[1]
        yield _Member(key, start, value, end)
        index, start = index + 1, _skip(strict, end)


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of two with one name, the last counts."""
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(strict: str, at: int) -> int:
    found = _BETWEEN.match(strict, at)
    return found.end() if found else at


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
