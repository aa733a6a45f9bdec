"""Long work, with its progress, which Escape cancels."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import ProgressBar, Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import Shell

T = TypeVar("T")
Report = Callable[[int, int], None]


class Progress(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "cancel", show=False)]

    def __init__(self, heading: str) -> None:
        super().__init__(heading)
        self.job: asyncio.Task[Any] | None = None
        self._bar = ProgressBar(show_eta=False, show_percentage=False)
        self._count = Static(classes="label")

    def body(self) -> ComposeResult:
        yield self._bar
        yield self._count

    def report(self, done: int, total: int) -> None:
        self._bar.update(progress=done, total=total)
        self._count.update(_("{done:,} of {total:,}").format(done=done, total=total))

    def action_cancel(self) -> None:
        if self.job:
            self.job.cancel()


async def with_progress(
    app: Shell, heading: str, work: Callable[[Report], Coroutine[Any, Any, T]]
) -> T | None:
    """None if the person cancelled."""
    dialog = Progress(heading)
    shown = app.push_screen(dialog)
    dialog.job = job = asyncio.create_task(work(dialog.report))
    try:
        await shown
        await asyncio.wait([job])
    finally:
        job.cancel()
    await app.pop_screen()
    return None if job.cancelled() else job.result()


async def asked(app: Shell, request: Coroutine[Any, Any, T]) -> T | None:
    """The Hub's answer, or None if the person would not wait for it."""
    return await with_progress(app, _("Asking the Hub"), lambda _progress: request)


async def sent(app: Shell, request: Coroutine[Any, Any, T]) -> T:
    """For a request that changes something, which giving up the wait does not take back."""
    if (answer := await asked(app, request)) is None:
        message = _("You stopped waiting, but the Hub may have done it.")
        raise CircleError("cancelled", message, _("Look before you try again."))
    return answer
