"""What every page has: the bars, and a way to be brought up to date."""

from dataclasses import replace
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget

from circle_tui.i18n import _
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.bars import TABS, Footer, TopBar
from circle_tui.screens.widgets.detail import Detail
from circle_tui.screens.widgets.reader import Reader
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services.knowledge.browse import Item


def key(keys: str, command: str, hint: str = "") -> Binding:
    """A key that runs a command on the selected item. With a hint, the footer shows it."""
    return Binding(keys, f"app.do({command!r})", hint, show=bool(hint), tooltip=command, id=command)


class Page(Screen[None]):
    """`NAME` is the command that opens it, and `TAB` that of its tab, if that is another's."""

    NAME: ClassVar[str]
    TAB: ClassVar[str] = ""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", _("Next pane"), show=False),
    ]

    def __init_subclass__(cls, **options: Any) -> None:
        """Each described key gets an id, by which the settings can move it."""
        name = cls.__name__.removesuffix("Page").lower()
        cls.BINDINGS = [
            replace(b, id=f"{name} {b.tooltip or b.action}")
            if b.id in TABS or (b.description and not b.id)  # a tab's own id is its digit's
            else b
            for b in vars(cls).get("BINDINGS", ())
        ]
        super().__init_subclass__(**options)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Called on arriving, and whenever the store has changed."""

    @property
    def selected(self) -> Item | None:
        return None

    def offers(self, command: str) -> bool:
        """Whether the key for `command` does anything here just now."""
        return True

    def compose(self) -> ComposeResult:
        yield TopBar(self.TAB or self.NAME)
        yield from self.body()
        yield Footer()


class ListPage(Page):
    """A list, with the id `items`, beside the pane of class `detail` that shows its current row.

    On a narrow terminal they take turns.
    """

    AUTO_FOCUS = "#items"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,left", "back", _("Back"), show=False),
        Binding("right", "forward", _("Open"), show=False),
    ]

    async def show_selected(self) -> None:
        raise NotImplementedError

    def read(self) -> None:
        self.enter(self.query_one(Reader))

    def enter(self, part_of_detail: Widget) -> None:
        self.add_class("-reading")
        self.set_focus(part_of_detail)

    @property
    def reading(self) -> bool:
        around = self.focused.ancestors_with_self if self.focused else []
        return any(node.has_class("detail") for node in around)

    def on_descendant_focus(self) -> None:
        self.set_class(self.reading, "-reading")  # so that narrowing keeps the focused pane

    @on(Rows.Moved, "#items")
    def _moved(self) -> None:
        shell(self).work(self.show_selected)

    @on(Rows.Chosen, "#items")
    def action_forward(self) -> None:
        self.read()

    def action_back(self) -> None:
        self.remove_class("-reading")
        self.set_focus(self.query_one("#items"))


class ItemsPage(ListPage):
    """Its rows are items of the store."""

    def __init__(self) -> None:
        super().__init__()
        self.detail = Detail()

    async def show_selected(self) -> None:
        await self.detail.show(self.selected, history=self.detail.in_history)

    async def reveal(self, item: Item) -> None:
        raise NotImplementedError

    def read(self) -> None:
        if self.detail.item:
            self.enter(self.detail.history if self.detail.in_history else self.detail.reader)

    def action_back(self) -> None:
        super().action_back()
        shell(self).work(self.detail.show, self.selected)
