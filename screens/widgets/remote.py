"""What the Hub holds for others: a list and a reader, filled in the background."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from rich.padding import Padding
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input
from textual.worker import Worker

from circle_tui.checks.text import revealed
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import document
from circle_tui.screens.widgets.reader import Block, Reader, block, excerpt
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services import naming

if TYPE_CHECKING:  # the HTTP client is loaded only when there is something to ask
    from circle_tui.services.remote.team import Remote, Scope

MOST_LISTED, MOST_FOUND = 2000, 90
PAUSE_SECONDS = 0.15  # after a key, before the Hub is asked


class SearchBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "submit", _("Go to the results")),
        Binding("escape", "screen.back", _("Clear")),
    ]

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key == "slash" or super().check_consume_key(key, character)


class RemoteView(Horizontal):
    """`marked` are the entries chosen for a dispute, which may come from several searches."""

    def __init__(self, holds: Literal["knowledge", "memory"]) -> None:
        super().__init__()
        self.scope: Scope | None = None
        self.marked: dict[str, Remote] = {}
        self.items: Rows[Remote] = Rows(self._row, lambda each: each.address, lines=2)
        self.query_box = SearchBox(placeholder=_("Search"))
        self.query_box.display = holds == "knowledge"
        self.reader = Reader(classes="pane detail")
        self.items.counted = self.reader.folded = True
        self.admin: bool | None = None  # until the Hub has said
        self._listing = Vertical(self.query_box, self.items, classes="pane listing")
        self._holds = holds
        self._shown: Remote | None = None

    def compose(self) -> ComposeResult:
        yield self._listing
        yield self.reader

    def show(self, scope: "Scope | None", title: str = "") -> None:
        """Returns at once. With no scope, it forgets all that it showed."""
        self.workers.cancel_group(self, "list")
        if scope != self.scope:
            self.scope, self.marked, self.admin = scope, {}, None
            with self.query_box.prevent(Input.Changed):
                self.query_box.value = ""
            self._listing.border_title = title
            self._list([])
        self._fetch()

    def search(self, text: str) -> None:
        with self.query_box.prevent(Input.Changed):
            self.query_box.value = text
        self._fetch(anew=True)

    def mark(self) -> None:
        if (each := self.items.current) and not self.marked.pop(each.address, None):
            self.marked[each.address] = each
        self.items.action_step(1)

    def _fetch(self, *, anew: bool = False, pause: float = 0) -> None:
        if anew:  # or a key could act on a row of the last search
            self._list([])
        if self.scope:
            self.items.empty = self.items.remark = _("Asking the Hub…")
            self.items.count()
            self._start("list", partial(self._fill, self.scope, pause))

    def _start(self, group: str, work: Callable[[], Coroutine[Any, Any, None]]) -> Worker[None]:
        """Given uncalled, since the next key may cancel it before it begins."""
        return self.run_worker(work, group=group, exclusive=True)

    async def _fill(self, scope: "Scope", pause: float) -> None:
        await asyncio.sleep(pause)
        found: list[Remote] = []
        try:
            team = await asyncio.to_thread(import_module, "circle_tui.services.remote.team")
            if self.admin is None and (scope, self._holds) == ("team", "knowledge"):
                self.admin = (await team.standing(shell(self).home)).me.role == "admin"
            async for page in self._pages(scope):
                found += page
                if len(found) > MOST_LISTED:
                    break
                if len(found) > len(self.items.rows):
                    self._list(found)
        except CircleError as error:
            self.items.empty, self.items.remark = words.refusal(error), ""
            self._list([])
            return
        searching = bool(self.query_box.value.strip())
        most = MOST_FOUND if searching else MOST_LISTED
        cut = _("only the first {n:,}").format(n=most) * (len(found) > most)
        self.items.remark = cut
        self.items.empty = _("Nothing matches.") if searching else _vacant(scope)
        self._list(found[:most])

    def _list(self, found: "list[Remote]") -> None:
        self.items.show(found)
        if not found or self.items.current != self._shown:  # else the reader keeps its place
            self._show_selected()

    async def _pages(self, scope: "Scope") -> "AsyncIterator[list[Remote]]":
        from circle_tui.services.remote import team

        home, query = shell(self).home, self.query_box.value.strip()
        if self._holds == "memory":
            yield await team.memories(home, scope)
        elif query:
            yield (await team.search(home, query, scope, limit=MOST_FOUND + 1))[0]
        else:
            async for page in team.browse(home, scope):
                yield page

    def _show_selected(self) -> None:
        self.workers.cancel_group(self, "read")
        each = self._shown = self.items.current
        self.reader.border_title = words.KINDS[each.kind] if each else ""
        self.reader.show(_about(each, self.scope) + _entry(each) if each else [])
        if each and not each.entry:
            self._start("read", partial(self._read, each))
        self.screen.refresh_bindings()

    async def _read(self, each: "Remote") -> None:
        from circle_tui.services.remote import team

        await asyncio.sleep(PAUSE_SECONDS)
        try:
            text = (await team.read(shell(self).home, each.address)).text
            blocks = await asyncio.to_thread(document.blocks, revealed(text))
        except CircleError as error:
            blocks = [block(words.refusal(error))]
        self.reader.show(_about(each, self.scope) + blocks)

    def _row(self, each: "Remote") -> list[Text]:
        sign = Text("■ ", "mark") if each.address in self.marked else _sign(each)
        disputed = Text(_("disputed"), "warn") if each.entry and each.entry.disputes else ""
        facts = words.dotted(disputed, each.owner, each.path)
        return [sign + words.line(each.title), Text("  ") + facts]

    @on(Rows.Moved)
    def _moved(self, event: Rows.Moved) -> None:
        event.stop()
        self._show_selected()

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        event.stop()
        self._fetch(anew=True, pause=PAUSE_SECONDS)

    @on(Input.Submitted)
    def _to_results(self, event: Input.Submitted) -> None:
        event.stop()
        self.screen.set_focus(self.items)


def _vacant(scope: "Scope") -> Text:
    if scope == "team":
        purpose = _(
            "What members share with the team is listed here. {key} shares one of your own."
        ).format(key=words.key("knowledge share"))
    else:
        purpose = _("What others open to you is listed here, to read but not to change.")
    return words.vacant(_("Nothing here."), purpose)


def _sign(each: "Remote") -> Text:
    signs = {"verified": ("✓", "good"), "enabled": ("●", "good"), "current": ("·", "muted")}
    sign = signs.get(each.status, ("?", "warn"))
    return Text.assemble(("!", "warn") if each.entry and each.entry.disputes else sign, " ")


def _about(each: "Remote", scope: "Scope | None") -> list[Block]:
    whose = _("Held by {name}") if scope == "team" else _("From {name}, read-only")
    status = words.line(each.status.capitalize()) if each.status != "current" else ""
    lines = [words.dotted(status, whose.format(name=each.owner) * bool(each.owner), each.path)]
    if each.memory and scope == "shared":
        lines.append(Text(_("Your agents never load it."), "muted"))
    if (entry := each.entry) and entry.id:
        terms = (
            _("Version {n}").format(n=entry.version),
            _("{} confidence").format(naming.word(entry.confidence or "unknown")),
        )
        lines.append(words.dotted(*terms, entry.scope or ""))
        told = _("! Disputed: {reason}")
        lines += [words.line(told.format(reason=d.reason), "warn") for d in entry.disputes]
    return [*map(block, lines), block()]


def _entry(each: "Remote") -> list[Block]:
    if not each.entry:
        return []
    found = document.blocks(revealed(each.text))
    for ground in each.entry.grounds:
        quotation = Padding(words.plain(revealed(ground.quotation), "italic"), (0, 0, 0, 2))
        found += [
            block(words.line(ground.name or _("A source"), "heading")),
            excerpt(quotation),
            block(),
        ]
    return found
