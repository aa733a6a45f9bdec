"""An entry's quotations as blocks for the reader, each with its source and its verdict."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from circle_tui.checks.text import revealed
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.widgets import diff
from circle_tui.screens.widgets.reader import Block, block, excerpt
from circle_tui.services.knowledge.evidence import Ground, Reason


def blocks(grounds: Sequence[Ground]) -> list[Block]:
    if not grounds:
        return [block(Text(_("? It cites no source, so it is unverified."), "warn"))]
    found = [each for ground in grounds for each in _ground(ground)]
    if all(ground.verified for ground in grounds):
        meaning = _("Verified means that the words are in the source, not that the claim is true.")
        found.append(block(Text(meaning, "muted")))
    return found


def _ground(ground: Ground) -> list[Block]:
    sign = Text("✓ ", "good") if ground.verified else Text("? ", "warn")
    lines = _("line {n}").format(n=ground.lines[0]) if ground.lines else ""
    found = [block(words.dotted(sign + words.line(ground.label, "heading"), lines))]
    if ground.reason is Reason.SOURCE_CHANGED and ground.passage:
        found.append(block(Padding(_then_and_now(ground.passage.text, ground), (0, 0, 0, 2))))
    else:
        found.append(
            excerpt(Padding(words.plain(revealed(ground.quotation), "italic"), (0, 0, 0, 2)))
        )
    if ground.reason:
        found.append(block(Padding(Text(ground.explanation, "warn"), (0, 0, 0, 2))))
    return [*found, block()]


def _then_and_now(then: str, ground: Ground) -> Table:
    table = Table.grid(expand=True, padding=(0, 2))
    table.add_column(ratio=1, overflow="fold")
    table.add_column(ratio=1, overflow="fold")
    table.add_row(Text(_("When quoted"), "muted"), Text(_("Now"), "muted"))
    if ground.now:
        table.add_row(*diff.marked(then, ground.now.text))
    else:
        table.add_row(words.plain(then), Text(_("Nothing like it is left."), "muted"))
    return table
