"""A text as passages: a long one is cut at its headings, and what is still long by size."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# In characters. A text no longer than `SIZE` is one passage, whatever headings it has.
SIZE = 2000
# The last passage takes whatever would go past this many.
MOST = 1024

_HEADING_OR_FENCE = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?P<info>.*)|#{1,6}[ \t]+(?P<heading>\S.*))",
    re.MULTILINE,
)
_BREAKS = ("\n\n", "\n\r\n", "\n", ". ", "。", " ")


class Passage(NamedTuple):
    """`text[start:end]`, on lines counted from 1, under the nearest heading if there is one."""

    start: int
    end: int
    first_line: int
    last_line: int
    heading: str


def split(text: str, start: int = 0, *, size: int = SIZE) -> list[Passage]:
    """At least one passage, and together all of `text`. Headings count from `start` on."""
    text, cuts = lined(text), [(0, "")]
    if len(text) - start > size:
        size = max(size, 4 * len(text) // MOST)
        sections = _sections(text, start)
        sections = sections[:: len(sections) // (MOST // 2) + 1]
        ends = [at for at, _heading in sections[1:]] + [len(text)]
        cuts = [
            (at, heading)
            for (begin, heading), end in zip(sections, ends, strict=True)
            for at in _pieces(text, begin, end, size)
        ][:MOST]
    passages, line = [], 1
    ends = [at for at, _heading in cuts[1:]] + [len(text)]
    for (at, heading), end in zip(cuts, ends, strict=True):
        last = line + text.count("\n", at, at + len(text[at:end].rstrip()))
        passages.append(Passage(at, end, line, last, heading))
        line += text.count("\n", at, end)
    return passages


def lined(text: str) -> str:
    """With a line feed for each carriage return that ends a line alone, so offsets still hold."""
    return re.sub("\r(?!\n)", "\n", text) if "\r" in text else text


def _sections(text: str, start: int) -> list[tuple[int, str]]:
    """Where each begins, and its heading. A heading with nothing under it joins the next."""
    sections, fence, body = [(0, "")], "", start
    for line in _HEADING_OR_FENCE.finditer(text, start):
        if fence:
            if (line["fence"] or "").startswith(fence) and not line["info"].strip():
                fence = ""
        elif line["fence"]:
            fence = line["fence"]
        else:
            at = line.start()
            if not text[body:at].strip():
                at = sections.pop()[0]
            sections.append((at, _plain(line["heading"])))
            body = line.end()
    return sections


def _plain(heading: str) -> str:
    """Without the closing `##` that Markdown allows. The one of `C#` stays."""
    heading = heading.strip()
    bare = heading.rstrip("#")
    return (bare.rstrip() if bare.endswith(" ") else heading)[:200]


def _pieces(text: str, at: int, end: int, size: int) -> Iterator[int]:
    """Where to begin pieces of about equal length, at the widest break that is near."""
    yield at
    while (left := end - at) > size:
        aim = left // (left // size + 1)
        low, high = at + aim * 2 // 3, at + min(size, aim * 4 // 3)
        found = ((text.rfind(mark, low, high), len(mark)) for mark in _BREAKS)
        at = next((place + width for place, width in found if place >= 0), high)
        yield at
