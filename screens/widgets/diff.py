"""The difference between two texts as blocks for the reader, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from circle_tui.checks.merge import opcodes, split_lines
from circle_tui.i18n import _, ngettext
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.screens.words import plain

CONTEXT = 2
BLOCK_LINES = 40
# Past this, lines are shown as changed without their words being compared.
MOST_COMPARED = 4000

_WORD = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)


def blocks(before: str, after: str) -> list[Block]:
    old, new = _bare(before), _bare(after)
    if old == new:
        same = _("Only the line endings differ.") if before != after else ""
        return [block(Text(same, "muted"))] if same else []
    found: list[Block] = []
    codes = opcodes(old, new)
    for n, (tag, i, i_end, j, j_end) in enumerate(codes):
        if tag == "equal":
            found += _context(old[i:i_end], head=n > 0, tail=n < len(codes) - 1)
        else:
            found += _changed(old[i:i_end], new[j:j_end])
    return found


def unchanged(text: str, *, head: bool = True, tail: bool = True) -> list[Block]:
    """Text between changes, cut down to the lines next to them."""
    return _context(_bare(text), head=head, tail=tail)


def _bare(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split_lines(text)]


def _context(lines: list[str], *, head: bool, tail: bool) -> list[Block]:
    first, last = CONTEXT * head, CONTEXT * tail
    hidden = len(lines) - first - last
    if hidden < 2:
        return list(_plain(" ", lines, ""))
    gap = ngettext("  ⋯ {n:,} unchanged line", "  ⋯ {n:,} unchanged lines", hidden)
    return [
        *_plain(" ", lines[:first], ""),
        block(Text(gap.format(n=hidden), "muted")),
        *_plain(" ", lines[len(lines) - last :], ""),
    ]


def _changed(old: list[str], new: list[str]) -> list[Block]:
    if not (old and new) or sum(map(len, old + new)) > MOST_COMPARED:
        return [*_plain("-", old, "removed"), *_plain("+", new, "added")]
    return [Block(partial(_compared, "\n".join(old), "\n".join(new)), len(old) + len(new))]


def marked(old: str, new: str) -> tuple[Text, Text]:
    """Each text with the words that differ marked."""
    if len(old) + len(new) > MOST_COMPARED:
        return plain(old), plain(new)
    a, b = _WORD.findall(old), _WORD.findall(new)
    codes = opcodes(a, b)
    kept = sum(len("".join(a[i:end]).strip()) for tag, i, end, *_b in codes if tag == "equal")
    before, after = Text(), Text()
    for tag, i, i_end, j, j_end in codes:
        # When nearly every word changed, marking them tells nothing.
        differs = tag != "equal" and 4 * kept > min(len(old), len(new))
        before += plain("".join(a[i:i_end]), "removed.word" if differs else "")
        after += plain("".join(b[j:j_end]), "added.word" if differs else "")
    return before, after


def _compared(old: str, new: str) -> RenderableType:
    before, after = marked(old, new)
    return _signed(
        [("-", line, "removed") for line in before.split(allow_blank=True)]
        + [("+", line, "added") for line in after.split(allow_blank=True)]
    )


def _plain(sign: str, lines: list[str], style: str) -> Iterator[Block]:
    def draw(start: int) -> RenderableType:
        return _signed([(sign, plain(line), style) for line in lines[start : start + BLOCK_LINES]])

    for start in range(0, len(lines), BLOCK_LINES):
        yield Block(partial(draw, start), min(BLOCK_LINES, len(lines) - start))


def _signed(rows: Sequence[tuple[str, Text, str]]) -> RenderableType:
    table = Table.grid(expand=True)
    table.add_column(width=2)
    table.add_column(ratio=1, overflow="fold")
    for sign, text, style in rows:
        table.add_row(Text(sign), text, style=style or "muted")
    return table
