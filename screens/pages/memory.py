"""The memories, and how much of their budget they take."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.scoped import ScopedPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import pictures
from circle_tui.screens.widgets.places import MINE, Places
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services.briefing import context
from circle_tui.services.knowledge import memory
from circle_tui.services.knowledge.browse import Item

BAR = 30


class MemoryPage(ScopedPage):
    NAME = "memory personal"
    HOLDS = "memory"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("n,a", "memory write", _("New")),
        key("e", "memory edit", _("Edit")),
        key("space", "memory toggle", _("On or off")),
        key("l", "memory loaded", _("What agents get")),
        key("S", "knowledge share", _("Share")),
        key("N", "memory project"),
        key("i", "memory import"),
        key("d,delete", "memory delete", _("Delete")),
        key("h", "knowledge history", _("History")),
        key("R", "knowledge restore", _("Restore")),
        key("E", "knowledge open"),
        key("r", "knowledge rename"),
        key("c", "knowledge resolve"),
        key("d,delete", "team withdraw", _("Withdraw")),
    ]

    def __init__(self) -> None:
        super().__init__(Places(_("Scope"), MINE))
        self._team = context.TeamMemory()
        self.items: Rows[Item] = Rows(self._row, lambda item: item.id, lines=2, id="items")
        self._usage = Static(id="usage")
        self._weights: dict[str, int] = {}

    def body(self) -> ComposeResult:
        listing = Vertical(self._usage, self.items, id="listing", classes="pane")
        listing.border_title = _("Personal memory")
        yield Horizontal(self.places, listing, self.detail, self.remote)

    @property
    def selected(self) -> Item | None:
        return None if self.remote.scope else self.items.current

    def offers(self, command: str) -> bool:
        restores = command != "knowledge restore" or self.detail.in_history
        return restores and super().offers(command)

    async def load(self) -> None:
        self.items.empty = words.vacant(
            _("No memories yet."),
            _("A memory is a standing instruction that every agent starts with."),
            ("memory write", _("Write one")),
            ("memory import", _("Copy in a file, such as AGENTS.md")),
        )
        self.places.set_folders([], bound=self.bound)
        self.places.display = self.bound
        if self.show_scope():
            return
        if not self.bound:
            self._team = context.TeamMemory()
        await self._list()
        if self.bound:
            self.run_worker(self._count_the_team(), exclusive=True)

    async def _count_the_team(self) -> None:
        """Its memory takes from the same budget."""
        found = context.TeamMemory((await context.team_memory(shell(self).home)).blocks)
        if found != self._team:
            self._team = found
            shell(self).work(self._list)

    async def _list(self) -> None:
        memories = await memory.personal(shell(self).home)
        self._weights = memories.weights
        given = await context.session(shell(self).home, shell(self).project, team=self._team)
        self._usage.update(Group(*_budget(given), Text(memories.usage, "muted")))
        self.items.show(memories.items)
        await self.show_selected()
        self.refresh_bindings()

    async def reveal(self, item: Item) -> None:
        if self.remote.scope:
            await self.go_to_scope(MINE)
        await self.items.find(item.id)
        await self.show_selected()

    @on(Rows.Moved, "#places")
    def _place_changed(self) -> None:
        shell(self).work(self.load)

    def action_back(self) -> None:
        if self.remote.scope:
            self.back_on_hub()
        elif self.reading or not self.bound:
            super().action_back()
        else:
            self.set_focus(self.places)

    def _row(self, item: Item) -> list[Text]:
        size = self._weights.get(item.id)
        filing = memory.filed_under(item)
        only = _("only in {project}").format(project=filing.name) if filing else ""
        weight = _("{n:,} bytes").format(n=size) if size else ""
        state = "" if item.status == "enabled" else words.status(item).plain[2:]
        return [words.titled(item), Text("  ") + words.dotted(state, weight, only)]


def _budget(given: context.Context) -> list[Text]:
    cut = any(lost.reason == "budget" for lost in given.left_out)
    told = _("An agent here loads {used:,} bytes")
    if cut:
        told = _("An agent here loads {used:,} bytes, and the rest is cut")
    bar = pictures.bar(given.used / given.limit, BAR, "warn" if cut else "good")
    return [Text(told.format(used=given.used)), bar]
