"""Where a quotation stands in a text, and what has taken its place in a later version."""

import heapq
import re
from difflib import SequenceMatcher
from typing import NamedTuple

_PAIR = re.compile(r"(?=(\S\S))")
_CANDIDATES = 20
_COMPARED = 1_000  # characters; the comparison is quadratic
_LEAST_LIKENESS = 0.5


class Passage(NamedTuple):
    """Whole lines, and the numbers of the first and last, counted from 1."""

    text: str
    lines: tuple[int, int]


def at_lines(text: str, first: int, last: int) -> Passage:
    return Passage("\n".join(text.split("\n", last)[first - 1 : last]), (first, last))


def nearest(old: Passage, text: str) -> Passage | None:
    """The lines of `text` most like `old`, if any are; of equals, the closest to where it was."""
    lines = text.removesuffix("\n").split("\n")
    height = min(old.text.count("\n") + 1, len(lines))
    wanted = _pairs(old.text)
    # Shared letter pairs pick a few windows in linear time, in any script.
    scores = [len(wanted & pairs) - len(pairs - wanted) / 2 for pairs in map(_pairs, lines)]
    totals = [sum(scores[:height])]
    for start in range(len(lines) - height):
        totals.append(totals[-1] - scores[start] + scores[start + height])

    def closeness(start: int) -> int:
        return -abs(start + 1 - old.lines[0])

    def window(start: int) -> str:
        return "\n".join(lines[start : start + height])

    def likeness(start: int) -> float:
        return SequenceMatcher(None, old.text[:_COMPARED], window(start)[:_COMPARED]).ratio()

    starts = heapq.nlargest(_CANDIDATES, range(len(totals)), lambda s: (totals[s], closeness(s)))
    alike, _close, start = max((likeness(start), closeness(start), start) for start in starts)
    return Passage(window(start), (start + 1, start + height)) if alike >= _LEAST_LIKENESS else None


def _pairs(text: str) -> set[str]:
    return set(_PAIR.findall(text))
