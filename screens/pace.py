"""Keys typed ahead land where they would have, had the app been instant.

Without this, the letters after `/` would reach the list before the command line opened, and each
would run the action bound to it.
"""

import asyncio
import os
import time
from collections import deque
from collections.abc import Sequence

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.message_pump import MessagePump
from textual.widgets import Input
from textual.worker import Worker

from circle_tui.screens import literal, pasting

_NO_CONTROLS = literal.NoControls()


class PacedApp(App[str | None]):
    """`busy` counts the work that the next key waits for."""

    def __init__(self) -> None:
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)  # or it is shades of grey
        pasting.install(self.driver_class)
        self.busy = 0
        self.last_key = 0.0  # by the monotonic clock
        self._typed: deque[events.Key | events.Paste] = deque()
        self._typist: Worker[None] | None = None

    @property
    def at_rest(self) -> bool:
        return not self.busy and (not self._typist or self._typist.is_finished)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and self.interrupts(event.key):
            self._typed.clear()
            await super().on_event(event)
        else:
            self._typed.append(event)
            self.last_key = time.monotonic()
            if not self._typist or self._typist.is_finished:
                self._typist = self.run_worker(self._deliver())

    def interrupts(self, key: str) -> bool:
        """Whether `key` goes ahead of the work under way, and of the keys that wait for it."""
        return False

    async def settled(self) -> None:
        """Returns when every key has been handled and what it started is done or asks something."""
        await _drained(self)
        while self._typist and not self._typist.is_finished:
            await asyncio.sleep(0.002)
        await self._idle()

    async def _deliver(self) -> None:
        in_word = False
        while self._typed:
            # Letters that follow letters into a field need not wait for the search they started.
            if not (in_word and _is_letter(self._typed[0])):
                await self._idle()
            if self._typed and self.screen_stack:
                event = self._typed.popleft()
                if isinstance(event, events.Paste):
                    event.text = self._fitted(event.text)
                in_word = _is_letter(event) and self._in_field()
                await super().on_event(event)
                if not in_word:
                    await self._bubbled()
                if isinstance(event, events.Paste) and isinstance(field := self.focused, Input):
                    field.call_after_refresh(field.mutate_reactive, Input.selection)  # into view

    def _fitted(self, pasted: str) -> str:
        """Textual's one-line field would keep only the first line."""
        return (literal.one_line if isinstance(self.focused, Input) else literal.lines)(pasted)

    @property
    def clipboard(self) -> str:
        return self._fitted(super().clipboard)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), _NO_CONTROLS]

    def _in_field(self) -> bool:
        return isinstance(self.focused, Input) or bool(
            self.focused and self.focused.has_class("field")
        )

    async def _idle(self) -> None:
        await self._bubbled()
        while self.busy > 0:
            while self.busy > 0:
                await asyncio.sleep(0.002)
            await self._bubbled()

    async def _bubbled(self) -> None:
        """Messages rise from the focus to the app; this follows the last of them up."""
        if self.screen_stack:
            for node in (self.focused or self.screen).ancestors_with_self:
                await _drained(node)


def _is_letter(event: events.Event) -> bool:
    return isinstance(event, events.Key) and event.is_printable


async def _drained(node: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    if node.is_running and node.call_later(reached.set_result, None):
        # A node that closes meanwhile never gets to the call.
        while node.is_running and not reached.done():
            await asyncio.wait([reached], timeout=0.01)
