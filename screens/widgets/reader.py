"""Scrolling text of any length: a block is laid out only when it comes into view."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import ClassVar, NamedTuple

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from circle_tui.i18n import _
from circle_tui.screens import words

# This many lines are laid out at once, so that a dialog around a short text has its true height.
EAGER_LINES = 80
DIALOG_FRAME = 8
EXCERPT_LINES = 3
# Down to here, a text that is drawn anew is laid out again, so that its place stays exact.
EXACT_LINES = 500


class Block(NamedTuple):
    """`lines` is a guess at its height. `line` is where it starts in its source, from 1."""

    draw: Callable[[], RenderableType]
    lines: int = 1
    line: int = 0
    is_excerpt: bool = False


def block(content: RenderableType = "") -> Block:
    return Block(lambda: content)


def excerpt(content: RenderableType) -> Block:
    return Block(lambda: content, is_excerpt=True)


class Reader(ScrollView, can_focus=True):
    """While it is `folded`, a long excerpt is cut short. No reader that asks for a yes is."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "scroll_down", _("Down"), show=False),
        Binding("up,k", "scroll_up", _("Up"), show=False),
        Binding("pagedown", "page_down", _("A page down"), show=False),
        Binding("pageup", "page_up", _("A page up"), show=False),
        Binding("home,g", "scroll_home", _("To the top"), show=False),
        Binding("end,G", "end", _("To the end"), show=False),
    ]

    def __init__(
        self, blocks: Iterable[Block] = (), *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._blocks = list(blocks)
        self._laid_out: dict[int, list[Strip]] = {}
        self._width = 0
        self._wanted: int | None = None
        self._following = self.folded = False
        self._measure()

    def show(self, blocks: Iterable[Block], *, line: int | None = 0) -> None:
        """Starts at the block that holds source line `line`; with None, stays where it is."""
        self._replace(blocks)
        self.set_class(not self._blocks, "-vacant")
        if line is not None:
            before = (n for n, block in enumerate(self._blocks) if 1 < block.line <= line)
            self._wanted = max(before, default=0)
        elif self._wanted:  # out of view since it was asked for, and the text may have shrunk
            self._wanted = min(self._wanted, len(self._blocks))
        self._measure()
        if line is None and 0 < self.scroll_y < EXACT_LINES:
            self._lay_out(0, self.scroll_offset.y + self.size.height)
        self._arrange()
        self.refresh(layout=True)

    def follow(self, blocks: Iterable[Block], *, to_end: bool) -> None:
        """For a text that grows. Its end stays in view, unless the person has scrolled away."""
        self._following = to_end or self.scroll_y >= self.max_scroll_y
        self._replace(blocks)
        self._measure()
        self._arrange()
        self.refresh(layout=True)

    def toggle_fold(self) -> None:
        self.folded = not self.folded
        self.lay_out_again()

    def lay_out_again(self) -> None:
        self._laid_out = {}
        self.show(self._blocks, line=None)

    def _replace(self, blocks: Iterable[Block]) -> None:
        old, self._blocks = self._blocks, list(blocks)
        self._laid_out = {
            n: lines
            for n, lines in self._laid_out.items()
            if n < len(self._blocks) and self._blocks[n] is old[n]
        }

    def on_resize(self) -> None:
        self._arrange()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._set_width(width - self.styles.scrollbar_size_vertical)
        self._lay_out(0, EAGER_LINES)
        return min(self._starts[-1], viewport.height - DIALOG_FRAME)

    def action_end(self) -> None:
        while self._lay_out(self._starts[-1] - self.size.height, self.size.height):
            pass
        self.scroll_to(y=self._starts[-1], animate=False, immediate=True, force=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._set_width(self.scrollable_content_region.width)
        self._lay_out(self.scroll_offset.y, self.size.height)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        n = bisect_right(self._starts, y) - 1
        if n not in self._laid_out:
            return Strip.blank(self._width, self.rich_style)
        return self._laid_out[n][y - self._starts[n]].apply_style(self.rich_style)

    def _arrange(self) -> None:
        if width := self.scrollable_content_region.width:
            self._set_width(width)
            self._lay_out(0, self.size.height)
            if self._wanted is not None:
                self._lay_out(self._starts[self._wanted], self.size.height)
                y, self._wanted = self._starts[self._wanted], None
                self.scroll_to(y=y, animate=False, immediate=True, force=True)
            if self._following:
                self.action_end()

    def _set_width(self, width: int) -> None:
        if width != self._width:
            self._width, self._laid_out = width, {}
            self._measure()

    def _lay_out(self, top: int, height: int) -> bool:
        """Lay out the blocks that these lines fall in. Says whether any needed it."""
        n, any_new = max(bisect_right(self._starts, top) - 1, 0), False
        y, console = self._starts[n], self.app.console
        options = console.options.update(width=max(self._width, 8), height=None, markup=False)
        while n < len(self._blocks) and y < top + height:
            if n not in self._laid_out:
                lines = console.render_lines(self._blocks[n].draw(), options)
                if self.folded and self._blocks[n].is_excerpt and len(lines) > EXCERPT_LINES + 1:
                    more = _("⋯ {n:,} more lines; {key} unfolds").format(
                        n=len(lines) - EXCERPT_LINES, key=words.key("fold")
                    )
                    lines[EXCERPT_LINES:] = console.render_lines(
                        Text(f"  {more}", "muted"), options
                    )
                self._laid_out[n], any_new = [Strip(line) for line in lines], True
            y, n = y + len(self._laid_out[n]), n + 1
        if any_new:
            self._measure()
        return any_new

    def _measure(self) -> None:
        heights = [block.lines for block in self._blocks]
        for n, lines in self._laid_out.items():
            heights[n] = len(lines)
        self._starts = [0, *accumulate(heights)]
        self.virtual_size = Size(0, self._starts[-1])
