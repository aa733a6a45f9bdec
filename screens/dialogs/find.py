"""One field that searches everything, with results as it is typed."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.rows import Rows


class Found(NamedTuple):
    kind: str
    title: Text
    beneath: Text
    open: Callable[[], Awaitable[object]]


class Find(Dialog[Found]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", _("Open"), priority=True),
        Binding("down", "step(1)", _("Choose"), key_display="↑↓"),
        Binding("up", "step(-1)", show=False),
    ]

    def __init__(self, typed: str, look: Callable[[str], Awaitable[Sequence[Found]]]) -> None:
        super().__init__(_("Find"))
        self._look = look
        hint = _("Knowledge, memory, workflows, sessions and proposals")
        self._typed = Input(typed, hint, select_on_focus=False)
        self._found: Rows[Found] = Rows(_row, lines=2)
        self._found.can_focus = False

    def body(self) -> ComposeResult:
        yield self._typed
        yield self._found

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        async def look() -> None:
            if event.value == self._typed.value:  # else more was typed meanwhile
                found = await self._look(event.value) if event.value.strip() else []
                if event.value == self._typed.value:
                    self._found.empty = _("Nothing matches.") * bool(event.value.strip())
                    self._found.show(found, keep=False)

        shell(self).work(look)

    def action_step(self, by: int) -> None:
        self._found.action_step(by)

    @on(Rows.Chosen)
    def action_open(self) -> None:
        if self._found.current:
            self.close(self._found.current)


def _row(found: Found) -> list[Text]:
    return [words.dotted(found.title, found.kind), Text("  ") + found.beneath]
