"""The folder tree, between Recent and the trash, and the scopes on the Hub."""

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services.knowledge.browse import Item


class Place(NamedTuple):
    key: str
    title: str
    folder: Item | None = None


RECENT = Place("recent", _("Recent"))
TRASH = Place("trash", _("Trash"))
MINE = Place("mine", _("Mine"))
TEAM = Place("team", _("Team"))
SHARED = Place("shared", _("Shared with me"))


class Places(Rows[Place]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "unfold", _("Open the folder"), show=False),
        Binding("left", "fold", _("Close the folder"), show=False),
        Binding("space", "toggle_fold", _("Fold"), show=False),
    ]

    def __init__(self, title: str, first: Place, *last: Place) -> None:
        super().__init__(self._row, lambda place: place.key, id="places", classes="pane")
        self.border_title = title
        self._first, self._last, self._bound = first, last, False
        self._folders: dict[str, Item] = {}
        self._parents: set[str | None] = set()
        self._open: set[str | None] = {None}

    @property
    def place(self) -> Place:
        return self.current or self._first

    def set_folders(self, folders: list[Item], *, bound: bool) -> None:
        if not bound and self.place in (TEAM, SHARED):
            self.show([])
        self._bound = bound
        self._folders = {folder.id: folder for folder in folders}
        self._parents = {folder.folder for folder in folders}
        self._open |= {folder.id for folder in folders if folder.folder is None}
        self._arrange()

    async def go_to(self, key: str) -> None:
        folder = self._folders.get(key)
        while folder and folder.folder:
            self._open.add(folder.folder)
            folder = self._folders.get(folder.folder)
        self._arrange()
        await self.find(key)

    def _arrange(self) -> None:
        shown: dict[str, Place] = {}
        for folder in self._folders.values():
            parent = folder.folder
            if parent not in self._folders or (parent in shown and parent in self._open):
                shown[folder.id] = Place(folder.id, folder.name if parent else "/", folder)
        self.show([self._first, *shown.values(), *self._last, *[TEAM, SHARED] * self._bound])

    def _row(self, place: Place) -> list[Text]:
        if not (folder := place.folder):
            return [Text(place.title, "bold")]
        arrow = " " if folder.id not in self._parents else "▾" if folder.id in self._open else "▸"
        indent = "  " * folder.path.rstrip("/").count("/")
        title = words.line(place.title, "bad" if folder.conflict else "")
        return [Text.assemble(indent, (arrow + " ", "muted"), title)]

    def action_unfold(self) -> None:
        if self.place.key in self._parents - self._open:
            self.action_toggle_fold()
        else:
            self.action_choose()

    def action_fold(self) -> None:
        folder = self.place.folder
        if folder and folder.folder and folder.id in self._parents & self._open:
            self.action_toggle_fold()
        elif folder and folder.folder in self._folders:
            self.action_step([place.key for place in self.rows].index(folder.folder) - self.cursor)

    def action_toggle_fold(self) -> None:
        self._open ^= {self.place.key}
        self._arrange()
