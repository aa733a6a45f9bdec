"""`[[Wikilinks]]`, read and resolved as Obsidian does."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from circle_tui.format.canonical import normal_text

MAX_LINKS = 10_000

_FENCE = re.compile(r"(?<![^\r\n])[ \t>]*+(`{3,}+|~{3,}+)([^\r\n]*+)")
# A code span or an escaped bracket is matched only so that what it holds is passed over.
_LINK = re.compile(
    r"(?<!`)(`{1,2}+)(?!`)[^\n]{1,1000}?(?<!`)\1(?!`)|\\[\[`]|\[\[([^\[\]\n]{1,1000}+)\]\]"
)


class Wikilink(NamedTuple):
    """`[[target#heading|label]]`. An empty target means the note itself."""

    target: str
    heading: str
    label: str


def find(text: str) -> list[Wikilink]:
    """Each distinct link outside code, in order, up to `MAX_LINKS`."""
    if "[[" not in text:
        return []
    links = map(parse, first_distinct(match[2] for match in _matches(text)))
    return [link for link in links if link.target or link.heading]


def first_distinct(links: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for link in links:
        found[link] = None
        if len(found) == MAX_LINKS:
            break
    return list(found)


def retargeted(text: str, old: str, new: str) -> str:
    """`text` with its links to `old` leading to `new`, and nothing else changed."""
    parts, done = [], 0
    for match in _matches(text):
        if parse(match[2]).target == old:
            parts += [text[done : match.start(2)], match[2].replace(old, new, 1)]
            done = match.end(2)
    return "".join([*parts, text[done:]])


def parse(inner: str) -> Wikilink:
    place, _bar, label = inner.replace("\\|", "|").partition("|")  # a table escapes the bar
    target, _hash, heading = place.partition("#")
    return Wikilink(target.strip(), heading.strip(), label.strip())


def key(path: str) -> str:
    """What a link's target has in common with every note that it may mean."""
    return _folded(path).rpartition("/")[2]


def resolve(target: str, folder: str, paths: Sequence[str]) -> str | None:
    """Which of the notes at `paths` a link in `folder` means.

    A vault is imported into a top-level folder, so a full path is tried from there first.
    """
    wanted, here = _folded(target), _folded(folder + "/").rstrip("/") + "/"
    if wanted.startswith(("./", "../")):
        exact, ending = [posixpath.normpath(here + wanted)], None
    else:
        ending = "/" + wanted.lstrip("/")
        exact = ["/".join(here.split("/")[:2]).rstrip("/") + ending, ending]
    places = {path: _folded(path) for path in paths}

    def rank(path: str) -> tuple[int, bool, int, bool, int, str]:
        place = places[path]
        shared = posixpath.commonpath([here, place]).rstrip("/").count("/")
        same_case = path.removesuffix(".md").endswith(target.removesuffix(".md"))
        in_vault = bool(shared) or here == "/"
        return (not in_vault, place not in exact, -shared, not same_case, len(path), path)

    matching = [
        path
        for path, place in places.items()
        if place in exact or (ending and not wanted.startswith("/") and place.endswith(ending))
    ]
    return matching[0] if len(matching) == 1 else min(matching, key=rank, default=None)


def _folded(path: str) -> str:
    return normal_text(path).lower().removesuffix(".md")


def _matches(text: str) -> Iterator[re.Match[str]]:
    found = (match for span in outside_fences(text) for match in _LINK.finditer(text, *span))
    return (match for match in found if match[2])


def outside_fences(text: str) -> list[tuple[int, int]]:
    """Where each stretch between blocks of code starts and ends."""
    prose, start, opened = [], 0, ""
    for fence in _FENCE.finditer(text):
        marks, rest = fence.groups()
        if not opened and not (marks[0] == "`" and "`" in rest):
            prose.append((start, fence.start()))
            opened = marks
        elif opened and marks.startswith(opened) and not rest.strip():
            start, opened = fence.end(), ""
    return prose if opened else [*prose, (start, len(text))]
