"""A Markdown note's title, tags and marks."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from circle_tui.checks import marks
from circle_tui.checks.marks import Marks

MAX_LENGTH = 16_000

_BLOCK = re.compile(r"(?ms)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_BLANK_LINE = re.compile(r"[ \t]*\n")
_KNOWN = {"title", "tags", "layer", "lifecycle"}
_PLAIN = re.compile(r"\w[\w./-]*")
_FIELD = re.compile(r"(?m)^(\w+)[ \t]*:(.*)")
_HEADING = re.compile(r"\s*# +(.+)")


class FrontMatter(NamedTuple):
    """`end` is where the body starts; `broken` means the block is there but is not YAML."""

    title: str
    tags: tuple[str, ...]
    end: int
    broken: bool
    marks: Marks
    date: str


def read(text: str) -> FrontMatter:
    """The title is the front matter's, or else that of a heading that opens the body."""
    # One character for one, so that offsets hold whatever the line endings are.
    start = text[:MAX_LENGTH].replace("\r\n", " \n").replace("\r", "\n")
    block = _BLOCK.match(start)
    fields = fields_of(block[1]) if block else {}
    named = {key.lower(): value for key, value in (fields or {}).items()}
    # A blank line after the dashes makes them a rule, unless a field that Circle knows follows.
    if block and _BLANK_LINE.match(block[1]) and not named.keys() & _KNOWN:
        block, fields, named = None, {}, {}
    end = block.end() if block else 0
    title = named.get("title")
    if not (isinstance(title, str) and title.strip()):
        heading = _HEADING.match(start, end)
        title = heading[1].rstrip().removesuffix(" #") if heading else ""
    tags = _tags(named.get("tags"))
    # Only text: spelled out, a list of aliases of lists could be billions of characters long.
    date = next((day for name in ("date", "created") if (day := _text(named.get(name)))), "")
    if block and fields is None:  # a slip in one line must not make a retracted note current
        named = {name.lower(): value.strip(" \t\"'") for name, value in _FIELD.findall(block[1])}
    return FrontMatter(" ".join(title.split()), tags, end, fields is None, marks.read(named), date)


def names(text: str) -> set[str]:
    """The fields that its front matter has, in lower case."""
    block = text[: read(text).end].replace("\r", "\n")
    return {name.lower() for name, _value in _FIELD.findall(block)}


def with_fields(text: str, fields: Mapping[str, Any]) -> str:
    """`text` with these fields set, or taken out where they are None. Other lines stay."""
    end, newline = read(text).end, "\r\n" if "\r\n" in text[:MAX_LENGTH] else "\n"
    opening, *inside, closing = text[:end].splitlines(keepends=True) or ["---" + newline] * 2
    block = "".join(inside)
    for name, value in fields.items():
        block = re.sub(rf"(?im)^{name}[ \t]*:.*\n(?:[ \t-].*\n)*", "", block)
        if value is not None:
            plain = isinstance(value, str) and _PLAIN.fullmatch(value)
            block += f"{name}: {value if plain else json.dumps(value, ensure_ascii=False)}{newline}"
    return (opening + block + closing) * bool(block) + text[end:]


def fields_of(block: str) -> dict[str, Any] | None:
    import yaml

    try:
        # The base loader keeps every value as text: `no` is not False, nor `12:30` a number.
        fields = yaml.load(block, yaml.CBaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else {}


def _text(value: Any) -> str:
    """Obsidian writes a date as `[[2026-03-01]]`, which YAML reads as a list in a list."""
    while isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, str) else ""


def _tags(value: Any) -> tuple[str, ...]:
    listed = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(listed, list):
        return ()
    tags = (tag.strip().lstrip("#") for tag in listed if isinstance(tag, str))
    return tuple(dict.fromkeys(filter(None, tags)))
