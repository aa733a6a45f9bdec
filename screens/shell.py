"""What pages, dialogs and flows ask of the app."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from textual import events
from textual.binding import BindingType
from textual.dom import DOMNode
from textual.reactive import var

from circle_tui.errors import CircleError
from circle_tui.screens.pace import PacedApp
from circle_tui.services import failures
from circle_tui.services.drafts import Drafts
from circle_tui.services.home import Home
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.remote import sync

if TYPE_CHECKING:
    from circle_tui.screens.conversation import Conversation
    from circle_tui.screens.dialogs.base import Dialog
    from circle_tui.screens.pages.base import Page

T = TypeVar("T")
P = TypeVar("P", bound="Page")

MESSAGE_SECONDS = 5


class Shell(PacedApp):
    status: var[sync.Status | None] = var(None)
    transfer: var[tuple[str, int, int] | None] = var(None)
    proposals: var[int] = var(0)
    questions: var[int] = var(0)  # of jobs
    permissions: var[int] = var(0)  # that agents in open chats ask for
    message: var[str] = var("")
    first_steps: var[frozenset[str]] = var(frozenset())  # those left, in a home that began empty

    def __init__(self, home: Home, *, demo: bool = False) -> None:
        super().__init__()
        self.home = home
        self.demo = demo
        self.project = Path.cwd()
        self.mistakes: list[CircleError] = []  # in the settings file
        self.conversations: dict[int | None, Conversation] = {}  # the open chats, by session
        self.trail: list[str] = []  # the items that links were followed from
        self.drafts = Drafts(home.path)
        self.resuming = ""  # the draft that the person has just chosen to go on with
        self.holds_draft = False  # text is back from the person's own editor, and not yet saved

    @property
    def page(self) -> "Page":
        return cast("Page", self.screen_stack[0])

    @property
    def selected(self) -> Item | None:
        return self.page.selected

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            self.message = ""  # it stands where the hints for the next key go
        await super().on_event(event)

    async def go(self, page: type[P]) -> P:
        if self.current_mode == page.NAME:
            await self.catch_up()
        else:
            await self.switch_mode(page.NAME)
            await self.page.load()
        return cast(P, self.page)

    def work(self, flow: Callable[..., Awaitable[object]], *arguments: Any) -> None:
        """Run `flow` beside the screen. A refusal is shown, and the next key waits for the end."""

        async def run() -> None:
            try:
                await flow(*arguments)
            except CircleError as error:
                await self.explain(error)
            except Exception as error:
                failures.record(self.home.path, "app", error)
                raise
            finally:
                self.busy -= 1

        self.busy += 1
        self.run_worker(run())

    async def catch_up(self) -> None:
        """Show what has changed in the store, by this process or another."""
        raise NotImplementedError

    def apply_settings(self) -> None:
        raise NotImplementedError

    def key_of(self, action: str) -> str:
        """As shown. What is not the id of an action is taken as a key that cannot be moved."""
        raise NotImplementedError

    @classmethod
    def key_tables(cls) -> list[list[BindingType]]:
        """For each page, the bindings that work together on it."""
        raise NotImplementedError

    async def explain(self, error: CircleError) -> None:
        raise NotImplementedError

    async def ask(self, dialog: "Dialog[T]") -> T | None:
        """From within `work`: show `dialog`, and give its answer; None if it was dismissed."""
        await dialog.opening(self)
        await self.push_screen(dialog)
        self.busy -= 1
        answer = await dialog.answer  # answering counts this flow as busy again
        await self.pop_screen()
        await dialog.closed(self)
        return answer

    def say(self, message: str) -> None:
        """Shown in the footer for a moment."""

        def clear() -> None:
            if self.message is message:
                self.message = ""

        self.message = message
        asyncio.get_running_loop().call_later(MESSAGE_SECONDS, self.call_later, clear)


def shell(node: DOMNode) -> Shell:
    return cast(Shell, node.app)
