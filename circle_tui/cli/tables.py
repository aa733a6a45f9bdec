"""A list as a table on a terminal, and as its plain lines in a pipe."""

import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from circle_tui.checks.text import printable
from circle_tui.cli.common import emit, wants_json

MAX_ROWS = 500  # Rich measures every cell first, and a longer list must not wait for that


def emit_table(
    value: Any, text: str, headings: Sequence[str], rows: Iterable[Sequence[object]], foot: str = ""
) -> None:
    """As `emit`. The first column is what other commands take, and an empty one is left out."""
    watched = sys.stdout.isatty() and not wants_json()
    cells = [list(map(_cell, row)) for row in islice(rows, MAX_ROWS + 1)] if watched else []
    if not 0 < len(cells) <= MAX_ROWS:
        return emit(value, text)
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    filled = [n for n in range(len(headings)) if any(row[n] for row in cells)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    for n in filled:
        table.add_column(Text(headings[n]), overflow="fold", style="" if n else "cyan")
    for row in cells:
        table.add_row(*(Text(row[n]) for n in filled))
    Console().print(table)
    emit(None, foot)


def _cell(value: object) -> str:
    return "" if value is None else printable(str(value)).replace("\n", " ").replace("\t", " ")
