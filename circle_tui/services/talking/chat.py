"""A chat with one agent, which is kept as it goes and can be taken up again."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from pathlib import Path

from circle_tui.agents import history, programs
from circle_tui.checks.credentials.masking import masked
from circle_tui.checks.text import rough_tokens
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.background import learning
from circle_tui.services.briefing import context, handoff, recall
from circle_tui.services.home import Home
from circle_tui.services.talking import agents, sessions
from circle_tui.services.talking.agents import (
    OnUpdate,
    Option,
    Permit,
    Reply,
    Request,
    Talk,
    Update,
)
from circle_tui.services.talking.transcribing import Transcriber
from circle_tui.store import sessions as stored
from circle_tui.store.db import Db
from circle_tui.store.sessions import Footing, Message, Session

MAX_MESSAGE = 1_000_000
NEARLY_FULL = 0.8
# What an agent that reports no usage is taken to hold.
ASSUMED_TOKENS = 128_000


class Chat:
    """Made by `start` or `reopen`. `session` is None until the first message of a new one.

    The agent is started by the first `say`, and again by the next one if it has died.
    """

    def __init__(self, home: Home, agent: str, folder: Path, footing: Footing) -> None:
        self.home, self.agent, self.folder = home, agent, folder
        self.session: Session | None = None
        self._footing = footing
        self._refreshed = 0  # what `recall.refreshed` gave before the context was frozen
        self._talk: Talk | None = None
        # Whether that is the session of the footing. Its id cannot say: an agent may reuse one.
        self._knows = False
        self._open = AsyncExitStack()
        self._starting: asyncio.Task[Talk] | None = None
        self._cancelled = False
        self._turn = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    @property
    def fullness(self) -> float | None:
        """The share of its context that the agent says is taken; None if it does not say."""
        return self._footing.used / self._footing.size if self._footing.size else None

    @property
    def offer_handoff(self) -> bool:
        return self._footing.used >= NEARLY_FULL * (self._footing.size or ASSUMED_TOKENS)

    def check(self, text: str) -> None:
        """Refuses a message that cannot be sent just now."""
        if not text.strip() or len(text) > MAX_MESSAGE:
            message = _("A message has from 1 to {n:,} characters.").format(n=MAX_MESSAGE)
            raise CircleError("bad_message", message, _("Nothing was sent."))
        if self.busy:
            raise agents.still_answering()
        if self.session:
            with sessions.turn(self.home, self.session.id):
                pass

    async def say(
        self, text: str, on_update: OnUpdate | None = None, permit: Permit = agents.refuse
    ) -> Reply:
        """One turn. The message, and whatever was streamed, is kept however the turn ends."""
        self.check(text)
        async with self._turn:
            self._cancelled = False
            if not self.session and self._refreshed != await recall.refreshed(self.home):
                await self.freeze()  # what it froze may have been erased since
            self.session = self.session or await self.home.store.write(self._create, text)
            with sessions.turn(self.home, self.session.id):
                return await self._take_turn(self.session.id, text, on_update, permit)

    async def freeze(self) -> None:
        """The session context of a new chat."""
        self._refreshed = await recall.refreshed(self.home)
        frozen = await context.session(self.home, self.folder, agent=self.agent, record=True)
        self._footing = self._footing._replace(context=frozen.text)

    def cancel(self) -> None:
        """The open `say` then returns what it has, with the stop `cancelled`."""
        self._cancelled = True
        if self._starting:
            self._starting.cancel()
        elif self._talk:
            self._talk.cancel()

    async def close(self) -> None:
        self.cancel()
        async with self._turn:
            await self._hang_up()

    async def handoff(self, note: handoff.State = handoff.NO_STATE) -> handoff.Handoff:
        """Its `text` is the first message for a new chat."""
        said = await sessions.messages(self.home, self.session.id) if self.session else []
        roles = {"person": "user", "agent": "assistant"}
        messages = [(roles[each.role], each.text) for each in said if each.role in roles]
        pointer = "`circle session show {n}` prints the whole session."
        pointer = pointer.format(n=self.session.id) if self.session else ""
        if self.session:
            await learning.left(self.home, self.session.id)
        return await handoff.assemble(self.home, self.folder, note, messages, pointer=pointer)

    async def _take_turn(
        self, id: int, text: str, on_update: OnUpdate | None, permit: Permit
    ) -> Reply:
        footing, message = await self.home.store.write(_begin, id, text)
        if footing != self._footing:  # another process has gone on with it
            await self._hang_up()
        self._footing = footing
        record = Transcriber(self.home, id, self.agent)
        reply, talk, prompt = Reply("", "cancelled", 0), None, ""

        def heard(update: Update) -> Awaitable[None] | None:
            record.take(update)
            return on_update(update) if on_update else None

        async def asked(request: Request) -> Option | bool | None:
            answer = await permit(request)
            allowed = answer.kind.startswith("allow") if isinstance(answer, Option) else answer
            words = _("Allowed: {what}") if allowed else _("Refused: {what}")
            record.note(words.format(what=request.title))
            return answer

        try:
            if talk := await self._connected(id):
                prompt, talk.permit = await self._prompt(id, message.n, text), asked
                if not self._cancelled:
                    reply = await talk.prompt(prompt, heard)
            if reply.stop != "end_turn":
                record.note(agents.unfinished(self.agent, reply.stop))
            return reply
        except BaseException as error:
            known = isinstance(error, CircleError)
            record.note(str(error) if known else agents.unfinished(self.agent, "cancelled"))
            raise
        finally:
            await record.finish()
            # Without a sign of life the prompt may never have arrived, and is told again.
            arrived = record.heard or reply.stop != "cancelled"
            added = rough_tokens(prompt + reply.text)
            await self.home.store.write(self._end, id, talk if arrived else None, reply, added)

    async def _connected(self, id: int) -> Talk | None:
        """None if the person cancelled meanwhile."""
        if self._talk and self._talk.alive:
            return self._talk
        await self._hang_up()
        if self._cancelled:
            return None
        resume = self._footing.resume
        talk = agents.talk(
            self.home, self.agent, self.folder, session=id, tools=True, resume=resume
        )
        self._starting = asyncio.create_task(self._open.enter_async_context(talk))
        try:
            self._talk = await self._starting
            self._knows = self._talk.resumed
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
        finally:
            self._starting = None
        return self._talk

    async def _hang_up(self) -> None:
        self._talk = None
        await self._open.aclose()

    async def _prompt(self, id: int, n: int, text: str) -> str:
        """What this session of the agent's has not been told comes before the message."""
        knows = self._knows
        missed = await sessions.messages(self.home, id, self._footing.told if knows else 0)
        earlier = _history([each for each in missed if each.n < n])
        parts = ["" if knows else self._footing.context.rstrip(), earlier, text]
        return "\n\n".join(filter(None, parts))

    def _create(self, db: Db, text: str) -> Session:
        frozen = self._footing.context
        return stored.create(
            db,
            time.time(),
            masked(text[:5000], programs.secrets()),
            self.agent,
            str(self.folder),
            context=frozen,
        )

    def _end(self, db: Db, id: int, talk: Talk | None, reply: Reply, added: int) -> None:
        if talk:
            before = self._footing.used if self._knows else 0
            self._knows = True
            used = talk.used if talk.size else before + added
            stored.change(
                db, id, resume=talk.id, told=stored.last(db, id), used=used, size=talk.size
            )
        tokens = stored.get(db, id).tokens + reply.tokens
        stored.change(db, id, at=time.time(), tokens=tokens, in_turn=False)
        self.session, self._footing = stored.get(db, id), stored.footing(db, id)


async def start(home: Home, agent: str | None, folder: Path) -> Chat:
    """The session context is frozen now. With no `agent`, it is the only one on offer."""
    name, folder = (await agents.choose(home, agent)).name, folder.absolute()
    if not folder.is_dir():
        message = _("{path} is not a folder.").format(path=folder)
        raise CircleError("not_found", message, _("Name the folder that the agent works in."))
    if str(folder) != str(folder).encode(errors="replace").decode():
        raise CircleError("not_utf8", _("The folder's path is not valid UTF-8."), _("Rename it."))
    chat = Chat(home, name, folder, Footing("", None, 0, 0, 0))
    await chat.freeze()
    return chat


async def reopen(home: Home, id: int) -> Chat:
    session = await sessions.get(home, id)
    if session.job is not None:
        message = _("Session {n} is a group's, not a chat.").format(n=id)
        raise CircleError("not_a_chat", message, _("Start a new chat."))
    footing = await home.store.read(stored.footing, id)
    chat = Chat(home, session.agent, Path(session.project), footing)
    chat.session = session
    return chat


def _begin(db: Db, id: int, text: str) -> tuple[Footing, Message]:
    if cut := stored.unended(db, id):
        stored.append(db, cut.at, id, cut.role, cut.author, cut.text)
    stored.change(db, id, archived=False, in_turn=True)
    kept = masked(text, programs.secrets())
    return stored.footing(db, id), stored.append(db, time.time(), id, "person", "", kept)


def _history(messages: list[Message]) -> str:
    def author(message: Message) -> str:
        return {"person": "the user", "agent": "you", "tool": "your tool call"}.get(
            message.role, "Circle"
        )

    said = [history.Said(each.n, author(each), each.text) for each in messages]
    return f"{history.told(said).text}\n\nThe user now says:" if said else ""
