"""A chat that the app has open. Its turn goes on while the person is on another page."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.services.talking.agents import Option, Request, Update
from circle_tui.services.talking.chat import Chat

THOUGHT_CHARACTERS = 200


class Asked(NamedTuple):
    request: Request
    answer: "asyncio.Future[Option | None]"


class Conversation:
    """`changed` is called when there is something to draw that the store does not hold."""

    def __init__(self, chat: Chat, changed: Callable[[], object]) -> None:
        self.chat = chat
        self.asked: list[Asked] = []
        self.thought = ""
        self.working = False
        self.failure: CircleError | None = None
        self._changed = changed

    @property
    def id(self) -> int | None:
        return self.chat.session.id if self.chat.session else None

    async def say(self, text: str) -> None:
        self.failure = None
        try:
            await self.chat.say(text, self._heard, self._permit)
        except CircleError as error:
            self.failure = error
        finally:
            self.working, self.thought = False, ""
            self._changed()

    def _heard(self, update: Update) -> None:
        thinks = update.kind == "thought"
        self.thought = (self.thought + update.text)[-THOUGHT_CHARACTERS:] if thinks else ""

    async def _permit(self, request: Request) -> Option | None:
        # No dialog opens by itself: it would take a key that was meant for something else.
        asked = Asked(request, asyncio.get_running_loop().create_future())
        self.asked.append(asked)
        self._changed()
        try:
            return await asked.answer
        finally:
            self.asked.remove(asked)
            self._changed()
