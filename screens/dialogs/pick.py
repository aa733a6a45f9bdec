"""Choosing from a list: one of several things, or a run of a note's lines."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.widgets.rows import Rows

T = TypeVar("T")

_CHOOSE = Binding("enter", "choose", _("Choose"), priority=True)


class Pick(Dialog[T]):
    BINDINGS: ClassVar[list[BindingType]] = [_CHOOSE]

    def __init__(self, heading: str, choices: Sequence[tuple[Text, T]]) -> None:
        super().__init__(heading)
        self._choices = choices
        self._rows: Rows[tuple[Text, T]] = Rows(lambda choice: [choice[0]])

    def body(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        self._rows.show(self._choices)

    @on(Rows.Chosen)
    def action_choose(self) -> None:
        self.close(self._choices[self._rows.cursor][1])


class PickLines(Dialog[range]):
    """Gives the chosen lines, counted from 0."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,v", "anchor", _("Start a run of lines here")),
        _CHOOSE,
    ]

    def __init__(self, heading: str, lines: Sequence[str]) -> None:
        super().__init__(heading)
        self._lines = lines
        self._rows: Rows[int] = Rows(self._row, lambda n: n)
        self._start: int | None = None

    def body(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        self._rows.show(range(len(self._lines)))

    @property
    def _chosen(self) -> range:
        ends = [self._rows.cursor, self._rows.cursor if self._start is None else self._start]
        return range(min(ends), max(ends) + 1)

    def _row(self, n: int) -> list[Text]:
        held = self._start is not None and n in self._chosen
        number = f"{n + 1:>{len(str(len(self._lines)))}}{'┃' if held else ' '} "
        line = words.line(self._lines[n][:500].rstrip("\r\n"), "mark" if held else "")
        return [Text.assemble((number, "muted"), line)]

    def action_anchor(self) -> None:
        self._start = self._rows.cursor if self._start is None else None
        self._rows.refresh()

    @on(Rows.Chosen)
    def action_choose(self) -> None:
        self.close(self._chosen)
