"""One member's turns in a group: what it is sent, what it may do, and what is kept."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from circle_tui.agents import briefing, history, programs, receipts
from circle_tui.agents.discussion import PROPOSALS, Discussion, Turn, member_of
from circle_tui.agents.history import Said
from circle_tui.agents.receipts import Receipt
from circle_tui.agents.talk import silent
from circle_tui.checks.credentials.masking import masked
from circle_tui.i18n import _
from circle_tui.services.background.job_running import Run
from circle_tui.services.talking import agents, group_plans
from circle_tui.services.talking.groups import ARRIVING
from circle_tui.store import jobs, sessions
from circle_tui.store.db import Db

TURN_SECONDS = 1800.0


class Seat:
    """Its agent starts with the first turn that the record cannot answer.

    Beside its receipt, a turn's record has its message `n`, the agent's own `session`, and the
    messages that this session has `seen`.
    """

    def __init__(self, run: Run, name: str, task: str, folder: Path) -> None:
        self._run, self._name, self._task, self._folder = run, name, task, folder
        self._session: int = run.job.given["session"]
        self._mark: str = run.job.given["marks"][name]
        self._stack = AsyncExitStack()
        self._talk: agents.Talk | None = None
        self._last: dict[str, Any] = {"n": 0, "session": None, "seen": []}
        self._writing = False

    async def take(self, now: Discussion, turn: Turn) -> None:
        record, said = await self._run.write(self._conversation)
        if now.rules.mode == "side-by-side" or turn.round == PROPOSALS:
            said = [(member, each) for member, each in said if member == self._name]
        for step, heard in record.items():
            if step.startswith("turn:") and member_of(step) == self._name:
                self._last = heard
        text, tokens = "", 0

        async def send() -> dict[str, Any]:
            nonlocal text, tokens
            talk = await self._opened()
            seen = self._last["seen"]
            told = history.told([each for _member, each in said], task=self._task, seen=set(seen))
            prompt = briefing.prompt(now, turn, told.text, self._mark, str(self._folder))
            if not seen:
                footing = await self._run.home.store.read(sessions.footing, self._session)
                prompt = f"{footing.context.rstrip()}\n\n{prompt}".lstrip()
            reply = await self._prompt(talk, prompt, turn.writes)
            text, receipt = receipts.split(reply.text, self._mark)
            # With its mark, another member could write a receipt for this one to quote.
            text, tokens = text.replace(self._mark, "…"), reply.tokens
            if receipt:
                receipt = self._cleaned(receipt)
                if not (text.strip() or turn.reminder):
                    text = receipt.deliverable or receipt.question or receipt.reason
            return {"receipt": receipt, "session": talk.id, "seen": [*seen, *told.sent]}

        def keep(db: Db, heard: dict[str, Any]) -> None:
            n = self._say(db, "agent", text, tokens) if text.strip() else 0
            seen = [*heard["seen"], n]
            n = n or (self._last["n"] if turn.reminder else 0)
            jobs.settle(db, self._run.job.id, turn.step, heard | {"n": n, "seen": seen})

        try:
            await self._run.call(turn.step, send, writes=self._name * turn.writes, then=keep)
        finally:
            ARRIVING.pop(self._mark, None)

    async def leave(self) -> None:
        await self._stack.aclose()

    async def _opened(self) -> agents.Talk:
        if not self._talk:
            talking = agents.talk(
                self._run.home,
                self._name,
                self._folder,
                session=self._session,
                permit=self._permit,
                resume=self._last["session"],
            )
            self._talk = await self._stack.enter_async_context(talking)
            if not self._talk.resumed:
                self._last = self._last | {"seen": []}
        return self._talk

    async def _prompt(self, talk: agents.Talk, prompt: str, writes: bool) -> agents.Reply:
        pieces = ARRIVING[self._mark] = []
        calls: set[str] = set()

        async def show(update: agents.Update) -> None:
            if update.kind == "text":
                pieces.append(update.text)
            elif update.kind == "tool":
                if pieces and update.id not in calls and pieces[-1] != "\n\n":
                    pieces.append("\n\n")
                calls.add(update.id)
                # At once, so that after a crash the person sees what the writer had done.
                if update.status == "completed":
                    await self._run.home.store.write(self._say, "tool", update.text)

        self._writing = writes
        try:
            async with asyncio.timeout(TURN_SECONDS):
                return await talk.prompt(prompt, show)
        except TimeoutError:
            raise silent(self._name, TURN_SECONDS) from None
        finally:
            self._writing = False

    async def _permit(self, request: agents.Request) -> bool:
        home = self._run.home
        if not group_plans.allows(home, self._folder, request, writes=self._writing):
            await home.store.write(self._say, "tool", _("Refused: {}").format(request.title))
            return False
        return (await home.store.read(jobs.get, self._run.job.id)).state == "running"

    def _say(self, db: Db, role: sessions.Role, text: str, tokens: int = 0) -> int:
        now = self._run.home.world.now()
        return sessions.append(db, now, self._session, role, self._name, text, tokens=tokens).n

    def _cleaned(self, receipt: Receipt) -> Receipt:
        """JSON escapes can hide a credential from the masking of the stream."""

        def clean(text: str) -> str:
            return masked(text, programs.secrets()).replace(self._mark, "…")

        status, reason, deliverable, question, next, owner = receipt
        texts = clean(reason), clean(deliverable), clean(question)
        return Receipt(status, *texts, tuple(map(clean, next)), clean(owner))

    def _conversation(self, db: Db) -> tuple[dict[str, Any], list[tuple[str, Said]]]:
        """The record, and each reply and answer with the member whose it is, or whom it is for."""
        record = jobs.outcomes(db, self._run.job.id)
        said = {}
        texts = {message.n: message.text for message in sessions.messages(db, self._session)}
        for step, heard in record.items():
            if step.startswith("turn:") and (n := heard.get("n")):
                text = texts[n] + briefing.stated(heard["receipt"], texts[n])
                said[n] = member_of(step), Said(n, member_of(step), text)
            elif step.startswith("answer:"):
                if not (n := record.get(f"shown:{step}")):
                    now = self._run.home.world.now()
                    n = sessions.append(db, now, self._session, "person", "", heard).n
                    jobs.settle(db, self._run.job.id, f"shown:{step}", n)
                said[n] = member_of(step), briefing.answer(n, member_of(step), heard)
        return record, [said[n] for n in sorted(said)]
