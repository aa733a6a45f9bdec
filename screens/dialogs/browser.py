"""Waiting while the person does something on one of the Hub's pages."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, TypeVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import Shell

T = TypeVar("T")


class InBrowser(Dialog[T | CircleError]):
    """Closes by itself when `wait` ends. `paste` takes the address that the browser ended at."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "copy", _("Copy the address"), priority=True)
    ]

    def __init__(
        self,
        heading: str,
        told: str,
        address: str,
        wait: Callable[[], Awaitable[T]],
        paste: Callable[[str], Awaitable[T]] | None = None,
    ) -> None:
        super().__init__(heading)
        self.address = address
        self._told, self._wait, self._paste = told, wait, paste

    def body(self) -> ComposeResult:
        link = words.line(self.address, "markdown.link")
        link.stylize(Style(link=link.plain))
        yield Static(Text.assemble(self._told, "\n\n", link), id="address")
        if self._paste:
            how = _("If the browser is on another machine, paste the address that it ends at:")
            yield Static(Text(how), classes="label")
            yield Input(password=True)

    def on_mount(self) -> None:
        async def wait() -> None:
            try:
                self.close(await self._wait())
            except CircleError as error:
                self.close(error)

        self.run_worker(wait())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if paste := self._paste:
            self.attempt(lambda: paste(event.value))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.address)

    async def result(self, app: Shell) -> T | None:
        answer = await app.ask(self)
        if isinstance(answer, CircleError):
            raise answer
        return answer
