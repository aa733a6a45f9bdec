"""Items, states and times as styled text. Whatever a person wrote passes through `plain`."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, cast

from rich.cells import set_cell_size
from rich.table import Column, Table
from rich.text import Text
from textual._context import active_app

from circle_tui.checks.text import printable
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.activity import Activity
from circle_tui.services.briefing.drops import Trend
from circle_tui.services.knowledge import labels
from circle_tui.services.knowledge.browse import Item, Revision
from circle_tui.services.knowledge.search import Hit
from circle_tui.services.naming import ACTIONS as ACTIONS
from circle_tui.services.naming import word

if TYPE_CHECKING:
    from circle_tui.screens.shell import Shell

# Each state has a sign of its own, so that none is told by colour alone.
_STATUS = {
    "current": ("·", "muted", ""),
    "verified": ("✓", "good", _("Verified")),
    "unverified": ("?", "warn", _("Unverified")),
    "enabled": ("●", "good", _("Enabled")),
    "disabled": ("○", "muted", _("Disabled")),
    "conflict": ("!", "bad", _("In conflict")),
    "deleted": ("×", "muted", _("In the trash")),
    "stale": ("~", "warn", _("Stale")),
    "superseded": ("»", "muted", _("Superseded")),
    "retracted": ("✗", "bad", _("Retracted")),
}
LAYERS = {
    "project": _("what this project has concluded"),
    "plan": _("its living plan"),
    "personal": _("yours, in every project"),
    "reflection": _("lessons drawn from the work"),
    "log": _("what happened; only added to"),
}
KINDS = {
    "folder": _("Folder"),
    "note": _("Note"),
    "entry": _("Entry"),
    "memory": _("Memory"),
    "pack": _("Pack"),
}


def plain(text: str, style: str = "") -> Text:
    """Never markup, and never a control character."""
    return Text(printable(text), style)


def line(text: str, style: str = "", marks: Iterable[tuple[int, int]] = ()) -> Text:
    shown = plain(text.replace("\r", " ").replace("\n", " ").replace("\t", " "), style)
    for start, end in marks:
        shown.stylize("mark", start, end)
    return shown


def dotted(*parts: Text | str) -> Text:
    shown = (line(part, "muted") if isinstance(part, str) else part for part in parts if part)
    return Text.assemble((" · ", "muted")).join(shown)


def sign(item: Item) -> Text:
    state = item.lifecycle if item.live and item.lifecycle != "current" else item.status
    symbol, style, _word = _STATUS["conflict" if item.conflict else state]
    return Text.assemble((symbol, style), " ")


def status(item: Item) -> Text:
    symbol, style, name = _STATUS[item.status]
    return Text(f"{symbol} {name}" if name else "", style)


def standing(item: Item) -> Text:
    """A review that is due, and its layer unless that is the one most items are in."""
    due = Text(_("Review due"), "warn") if labels.is_due(item) else ""
    return dotted(due, word(item.layer or "") if item.layer != "personal" else "")


def trend(each: Trend) -> Text:
    bars = each.sparkline, "warn" if each.dropped[-1] else "muted"
    return Text.assemble(set_cell_size(word(each.layer), 11), bars, "  ", (each.summary, "muted"))


def titled(item: Item) -> Text:
    return sign(item) + line(item.title or item.name or "/")


def matched(hit: Hit) -> Text:
    if not hit.snippet.marks:
        where = KINDS["pack"] if hit.item.kind == "pack" else hit.item.path
        return dotted(where, standing(hit.item))
    found = line(hit.snippet.text, "muted", hit.snippet.marks)
    text, title = hit.snippet.text, f"{hit.item.title} "
    heading = len(text) - len(text.lstrip("# "))
    body = heading + len(title) if text.startswith(title, heading) else 0  # the title is in view
    # The list is narrow, so the line starts just before the first match.
    first = next((at for at, _end in hit.snippet.marks if at >= body), 0)
    start = max(first - 10, body)
    if start > body:  # and with a whole word, in a script that spaces them
        start = text.find(" ", start - 1, first) + 1 or start
    return Text.assemble(("…" * (start > body), "muted"), found[start:])


def when(at: float | None) -> str:
    return _("time unknown") if at is None else f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def made(revision: Revision) -> Text:
    return dotted(revision.origin.author, when(revision.origin.at))


def logged(entry: Activity) -> Table:
    row = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    row.add_row(Text(when(entry.at), "muted"), line(entry.text))
    return row


def key(action: str) -> str:
    """The key that the person has for an action, which is named as in the settings."""
    return cast("Shell", active_app.get()).key_of(action)


def keyed(action: str, does: str) -> Text:
    return Text.assemble((key(action), "key"), "  ", does)


def vacant(state: str, purpose: str, *ways: tuple[str, str]) -> Text:
    """For an empty list: what belongs in it, and the actions that fill it."""
    lines = [Text(state, "bold"), Text(purpose, "muted"), Text(), *(keyed(*each) for each in ways)]
    return Text("\n").join(lines)


def gauge(name: str, share: float) -> Text:
    full = round(10 * min(share, 1))
    bar = ("━" * full, "warn" if share >= 0.8 else "good"), ("─" * (10 - full), "rule")
    return Text.assemble(name, " ", *bar, f" {share:.0%}")


def refusal(error: CircleError) -> Text:
    return Text("\n").join(filter(None, [plain(error.message, "bad"), plain(error.next)]))
