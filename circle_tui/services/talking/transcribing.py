"""Writing a turn down while it streams, so that a crash loses a moment of it at most."""

import asyncio
import time
from dataclasses import dataclass

from circle_tui.agents.turns import Update
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.store import sessions
from circle_tui.store.db import Db
from circle_tui.store.sessions import Role

PAUSE_SECONDS = 0.1


@dataclass(eq=False)
class _Draft:
    role: Role
    text: str = ""
    n: int = 0


class Transcriber:
    """`heard` is whether the agent has sent anything. Its thinking is not kept."""

    def __init__(self, home: Home, session: int, agent: str) -> None:
        self.heard = False
        self._home, self._session, self._agent = home, session, agent
        self._passage: _Draft | None = None
        self._calls: dict[str, _Draft] = {}
        self._unsaved: dict[_Draft, None] = {}
        self._saving: asyncio.Task[None] | None = None

    def take(self, update: Update) -> None:
        self.heard = True
        if update.kind == "text":
            self._passage = self._passage or _Draft("agent")
            self._set(self._passage, self._passage.text + update.text)
        elif update.kind == "tool":
            if update.id not in self._calls:
                self._calls[update.id], self._passage = _Draft("tool"), None
            self._set(self._calls[update.id], call_text(update))

    def note(self, text: str) -> None:
        self._passage = None
        self._set(_Draft("note"), text)

    async def finish(self) -> None:
        if self._saving:
            self._saving.cancel()
            await asyncio.gather(self._saving, return_exceptions=True)
        await self._save()

    def _set(self, draft: _Draft, text: str) -> None:
        draft.text = text
        self._unsaved[draft] = None
        if not self._saving or self._saving.done():
            self._saving = asyncio.create_task(self._keep_saving())

    async def _keep_saving(self) -> None:
        while self._unsaved:
            await asyncio.sleep(PAUSE_SECONDS)
            await self._save()

    async def _save(self) -> None:
        texts = {draft: draft.text for draft in self._unsaved}
        await self._home.store.write(self._write, texts)
        self._unsaved = {each: None for each in self._unsaved if each.text != texts.get(each)}

    def _write(self, db: Db, texts: dict[_Draft, str]) -> None:
        for draft, text in texts.items():
            if not 0 < draft.n <= sessions.last(db, self._session):
                author = "" if draft.role == "note" else self._agent
                draft.n = sessions.append(db, time.time(), self._session, draft.role, author, "").n
            sessions.rewrite(db, self._session, draft.n, text)


def call_text(call: Update) -> str:
    words = {"completed": "{title}", "failed": _("{title} (failed)")}
    return words.get(call.status, _("{title} (not finished)")).format(title=call.text)
