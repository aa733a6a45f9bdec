"""What the catalog showed and dropped of each layer, session by session.

It is kept in a file beside the store, so that a session's start never waits for a writer.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks.marks import LAYERS
from circle_tui.i18n import _
from circle_tui.services.briefing.catalog import Tally

FILE = "catalog.log"
# When the file is this large it takes the place of the one before it.
MAX_BYTES = 32_000
_BARS = "▁▂▃▄▅▆▇█"


class Trend(NamedTuple):
    """One layer, with a number for each session, oldest first."""

    layer: str
    at: list[float]
    shown: list[int]
    dropped: list[int]

    @property
    def sparkline(self) -> str:
        """Only a session that dropped nothing is at the bottom."""
        top = max(self.dropped) or 1
        return "".join(_BARS[-(-n * (len(_BARS) - 1) // top)] for n in self.dropped)

    @property
    def summary(self) -> str:
        told = _("last {dropped:,} dropped and {shown} shown; dropped in {some} of {n} sessions")
        some, n = sum(map(bool, self.dropped)), len(self.dropped)
        return told.format(dropped=self.dropped[-1], shown=self.shown[-1], some=some, n=n)


def record(home: Path, project: str | None, layers: dict[str, Tally]) -> None:
    """Never fails. One appended line is one write, so sessions that start together do not mix."""
    with suppress(OSError):
        with open(home / FILE, "ab", opener=_private) as file:
            file.write(json.dumps([int(time.time()), project, layers]).encode() + b"\n")
            full = file.tell() > MAX_BYTES
        if full:
            (home / FILE).replace(home / f"{FILE}.1")


def trend(home: Path, project: str | None = None, sessions: int = 30) -> list[Trend]:
    """Each layer that had items in the latest sessions: all, or those of the project's key.

    The empty key stands for sessions outside any project.
    """
    rows = [row for row in _rows(home) if project in (None, row[1] or "")][-sessions:]
    times, nothing = [at for at, _key, _layers in rows], Tally(0, 0)
    columns = {layer: [row[2].get(layer, nothing) for row in rows] for layer in LAYERS}
    return [
        Trend(layer, times, [t.shown for t in tallies], [t.dropped for t in tallies])
        for layer, tallies in columns.items()
        if any(map(any, tallies))
    ]


def _rows(home: Path) -> list[tuple[float, str | None, dict[str, Tally]]]:
    lines, rows = [], []
    for name in (f"{FILE}.1", FILE):
        with suppress(OSError):
            lines += (home / name).read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, TypeError, AttributeError):  # a line that a full disk cut short
            at, key, layers = json.loads(line)
            rows.append((float(at), key, {k: Tally(*map(abs, v)) for k, v in layers.items()}))
    return rows


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
