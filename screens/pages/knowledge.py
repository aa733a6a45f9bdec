"""Folders, what is in one or what a search found, and the item under the cursor."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from circle_tui.i18n import _, ngettext
from circle_tui.screens import words
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.scoped import ScopedPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.first_steps import FirstSteps
from circle_tui.screens.widgets.places import RECENT, TRASH, Places
from circle_tui.screens.widgets.remote import SearchBox
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services import meaning, naming
from circle_tui.services.knowledge import browse, labels, search
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.knowledge.search import Hit, Snippet

LINES_IN_SIGHT = 6
_NO_MATCH = Snippet("", [], 0)


class KnowledgePage(ScopedPage):
    NAME = "knowledge list"
    HOLDS = "knowledge"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "knowledge search", _("Search")),
        key("n", "knowledge new", _("New note")),
        key("e", "knowledge edit", _("Edit")),
        key("R", "knowledge restore", _("Restore")),
        key("h", "knowledge history", _("History")),
        key("v", "knowledge quote", _("Quote")),
        key("l", "knowledge links", _("Links")),
        key("b", "knowledge back", _("Back")),
        key("a", "knowledge add", _("Add entry")),
        key("y", "knowledge address"),
        key("Y", "knowledge copy"),
        key("S", "knowledge share", _("Share")),
        key("d,delete", "knowledge delete", _("Delete")),
        key("i", "knowledge import", _("Import")),
        key("A", "setup"),
        key("M", "knowledge mark"),
        key("f", "knowledge filter"),
        key("o", "knowledge group"),
        key("E", "knowledge open"),
        key("N", "knowledge folder"),
        key("r", "knowledge rename"),
        key("m", "knowledge move"),
        key("x", "knowledge export"),
        key("c", "knowledge resolve"),
        key("e", "team edit", _("Edit")),
        key("d,delete", "team withdraw", _("Withdraw")),
        key("space", "team mark", _("Mark")),
        key("D", "team dispute", _("Dispute")),
        key("u", "team rule", _("Rule")),
        key("c", "team terms", _("Confidence")),
        key("P", "team policy"),
    ]

    def __init__(self) -> None:
        super().__init__(Places(_("Folders"), RECENT, TRASH))
        self.filters = search.EVERYTHING
        self.by_layer = False
        self._remarks = Static(id="remarks")
        self.query_box = SearchBox(placeholder=_("Search, or ask a question"), id="search")
        self.items: Rows[Hit] = Rows(self._row, lambda hit: hit.item.id, lines=2, id="items")
        self._listing = Vertical(
            self.query_box, self._remarks, self.items, id="listing", classes="pane"
        )
        self._entered = False
        self._typing = False

    def body(self) -> ComposeResult:
        yield FirstSteps()
        yield Horizontal(self.places, self._listing, self.detail, self.remote)

    @property
    def selected(self) -> Item | None:
        if self.focused is self.places or self.remote.scope:
            return self.places.place.folder
        return self.items.current.item if self.items.current else None

    @property
    def folder(self) -> str:
        """Where something new goes unless the person says otherwise. It ends in `/`."""
        folder = self.places.place.folder
        return folder.path.rstrip("/") + "/" if folder else "/"

    def offers(self, command: str) -> bool:
        if not super().offers(command):
            return False
        if command == "knowledge restore":
            return self.detail.in_history or bool(self.selected and not self.selected.live)
        return command != "knowledge back" or bool(shell(self).trail)

    async def load(self) -> None:
        self.places.set_folders(await browse.folders(shell(self).home), bound=self.bound)
        await self.list_items(keep=True)

    async def list_items(self, *, keep: bool = False) -> None:
        if self.show_scope():
            return
        place, searching = self.places.place, bool(self.query_box.value.strip())
        title = place.folder.path if place.folder else place.title
        self._listing.border_title = words.line(_("Found") if searching else title)
        self.items.remark = ""
        if not searching:
            self._remarks.display = False
        self.items.empty = _vacant(searching, place is TRASH)
        total = None
        if not searching and place is not TRASH:
            total = await browse.count(shell(self).home, place.folder and place.key)
        await self.items.fill(self._found if searching else self._contents, keep=keep, total=total)
        if searching and self.items.rows:
            shell(self).first_steps -= {"search"}
        await self.show_selected(to_match=not keep)
        self.refresh_bindings()

    async def show_selected(self, *, to_match: bool = True) -> None:
        hit = self.items.current
        line = _opening_line(hit) if hit and to_match else 0
        await self.detail.show(hit.item if hit else None, line, history=self.detail.in_history)

    async def _contents(self, limit: int, offset: int) -> Sequence[Hit]:
        home, place = shell(self).home, self.places.place
        if place is TRASH:
            found = await browse.trash(home, limit, offset)
        else:
            found = await browse.contents(home, place.folder and place.key, limit, offset)
        return [Hit(item, _NO_MATCH, []) for item in found]

    async def _found(self, limit: int, offset: int) -> Sequence[Hit]:
        results = await search.search(
            *(shell(self).home, self.query_box.value, self.filters),
            limit=limit,
            offset=offset,
            typing=self._typing,
            by_layer=self.by_layer,
            by_meaning=not shell(self).demo and (self._entered or not self._typing),
            wait=False,
        )
        self._remarks.update(words.line(" ".join(results.remarks), "warn"))
        self._remarks.display = bool(results.remarks)
        left_out = ngettext(
            "{n:,} in conflict left out", "{n:,} in conflict left out", results.left_out
        )
        *named, applies, layer = self.filters
        self.items.remark = words.dotted(
            Text(left_out.format(n=results.left_out) if results.left_out else "", "warn"),
            _("by layer") if self.by_layer else "",
            *(value or "" for value in [*named, layer]),
            *(f"{name}={value}" for name, value in applies.items()),
        )
        return results.hits

    def _row(self, hit: Hit) -> list[Text]:
        item, snippet = hit.item, hit.snippet
        title = words.sign(item)
        if self.by_layer and snippet is not _NO_MATCH:
            title += Text(f"{naming.word(item.layer or 'other')} · ", "muted")
        if item.lifecycle != "current":
            title += Text(f"{labels.LIFECYCLES[item.lifecycle]} · ", "warn")
        title += words.line(item.title or item.name, marks=hit.title_marks)
        if hit.part:
            title += words.line(f" § {hit.part.label}", "muted")
        return [title, Text("  ") + words.matched(hit)]

    async def search(self, text: str) -> None:
        if self.remote.scope:
            self.remote.search(text)
        else:
            self._set_query(text)
            await self.list_items()
        self.to_list()

    async def reveal(self, item: Item) -> None:
        if item.kind == "folder" and item.live:
            await self._go_to(item.id)
            self.remove_class("-reading")
            self.set_focus(self.items if self.items.rows else self.places)
            return
        if self.remote.scope or not any(hit.item.id == item.id for hit in self.items.rows):
            await self._go_to((item.folder or RECENT.key) if item.live else TRASH.key)
        folder, near = self.places.place.folder, None
        if folder and folder.id == item.folder and self.items.total:
            near = await browse.count(shell(self).home, folder.id, before=item)
        if await self.items.find(item.id, near):
            if self.focused is self.places:
                self.set_focus(self.items)
            await self.show_selected()

    async def _go_to(self, place: str) -> None:
        self._set_query("")
        await self.places.go_to(place)
        await self.list_items()

    def _set_query(self, text: str) -> None:
        self._typing = False
        with self.query_box.prevent(Input.Changed):
            self.query_box.value = text

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        async def find() -> None:
            if event.value == self.query_box.value:  # else more was typed meanwhile
                self._typing, self._entered = True, False
                await self.list_items()

        if self.focused is self.query_box:
            shell(self).work(find)

    @on(Input.Submitted)
    def _to_results(self) -> None:
        async def by_meaning() -> None:
            self._entered = True
            loading = await meaning.loading(shell(self).home)
            await self.list_items()
            if loading:
                self.run_worker(again_after(loading))

        async def again_after(loading: asyncio.Future[None]) -> None:
            """No key waits for this, so the list changes only if the person has left it alone."""
            asked = self.query_box.value, self.items.cursor, self.app.focused
            await asyncio.wait([loading])
            if asked == (self.query_box.value, self.items.cursor, self.app.focused):
                shell(self).work(self.list_items)

        self.set_focus(self.items)
        if self.query_box.value and not meaning.why_off(shell(self).home):
            shell(self).work(by_meaning)

    @on(Rows.Moved, "#places")
    def _place_changed(self) -> None:
        self._set_query("")
        shell(self).work(self.list_items)

    def action_back(self) -> None:
        if self.remote.scope:
            self.back_on_hub()
        elif self.reading:
            super().action_back()
        elif self.query_box.value or self.focused is self.query_box:
            self.filters = search.EVERYTHING
            shell(self).work(self.search, "")
        else:
            self.set_focus(self.places)


def _vacant(searching: bool, in_trash: bool) -> Text:
    if searching:
        clear = "escape", _("Clear the search and its filters")
        return words.vacant(_("Nothing matches."), _("Try fewer words, or other ones."), clear)
    if in_trash:
        return words.vacant(_("The trash is empty."), _("What you delete can be restored here."))
    return words.vacant(
        _("Nothing here."),
        _("Notes belong here, and the entries that quote them."),
        ("knowledge new", _("Write a note")),
        ("knowledge import", _("Import a folder")),
    )


def _opening_line(hit: Hit) -> int:
    """The passage's first line, unless the match would then be out of sight."""
    first = hit.part.span.first_line if hit.part else hit.snippet.line
    return first if hit.snippet.line - first <= LINES_IN_SIGHT else hit.snippet.line
