"""The project's MEMORY.md as a list. It is the one file that Circle writes into a repository.

`add` and `remove` only plan; a face shows the edit, and `files.apply` writes it.
"""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from circle_tui.checks import credentials, front_matter
from circle_tui.checks.merge import split_lines
from circle_tui.checks.text import printable
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.i18n import _
from circle_tui.services.briefing import instructions
from circle_tui.services.briefing.budget import size
from circle_tui.services.files import FileEdit, TextFile
from circle_tui.services.knowledge import projects
from circle_tui.services.knowledge.edits import memory_of

NAME = "MEMORY.md"

_MARKER = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])(?:[ \t]+|$)")


class Point(NamedTuple):
    """A top-level list item or paragraph. `number` counts from 1, and `lines` from 0."""

    number: int
    text: str
    lines: range


class Listing(NamedTuple):
    path: Path
    points: list[Point]


def listing(project: Path) -> Listing:
    """`project` is any folder in it, here and below."""
    file = _read(project)
    return Listing(file.path, _points(file.text))


def add(project: Path, text: str) -> FileEdit:
    """One more list item at the end. What the file already says changes nothing."""
    text = printable(memory_of(text)).strip()
    if found := credentials.scan_text(text):
        raise credentials.refusal(found)
    text = _unmarked(text)
    file = _read(project)
    points, lines = _points(file.text), split_lines(file.text)
    if any(_words(point.text) == _words(text) for point in points):
        return FileEdit(file, file.text, file.content)
    last = _MARKER.match(lines[points[-1].lines.start]) if points else None
    bullet = last[0].strip() if last and last[0].strip() in "*+" else "-"
    follows_list = last and points[-1].lines.stop == len(lines)
    gap = "\n" * bool(lines and not lines[-1].endswith(("\n", "\r")))
    gap += "\n" * bool(lines and lines[-1].strip() and not follows_list)
    item = f"{bullet} " + re.sub(r"\n(?=.)", "\n  ", text)
    new = file.text + f"{gap}{item}\n".replace("\n", file.newline)
    if size(new) > instructions.MAX_BYTES:
        raise CircleError(
            "too_large",
            _("{path} would have {size:,} bytes, and agents get only its first {limit:,}.").format(
                path=file.path, size=size(new), limit=instructions.MAX_BYTES
            ),
            _("Remove something from it first."),
        )
    if len(_points(new)) == len(points):
        raise CircleError(
            "unclosed",
            _("{path} ends in a code block or comment that is never closed.").format(
                path=file.path
            ),
            _("Close it first."),
        )
    return file.edited(new)


def remove(project: Path, which: str) -> FileEdit:
    """`which` is a point's number or its whole text, never a near match."""
    file = _read(project)
    points = _points(file.text)
    found = [point for point in points if which.strip() == str(point.number)] or [
        point for point in points if _words(point.text) == _words(_unmarked(which))
    ]
    if not found:
        message = _("{path} has no point “{which}”.").format(path=file.path, which=which)
        raise CircleError("not_found", message, _("List them, and give one's number."))
    lines = split_lines(file.text)
    start, stop = found[0].lines.start, found[0].lines.stop
    # A blank line that set it apart goes with it.
    if start and not lines[start - 1].strip() and not "".join(lines[stop : stop + 1]).strip():
        start -= 1
    return file.edited("".join(lines[:start] + lines[stop:]))


def _read(project: Path) -> TextFile:
    return instructions.read(projects.top_of(project), NAME)


def _points(text: str) -> list[Point]:
    lines = split_lines(text)
    end = front_matter.read(text).end
    body = "\n" * len(split_lines(text[:end])) + text[end:]
    points: list[Point] = []
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(body):
        if token.map and (token.type, token.level) in (
            ("list_item_open", 1),
            ("paragraph_open", 0),
        ):
            start, stop = token.map
            while not lines[stop - 1].strip():
                stop -= 1
            said = "\n".join(line.strip() for line in lines[start:stop])
            points.append(Point(len(points) + 1, _unmarked(said), range(start, stop)))
    return points


def _unmarked(text: str) -> str:
    marker = _MARKER.match(text)
    return text[marker.end() :] or text if marker else text


def _words(text: str) -> list[str]:
    return normal_text(text).split()
