"""A list page whose detail is one text."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from circle_tui.screens.pages.base import ListPage
from circle_tui.screens.widgets.reader import Block, Reader
from circle_tui.screens.widgets.rows import Rows

T = TypeVar("T")


class ReaderPage(ListPage, Generic[T]):
    """`above` stands over the list."""

    def __init__(
        self, draw: Callable[[T], Sequence[Text]], key: Callable[[T], Hashable], *above: Widget
    ) -> None:
        super().__init__()
        self.items: Rows[T] = Rows(draw, key, lines=2, id="items")
        self.listing = Vertical(*above, self.items, id="listing", classes="pane")
        self.reader = Reader(id="text", classes="pane detail")
        self._drawn: Hashable = None

    def body(self) -> ComposeResult:
        yield Horizontal(self.listing, self.reader)

    def draw(self, title: Text | str, blocks: Iterable[Block], of: Hashable) -> None:
        """The text keeps its scroll position for as long as it is `of` the same thing."""
        self.reader.border_title = title
        self.reader.show(blocks, line=None if of == self._drawn else 0)
        self._drawn = of
        if not self.items.rows and self.reading:
            self.action_back()
        self.refresh_bindings()

    def read(self) -> None:
        if self.items.rows:
            self.enter(self.reader)
