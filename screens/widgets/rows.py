"""A list that draws only the rows in view, and fetches more as the cursor nears the end."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.shell import shell

T = TypeVar("T")
Source = Callable[[int, int], Awaitable[Sequence[T]]]  # takes a limit and an offset

PAGE = 60
FAR = 10**9
MOST_AT_ONCE = 600  # of a list whose length is unknown
EMPTY_WIDTH = 46


class Rows(ScrollView, Generic[T], can_focus=True):
    """`draw` gives a row's `lines`; `key` tells a row again after its content has changed.

    `rows` are those fetched, which after a jump start at `first`. A list that is `counted` says
    in its pane's border where the cursor is, after the `remark`.
    """

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", _("Down"), show=False),
        Binding("up,k", "step(-1)", _("Up"), show=False),
        Binding("pagedown", "leaf(1)", _("A page down"), show=False),
        Binding("pageup", "leaf(-1)", _("A page up"), show=False),
        Binding("end,G", f"step({FAR})", _("To the end"), show=False),
        Binding("home,g", f"step({-FAR})", _("To the top"), show=False),
        Binding("enter", "choose", _("Open"), show=False),
    ]

    @dataclass
    class Event(Message):
        rows: "Rows[Any]"

        @property
        def control(self) -> "Rows[Any]":
            return self.rows

    class Moved(Event):
        """The person moved the cursor."""

    class Chosen(Event):
        """Enter, or a click on the row that has the cursor."""

    def __init__(
        self,
        draw: Callable[[T], Sequence[Text]],
        key: Callable[[T], Hashable] = id,
        *,
        lines: int = 1,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.rows: list[T] = []
        self.cursor = 0
        self.first = 0
        self.total: int | None = None
        self.counted = id == "items"
        self.remark: Text | str = ""
        self.empty: Text | str = ""
        self.more = False
        self._draw, self._key, self._lines = draw, key, lines
        self._source: Source[T] | None = None
        self._fetches = 0

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[T], *, keep: bool = True) -> None:
        """With `keep`, the cursor stays on its row, or in its place if that row is gone."""
        was = self._key(self.rows[self.cursor]) if keep and self.rows else None
        place = self.cursor if keep else 0
        self.rows = list(rows)
        self.virtual_size = Size(0, max(len(rows) * self._lines, 1))
        found = next((n for n, row in enumerate(rows) if self._key(row) == was), place)
        if found != self.cursor or not keep or found >= len(rows):
            self._put_cursor(found)
        self.count()
        self.refresh(layout=True)

    async def fill(self, source: Source[T], *, keep: bool = True, total: int | None = None) -> None:
        """With a `total`, it can jump anywhere without fetching what lies between."""
        self._source, self.total = source, total
        first = min(self.first, max((total or 0) - PAGE, 0)) if keep else 0
        await self._fetch(max(len(self.rows), PAGE) if keep else PAGE, first, keep=keep, anew=True)

    async def find(self, key: Hashable, near: int | None = None) -> bool:
        """Put the cursor on the row with this key, fetching as far as it takes."""
        if all(self._key(row) != key for row in self.rows) and (near or self.first):
            await self._jump(near or 0)
        while (found := [n for n, row in enumerate(self.rows) if self._key(row) == key]) == []:
            if not self.more:
                return False
            await self._fetch_on(4 * len(self.rows))
        self._put_cursor(found[0])
        return True

    async def _fetch(
        self, limit: int, offset: int, *, keep: bool = True, anew: bool = False
    ) -> None:
        assert self._source
        self._fetches = mine = self._fetches + 1
        found = await self._source(limit + 1, offset)
        if mine == self._fetches:  # else a later fetch has overtaken this one
            self.more, self.first = len(found) > limit, offset if anew else self.first
            self.show([*self.rows[: offset - self.first], *found[:limit]], keep=keep)

    async def _fetch_on(self, limit: int = PAGE) -> None:
        await self._fetch(limit, self.first + len(self.rows))

    async def _fetch_back(self) -> None:
        first, top = self.first, self.scroll_y
        gained = min(first, PAGE)
        await self._fetch(gained + len(self.rows), first - gained, anew=True)
        if self.first == first - gained:
            self.scroll_to(y=top + gained * self._lines, animate=False, immediate=True, force=True)

    async def _jump(self, n: int) -> None:
        await self._fetch(2 * PAGE, max(n - PAGE, 0), anew=True)

    def _put_cursor(self, n: int) -> None:
        self.cursor = max(0, min(n, len(self.rows) - 1))
        self._follow_cursor()
        self.count()
        self.refresh()

    def count(self) -> None:
        if self.counted and isinstance(self.parent, Widget):
            open_ended = self.more and self.total is None
            place = (_("{n:,} of {total:,}+") if open_ended else _("{n:,} of {total:,}")).format(
                n=self.first + self.cursor + 1, total=self.total or len(self.rows)
            )
            self.parent.border_subtitle = words.dotted(self.remark, place * bool(self.rows)) or ""

    def _follow_cursor(self) -> None:
        if self.size.height:
            row = Region(0, self.cursor * self._lines, 1, self._lines)
            self.scroll_to_region(row, animate=False, immediate=True, force=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(self.virtual_size.height, viewport.height // 2)

    def on_resize(self) -> None:
        self._follow_cursor()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.more and new_value >= self.max_scroll_y > 0:
            shell(self).work(self._fetch_on)
        elif self.first and not new_value and not shell(self).busy:
            shell(self).work(self._fetch_back)

    def action_step(self, by: int) -> None:
        async def step() -> None:
            to = max(min(self.first + self.cursor + by, (self.total or FAR) - 1), 0)
            beyond = to - self.first - len(self.rows)
            if self.total and (to < self.first - PAGE or beyond >= PAGE):
                await self._jump(to)
            elif to < self.first:
                await self._fetch_back()
            elif self.more and beyond >= 0:
                await self._fetch_on(min(max(by, PAGE), MOST_AT_ONCE))
            self._put_cursor(to - self.first)
            self.post_message(self.Moved(self))

        shell(self).work(step)

    def action_leaf(self, direction: int) -> None:
        self.action_step(direction * max(self.size.height // self._lines - 1, 1))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            n = (offset.y + self.scroll_offset.y) // self._lines
            if n == self.cursor:
                self.action_choose()
            elif n < len(self.rows):
                self.action_step(n - self.cursor)

    def render_line(self, y: int) -> Strip:
        n, part = divmod(y + self.scroll_offset.y, self._lines)
        width, style = self.scrollable_content_region.width, self.rich_style
        if n < len(self.rows):
            bar = "▌" if n == self.cursor else " "
            text = Text.assemble((bar, "key"), self._draw(self.rows[n])[part])
            if n == self.cursor:
                style = self.get_component_rich_style("rows--cursor")
        else:
            text = Text() if self.rows else self._empty_line(y, width)
        text.truncate(width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(style)

    def _empty_line(self, y: int, width: int) -> Text:
        said = Text(self.empty, "muted") if isinstance(self.empty, str) else self.empty
        lines = said.wrap(self.app.console, max(min(width - 2, EMPTY_WIDTH), 8))
        y -= max(self.size.height - len(lines), 0) // 3
        margin = " " * ((width - max(line.cell_len for line in lines)) // 2)
        return Text.assemble(margin, lines[y] if 0 <= y < len(lines) else "")
