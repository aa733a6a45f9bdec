"""The frame that every dialog shares."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.shell import Shell, shell
from circle_tui.screens.widgets.bars import Hints

T = TypeVar("T")


class Dialog(ModalScreen[None], Generic[T]):
    """Show one with `Shell.ask`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", _("Cancel"))]

    def __init__(self, heading: str, *, danger: bool = False) -> None:
        super().__init__(classes="-danger" if danger else None)
        self.heading = heading
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    @property
    def unsaved(self) -> bool:
        """Whether closing it would lose something typed."""
        return False

    @property
    def at_risk(self) -> bool:
        """Whether quitting would: no draft is kept of it."""
        return self.unsaved

    async def opening(self, app: Shell) -> None:
        """Called before it is shown."""

    async def closed(self, app: Shell) -> None:
        """Called once it is answered or dismissed, and not when the app ends."""

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = words.line(self.heading)
            yield from self.body()
            yield Static(id="problem")
            yield Hints()

    def close(self, answer: T | None) -> None:
        if not self.answer.done():
            shell(self).busy += 1
            self.answer.set_result(answer)

    def action_cancel(self) -> None:
        self.close(None)

    def attempt(self, submit: Callable[[], Awaitable[T | None]]) -> None:
        """Close with what `submit` gives. If that is nothing or a refusal, the typing stays."""

        async def run() -> None:
            problem = self.query_one("#problem", Static)
            problem.display = False
            try:
                if (answer := await submit()) is not None:
                    self.close(answer)
            except CircleError as error:
                problem.update(words.refusal(error))
                problem.display = True

        shell(self).work(run)
