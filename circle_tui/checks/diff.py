"""A line diff that stays fast on long texts: anchors on rare lines, difflib between them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

Opcode = tuple[Literal["equal", "replace", "delete", "insert"], int, int, int, int]
_Run = tuple[int, int, int]  # where equal lines start in `a` and in `b`, and how many there are

_WINDOW = 48  # difflib is cubic at worst, so it never sees more lines of a side than this
_RARE = 32  # a line that occurs more often says little about where it belongs
_STEPS = 4_000_000  # once spent, what is left counts as replaced: coarse, but still correct


def opcodes(a: Sequence[str], b: Sequence[str]) -> list[Opcode]:
    """How to turn `a` into `b`, in the format of `difflib.SequenceMatcher.get_opcodes`."""
    runs = sorted(_Matcher(a, b).runs())
    codes: list[Opcode] = []
    i = j = 0
    for run_i, run_j, size in [(0, 0, 0), *runs, (len(a), len(b), 0)]:
        taken = max(i - run_i, j - run_j, 0)  # by the run before, which grew into this one
        if 0 < size <= taken:
            continue
        run_i, run_j = run_i + taken, run_j + taken
        if run_i > i or run_j > j:
            tag: Literal["replace", "delete", "insert"] = (
                "insert" if run_i == i else "delete" if run_j == j else "replace"
            )
            codes.append((tag, i, run_i, j, run_j))
        # Each run goes as far as it can. An edit among repeated lines thus always lands on the
        # last of them, and two sides that made the same edit are seen to agree.
        size = _common(a, b, range(run_i, len(a)), range(run_j, len(b)))
        i, j = run_i + size, run_j + size
        if size:
            codes.append(("equal", run_i, i, run_j, j))
    return codes


def _common(a: Sequence[str], b: Sequence[str], in_a: range, in_b: range) -> int:
    """How many lines agree, walking both ranges in step."""
    for count, (i, j) in enumerate(zip(in_a, in_b, strict=False)):
        if a[i] != b[j]:
            return count
    return min(len(in_a), len(in_b))


class _Matcher:
    def __init__(self, a: Sequence[str], b: Sequence[str]) -> None:
        self.a = a
        self.b = b
        self.steps = _STEPS + 4 * (len(a) + len(b))

    def runs(self) -> Iterator[_Run]:
        gaps = [(range(len(self.a)), range(len(self.b)))]
        while gaps:
            in_a, in_b = gaps.pop()
            if head := _common(self.a, self.b, in_a, in_b):
                yield in_a.start, in_b.start, head
                in_a, in_b = in_a[head:], in_b[head:]
            if tail := _common(self.a, self.b, in_a[::-1], in_b[::-1]):
                in_a, in_b = in_a[:-tail], in_b[:-tail]
                yield in_a.stop, in_b.stop, tail
            if not in_a or not in_b or self.steps < 0:
                continue
            anchors = self._anchors(in_a, in_b) if max(len(in_a), len(in_b)) > _WINDOW else []
            if not anchors:
                yield from self._by_windows(in_a, in_b)
                continue
            i, j = in_a.start, in_b.start
            for anchor_i, anchor_j in anchors:
                yield anchor_i, anchor_j, 1
                if i < anchor_i and j < anchor_j:
                    gaps.append((range(i, anchor_i), range(j, anchor_j)))
                i, j = anchor_i + 1, anchor_j + 1
            gaps.append((range(i, in_a.stop), range(j, in_b.stop)))

    def _anchors(self, in_a: range, in_b: range) -> list[tuple[int, int]]:
        """The places of the rarest lines that both sides hold equally often, where in order."""
        self.steps -= len(in_a) + len(in_b)
        counts = Counter(self.a[in_a.start : in_a.stop])
        counts_in_b = Counter(self.b[in_b.start : in_b.stop])
        even = {line: n for line, n in counts.items() if n <= _RARE and counts_in_b.get(line) == n}
        rarest = min(even.values(), default=0)
        places = defaultdict(list)
        for j in reversed(in_b):
            if even.get(self.b[j]) == rarest:
                places[self.b[j]].append(j)
        return _longest_rising([(i, places[self.a[i]].pop()) for i in in_a if self.a[i] in places])

    def _by_windows(self, in_a: range, in_b: range) -> Iterator[_Run]:
        while in_a and in_b and self.steps >= 0:
            i, j = in_a.start, in_b.start
            old = [self.a[n] for n in in_a[:_WINDOW]]
            new = [self.b[n] for n in in_b[:_WINDOW]]
            if set(old).isdisjoint(new):
                in_a, in_b = in_a[_WINDOW:], in_b[_WINDOW:]
                continue
            found = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()[:-1]
            self.steps -= sum(map(new.count, old)) * len(found)
            if max(len(in_a), len(in_b)) > _WINDOW:
                # What follows the longest run may match better beyond the window's edge.
                del found[found.index(max(found, key=lambda run: run.size)) + 1 :]
            yield from ((i + run.a, j + run.b, run.size) for run in found)
            last = found[-1]
            in_a, in_b = in_a[last.a + last.size :], in_b[last.b + last.size :]
            if size := _common(self.a, self.b, in_a, in_b):
                yield in_a.start, in_b.start, size
                in_a, in_b = in_a[size:], in_b[size:]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most `pairs` whose second members rise as their first ones do (patience sorting)."""
    tops: list[int] = []
    piles = []
    for _i, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    chain: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]
