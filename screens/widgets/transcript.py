"""A session's messages, and a group's standing, as blocks for the reader."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.widgets import document
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services.background.jobs import takes_yes

if TYPE_CHECKING:
    from circle_tui.services.talking.groups import Report
    from circle_tui.services.talking.sessions import Message

# More replies than this are too narrow beside each other.
MOST_COLUMNS = 3
_SIGNS = {
    "waiting": ("○", "muted"),
    "running": ("●", "key"),
    "working": ("●", "key"),
    "continue": ("→", "muted"),
    "asking": ("?", "warn"),
    "needs-human": ("?", "warn"),
    "done": ("✓", "good"),
    "completed": ("✓", "good"),
    "cancelled": ("×", "muted"),
    "failed": ("!", "bad"),
}


def state(name: str, label: str) -> Text:
    """Of a job, a group or a member."""
    sign, style = _SIGNS.get(name, ("!", "warn"))
    return words.line(f"{sign} {label}", style)


def blocks(message: "Message") -> list[Block]:
    if message.role == "tool":
        return [block(words.line(f"  ↳ {message.text}", "muted")), block()]
    if message.role == "note":
        return [block(words.plain(f"  · {message.text}", "muted")), block()]
    if message.role == "agent":
        return reply(message.author, message.text)
    said = document.blocks(message.text, "text/plain")
    return [block(words.dotted(Text(_("You"), "you"), words.when(message.at))), *said, block()]


def reply(author: str, text: str) -> list[Block]:
    return [block(words.line(author, "heading")), *document.blocks(text)]


def side_by_side(replies: Sequence[list[Block]]) -> list[Block]:
    if not 1 < len(replies) <= MOST_COLUMNS:
        return [each for one in replies for each in one]

    def draw() -> Table:
        table = Table.grid(*(Column(ratio=1) for _one in replies), padding=(0, 2), expand=True)
        table.add_row(*(Group(*(each.draw() for each in one)) for one in replies))
        return table

    return [Block(draw, max(sum(each.lines for each in one) for one in replies))]


def standing(report: "Report") -> list[Block]:
    members = Table.grid(Column(no_wrap=True), Column(no_wrap=True), "", padding=(0, 2))
    for member in report.members:
        roles = [_("writes")] * (member.name == report.plan.writer)
        roles += [_("owner")] * (member.name == report.owner)
        name = words.dotted(words.line(member.name), *roles)
        members.add_row(name, state(member.state, member.label), words.line(member.note, "muted"))
    found = [block(words.dotted(state(report.status, report.label), report.stage)), block(members)]
    if report.deliverable:
        found += [block(), *reply(_("Result"), report.deliverable)]
    elif report.job.state == "done":
        results = [reply(m.name, m.deliverable) for m in report.members if m.deliverable]
        found += [block(), *side_by_side(results)]
    if report.note and (takes_yes(report.job) or report.status in ("failed", "waiting")):
        found += [block(), block(words.plain(report.note, "warn"))]
    return found
