"""Small pictures made of text: a bar, columns, and the lines of a history."""

import math
from collections.abc import Iterable, Sequence

from rich.text import Text

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(share: float, width: int, style: str = "good") -> Text:
    full = math.ceil(width * min(share, 1))
    return Text.assemble(("━" * full, style), ("─" * (width - full), "rule"), f" {share:.0%}")


def columns(numbers: Sequence[int], height: int = 4) -> list[Text]:
    """From the top line down. Only zero has no column, and a line marks its place."""
    top = max(numbers) or 1
    heights = [math.ceil(8 * height * n / top) for n in numbers]
    return [
        Text().join(
            Text(_EIGHTHS[max(min(each - 8 * level, 8), 0)], "key")
            if each or level
            else Text("▁", "rule")
            for each in heights
        )
        for level in reversed(range(height))
    ]


def graph(revisions: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """A line for each revision, given with its parents and before them."""
    lanes: list[str | None] = []  # the revision that each is on its way down to

    def free() -> int:
        if None not in lanes:
            lanes.append(None)
        return lanes.index(None)

    lines = []
    for id, parents in revisions:
        own, *ending = [n for n, lane in enumerate(lanes) if lane == id] or [free()]
        signs = {own: "●"} | {n: "╯" if n == ending[-1] else "┴" for n in ending}
        lanes[own] = id
        for parent in parents[1:]:
            n = lanes.index(parent) if parent in lanes else free()
            signs[n] = ("├┤" if lanes[n] else "╭╮")[n > own]
            lanes[n] = parent
        for n in ending:
            lanes[n] = None
        lanes[own] = parents[0] if parents else None
        line = ""
        for n, lane in enumerate(lanes):
            crossed = min(signs) <= n < max(signs)
            line += signs.get(n) or ("│┼" if lane else " ─")[crossed]
            line += " ─"[crossed]
        lines.append(line.rstrip())
    width = max(map(len, lines), default=0)
    return [line.ljust(width) for line in lines]
