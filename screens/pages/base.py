"""What every page has: the bars, and a way to be brought up to date."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from circle_tui.i18n import _
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.bars import Footer, TopBar
from circle_tui.screens.widgets.detail import Detail
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services.browse import Item


def key(keys: str, command: str, hint: str = "") -> Binding:
    """A key that runs a command on the selected item. With a hint, the footer shows it."""
    return Binding(keys, f"app.do({command!r})", hint, show=bool(hint), tooltip=command)


class Page(Screen[None]):
    """`NAME` is the command that opens it."""

    NAME: ClassVar[str]

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Called on arriving, and whenever the store has changed."""

    @property
    def selected(self) -> Item | None:
        return None

    @property
    def keys(self) -> list[BindingType]:
        """Those that the help lists."""
        return self.BINDINGS

    def offers(self, command: str) -> bool:
        """Whether the key for `command` does anything here just now."""
        return True

    def compose(self) -> ComposeResult:
        yield TopBar(self.NAME)
        yield from self.body()
        yield Footer()


class ItemsPage(Page):
    """A list, with the id `items`, and the detail of the item under its cursor."""

    AUTO_FOCUS = "#items"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,left", "back", _("Back"), show=False),
        Binding("right", "forward", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.detail = Detail()

    async def show_selected(self) -> None:
        await self.detail.show(self.selected, history=self.detail.in_history)

    async def reveal(self, item: Item) -> None:
        raise NotImplementedError

    def read(self) -> None:
        """Go into the detail; on a narrow terminal it takes the list's place."""
        if self.detail.item:
            self.add_class("-reading")
            self.set_focus(self.detail.history if self.detail.in_history else self.detail.reader)

    @property
    def reading(self) -> bool:
        return bool(self.focused and self.detail in self.focused.ancestors)

    @on(Rows.Moved, "#items")
    def _moved(self) -> None:
        shell(self).work(self.show_selected)

    @on(Rows.Chosen, "#items")
    def action_forward(self) -> None:
        self.read()

    def action_back(self) -> None:
        self.remove_class("-reading")
        self.set_focus(self.query_one("#items"))
        shell(self).work(self.detail.show, self.selected)
