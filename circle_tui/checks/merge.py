"""The three-way text merge, for two or more sides.

Lines are compared without their endings. The endings, and whether the text ends with one, are
merged on their own, so converting a file's endings clashes with nothing.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from circle_tui.checks.diff import opcodes

__all__ = ["Hunk", "has_markers", "hunks", "merged", "opcodes", "split_lines", "with_markers"]

T = TypeVar("T")

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_ENDING = re.compile(r"\r\n?|\n")
_MARKER = re.compile(r"(?<![^\r\n])(?:<{7,}|={7,}|>{7,})")


class Hunk(NamedTuple):
    """One stretch of the base and of each side. `merged` is None where the sides clash."""

    base: str
    sides: tuple[str, ...]
    merged: str | None

    @property
    def changed(self) -> bool:
        return any(side != self.base for side in self.sides)


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only CRLF, LF and CR end one."""
    return _LINE.findall(text)


def hunks(base: str, sides: Sequence[str]) -> list[Hunk]:
    """The texts cut into stretches. An empty `base` means that there is no common ancestor."""
    newline = _newline([base, *sides])
    old = _Version(base, newline)
    new = [_Version(side, newline) for side in sides]
    related = bool(base) or len(set(sides) - {""}) < 2
    _adopt_converted_endings(old, new)

    found: list[Hunk] = []
    for in_old, in_new in _stretches(old.bare if related else _shared(new), new):
        parts = list(zip(new, in_new, strict=True))
        result = _merge_stretch(old, in_old, parts) if related else _agreed(parts)
        hunk = Hunk(old.text(in_old), tuple(side.text(span) for side, span in parts), result)
        if found and found[-1].merged is None and any(map(_unended, found[-1].sides)):
            # Whoever picks that side must not get the next hunk glued to its last line.
            hunk = _one_clash(found.pop(), hunk)
        found.append(hunk)
    if _pick(_unended(base), map(_unended, sides)):
        _drop_final_ending(found)
    return found


def merged(hunks: Sequence[Hunk]) -> str | None:
    """The merged text, or None if any hunk clashes."""
    clean = [hunk.merged for hunk in hunks if hunk.merged is not None]
    return "".join(clean) if len(clean) == len(hunks) else None


def with_markers(hunks: Sequence[Hunk], labels: Sequence[str]) -> str:
    """The merged text with each clash between git-style markers; one label for each side."""
    size = _marker_size(hunks)
    newline = _newline(side for hunk in hunks for side in hunk.sides)
    first, *middle, last = (" ".join(label.split()) for label in labels)
    markers = [f"{'<' * size} {first}", *(f"{'=' * size} {label}" for label in middle), "=" * size]
    parts = []
    for hunk in hunks:
        if hunk.merged is not None:
            parts.append(hunk.merged)
            continue
        for marker, side in zip(markers, hunk.sides, strict=True):
            parts += [marker, newline, side, newline if _unended(side) else ""]
        parts.append(f"{'>' * size} {last}{newline}")
    return "".join(parts)


def has_markers(text: str, hunks: Sequence[Hunk]) -> bool:
    """Whether `text` still holds a marker that `with_markers` wrote for these hunks."""
    clashes = any(hunk.merged is None for hunk in hunks)
    return clashes and _marker_size(hunks) in map(len, _MARKER.findall(text))


class _Version:
    """A text's lines: as `written`, `bare` of their endings, and all `ended`."""

    def __init__(self, text: str, newline: str) -> None:
        self.written = split_lines(text)
        self.bare = [line.rstrip("\r\n") for line in self.written]
        self.ended = self.written.copy()
        if _unended(text):
            self.ended[-1] += _newline([text, newline])
        self.endings = set(_ENDING.findall(text))
        self.new_ending = ""  # if set, the lines that this side brings take it

    def text(self, span: slice) -> str:
        return "".join(self.written[span])

    def brought(self, span: slice) -> str:
        text = "".join(self.ended[span])
        return _ENDING.sub(self.new_ending, text) if self.new_ending else text


class _Edit(NamedTuple):
    """A side put `lines` in place of the base's lines from `start` to `stop`."""

    start: int
    stop: int
    side: int
    lines: list[str]

    @property
    def growth(self) -> int:
        return len(self.lines) - (self.stop - self.start)

    def collides_with(self, later: "_Edit") -> bool:
        if self.stop != later.start:
            return self.stop > later.start
        # They only touch. But if both add lines here their order is unknown, and a line that
        # both bring would be doubled.
        inserts = self.start == self.stop or later.start == later.stop
        both_add = inserts and self.growth > 0 and later.growth > 0
        return both_add or any(line.strip() for line in set(self.lines) & set(later.lines))


def _stretches(base: list[str], sides: list[_Version]) -> Iterator[tuple[slice, list[slice]]]:
    """Where each stretch lies in the base and in the sides, untouched ones included."""
    at = 0
    at_side = [0] * len(sides)

    def advance(stop: int, edits: Sequence[_Edit] = ()) -> tuple[slice, list[slice]]:
        nonlocal at, at_side
        stops = [start + stop - at for start in at_side]
        for edit in edits:
            stops[edit.side] += edit.growth
        spans = slice(at, stop), list(map(slice, at_side, stops))
        at, at_side = stop, stops
        return spans

    for group in _colliding_edits(base, sides):
        if group[0].start > at:
            yield advance(group[0].start)
        if any(edit.growth for edit in group):
            yield advance(max(edit.stop for edit in group), group)
        else:
            yield from map(advance, _line_for_line(base, group))
    if len(base) > at:
        yield advance(len(base))


def _colliding_edits(base: list[str], sides: list[_Version]) -> list[list[_Edit]]:
    edits = sorted(
        _Edit(start, stop, n, side.bare[side_start:side_stop])
        for n, side in enumerate(sides)
        for tag, start, stop, side_start, side_stop in opcodes(base, side.bare)
        if tag != "equal"
    )
    groups: list[list[_Edit]] = []
    latest: dict[int, _Edit] = {}  # each side's last edit in the open group
    for edit in edits:
        if not any(earlier.collides_with(edit) for earlier in latest.values()):
            groups.append([])
            latest.clear()
        groups[-1].append(edit)
        latest[edit.side] = edit
    return groups


def _line_for_line(base: list[str], group: list[_Edit]) -> Iterator[int]:
    """Where to cut edits that keep every line in its place, so that only true clashes clash."""
    rewritten: dict[int, dict[int, str]] = {n: {} for e in group for n in range(e.start, e.stop)}
    for edit in group:
        for n, line in enumerate(edit.lines, edit.start):
            if line != base[n]:
                rewritten[n][edit.side] = line

    def editors(n: int) -> set[int] | None:
        return None if len(set(rewritten[n].values())) > 1 else set(rewritten[n])

    return (max(run) + 1 for _editors, run in groupby(sorted(rewritten), editors))


def _merge_stretch(old: _Version, in_old: slice, parts: list[tuple[_Version, slice]]) -> str | None:
    before = old.bare[in_old]
    editors = [(side, span) for side, span in parts if side.bare[span] != before]
    if not editors:
        columns = zip(old.ended[in_old], *(side.ended[span] for side, span in parts), strict=True)
        return "".join(_pick(line, others) for line, *others in columns)
    return _agreed(editors)


def _agreed(parts: list[tuple[_Version, slice]]) -> str | None:
    (first, in_first), *others = parts
    same = all(side.bare[span] == first.bare[in_first] for side, span in others)
    return first.brought(in_first) if same else None


def _shared(sides: list[_Version]) -> list[str]:
    """The lines that all sides hold, which stand in for a missing base."""
    shared = sides[0].bare
    for side in sides[1:]:
        equal = [code for code in opcodes(shared, side.bare) if code[0] == "equal"]
        shared = [line for code in equal for line in shared[code[1] : code[2]]]
    return shared


def _adopt_converted_endings(old: _Version, sides: list[_Version]) -> None:
    """If one side converted the whole text to another ending, the others' new lines follow."""
    for converter in sides:
        if old.endings and len(converter.endings) == 1 and converter.endings != old.endings:
            for side in sides:
                (side.new_ending,) = converter.endings
            return


def _drop_final_ending(found: list[Hunk]) -> None:
    for n in reversed(range(len(found))):
        text = found[n].merged
        if text:
            if last_line := split_lines(text)[-1].rstrip("\r\n"):
                found[n] = found[n]._replace(merged=text[: text.rindex(last_line)] + last_line)
            return
        if text is None:
            return


def _one_clash(first: Hunk, second: Hunk) -> Hunk:
    sides = tuple(a + b for a, b in zip(first.sides, second.sides, strict=True))
    return Hunk(first.base + second.base, sides, None)


def _pick(base: T, sides: Iterable[T]) -> T:
    return next((side for side in sides if side != base), base)


def _unended(text: str) -> bool:
    return text[-1:] not in ("", "\r", "\n")


def _newline(texts: Iterable[str]) -> str:
    return next((ending[0] for text in texts if (ending := _ENDING.search(text))), "\n")


def _marker_size(hunks: Sequence[Hunk]) -> int:
    lookalikes = (run for hunk in hunks for side in hunk.sides for run in _MARKER.findall(side))
    return max(map(len, lookalikes), default=6) + 1
