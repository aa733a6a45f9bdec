"""The memories, and how much of their budget they take."""

import math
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
from circle_tui.screens.widgets.places import MINE, Places
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services import context, memory
from circle_tui.services.browse import Item

BAR = 36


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
        self.items: Rows[Item] = Rows(self._row, lambda item: item.id, id="items")
        self.items.empty = _("No memories yet. Press n to write one.")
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
        self._usage.update(Group(Text(memories.usage, "muted"), *_budget(given)))
        self.items.show(memories.items)
        await self.show_selected()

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
        return [words.dotted(words.titled(item), only, weight)]


def _budget(given: context.Context) -> list[Text]:
    cut = any(lost.reason == "budget" for lost in given.left_out)
    told = _("An agent here loads {used:,} bytes").format(used=given.used)
    full = math.ceil(BAR * given.used / given.limit)
    bar = Text.assemble(("━" * full, "warn" if cut else "good"), ("─" * (BAR - full), "rule"))
    return [Text(told + _(", and the rest is cut") * cut, "muted"), bar]
