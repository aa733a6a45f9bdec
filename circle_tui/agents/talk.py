"""One session with one agent, over the Agent Client Protocol."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from circle_tui.agents import programs
from circle_tui.agents.child import GRACE_SECONDS, Child, started
from circle_tui.agents.programs import Program
from circle_tui.agents.turns import OnUpdate, Option, Permit, Reply, Turn, Update
from circle_tui.checks.credentials.masking import masked
from circle_tui.checks.text import printable, rough_tokens
from circle_tui.errors import CircleError
from circle_tui.i18n import _

VERSION = 1
START_SECONDS = 60.0
# An agent that has not stopped this long after a cancel is killed.
CANCEL_SECONDS = 3.0
MAX_REPLY = 2_000_000
_SIGNED_OUT = -32000


class Talk:
    """`id` is the agent's own name for the session, and `resumed` whether it loaded an old one.

    `used` of `size` tokens of its context are taken; both are 0 until the agent says.
    """

    def __init__(self, program: Program, child: Child, permit: Permit) -> None:
        from acp.connection import Connection

        self.id, self.resumed = "", False
        self.used = self.size = 0
        self.permit = permit
        self._program, self._child = program, child
        self._secrets = programs.secrets()
        self._turn: Turn | None = None
        self._updates: asyncio.Queue[Update | None] = asyncio.Queue()
        self._cancelled = asyncio.Event()
        assert child.stdin
        self._connection = Connection(self._handle, child.stdin, child.stdout)

    @property
    def alive(self) -> bool:
        return not self._child.exited.is_set()

    async def prompt(self, text: str, on_update: OnUpdate | None = None) -> Reply:
        """`on_update` may be async. It gets all that was streamed, even if the agent then fails."""
        if self._turn:
            raise still_answering()
        turn = self._turn = Turn(self._secrets)
        updates = self._updates = asyncio.Queue()
        self._cancelled.clear()
        asking = asyncio.create_task(self._ask(text, turn))
        stopping = asyncio.create_task(self._stop_when_cancelled())
        try:
            while update := await updates.get():
                if on_update and (shown := on_update(update)) is not None:
                    await shown
                updates.task_done()
            result = await asking
        except CircleError:
            if not self._cancelled.is_set():
                raise
            result = {"stopReason": "cancelled"}
        finally:
            self._turn = None
            stopping.cancel()
            self._cancelled.set()  # a question that is still open is moot
            if asking.cancel():  # nobody listens any more, so it must not go on working
                self._child.signal(signal.SIGKILL)
            await asyncio.gather(asking, stopping, return_exceptions=True)
        if turn.length > MAX_REPLY:
            message = _("{agent} was stopped after {n:,} characters of one reply.")
            raise CircleError("too_large", message.format(agent=self._program.name, n=MAX_REPLY))
        match result:
            case {"usage": {"totalTokens": int(tokens)}} if 0 < tokens < 2**40:
                pass
            case _:
                tokens = rough_tokens(text + turn.text)
        return Reply(turn.text, str(result.get("stopReason", "end_turn")), tokens)

    def cancel(self) -> None:
        """The open `prompt` then returns what it has, with the stop `cancelled`."""
        self._cancelled.set()

    async def _ask(self, text: str, turn: Turn) -> dict[str, Any]:
        try:
            prompt = [{"type": "text", "text": text}]
            return await self._request("session/prompt", sessionId=self.id, prompt=prompt)
        finally:
            for update in [*turn.flush(), None]:
                self._updates.put_nowait(update)

    async def _stop_when_cancelled(self) -> None:
        await self._cancelled.wait()
        with suppress(OSError, TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                await self._connection.send_notification("session/cancel", {"sessionId": self.id})
                await self._child.exited.wait()
        self._child.signal(signal.SIGKILL)

    async def _open(self, folder: Path, servers: Sequence[object], resume: str | None) -> None:
        hello = await self._request("initialize", protocolVersion=VERSION, clientCapabilities={})
        if hello.get("protocolVersion") != VERSION:
            message = _("{agent} does not speak version {n} of the Agent Client Protocol.")
            message = message.format(agent=self._program.name, n=VERSION)
            raise CircleError("agent_failed", message, _("Upgrade it, or Circle."))
        place = {"cwd": str(folder), "mcpServers": servers}
        match hello:
            case {"agentCapabilities": {"loadSession": True}} if resume:
                with suppress(CircleError):  # a new session fails too, if the cause is lasting
                    await self._request("session/load", sessionId=resume, **place)
                    self.id, self.resumed = resume, True
                    return
        self.id = str((await self._request("session/new", **place)).get("sessionId", ""))

    async def _request(self, method: str, **params: object) -> dict[str, Any]:
        from acp import RequestError

        name = self._program.name
        try:
            result = await self._connection.send_request(method, params)
        except RequestError as error:
            if error.code == _SIGNED_OUT and "auth" in str(error).lower():
                message = _("{agent} is signed out.").format(agent=name)
                advice = _("Start it in a terminal and sign in, then try again.")
                raise CircleError("signed_out", message, advice) from None
            said = self._brief(f"{error} {error.data or ''}")
            message = _("{agent} failed: {cause}").format(agent=name, cause=said)
        except OSError:
            message = _("{agent} ended unexpectedly, with the exit code {n}. {said}")
            if not await self._child.ends_within(GRACE_SECONDS):  # it runs, but cannot be heard
                message = _("{agent} sent what is not the Agent Client Protocol. {said}")
                self._child.signal(signal.SIGKILL)
                await self._child.ends_within(GRACE_SECONDS)
            said = self._brief(self._child.last_words.decode(errors="replace"))
            message = message.format(agent=name, n=self._child.process.returncode, said=said)
        else:
            return result if isinstance(result, dict) else {}
        advice = _("Try again, or check that the agent works on its own.")
        raise CircleError("agent_failed", message.rstrip(), advice)

    def _brief(self, said: str) -> str:
        return " ".join(printable(masked(said, self._secrets)).split())[-400:]

    async def _handle(self, method: str, params: Any, is_notification: bool) -> object:
        from acp import RequestError

        match method, params:
            case "session/update", {"update": {"used": int(used), "size": int(size)}}:
                if 0 <= used < 2**40 and 0 <= size < 2**40:
                    self.used, self.size = used, size
            # Outside a turn, updates replay a loaded session.
            case "session/update", {"update": dict(update)} if self._turn:
                if self._turn.length > MAX_REPLY:
                    self.cancel()
                    return None
                for each in self._turn.take(update):
                    self._updates.put_nowait(each)
            case "session/request_permission", dict():
                if option := await self._decide(params):
                    return {"outcome": {"outcome": "selected", "optionId": option.id}}
                return {"outcome": {"outcome": "cancelled"}}
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None

    async def _decide(self, params: dict[str, Any]) -> Option | None:
        if not self._turn or self._cancelled.is_set():
            return None
        request = self._turn.request(params)
        for update in self._turn.flush():
            self._updates.put_nowait(update)

        async def answered() -> Option | bool | None:
            await self._updates.join()  # what led up to the question is shown first
            return await self.permit(request)

        asking = asyncio.create_task(answered())
        cancelled = asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait([asking, cancelled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
            cancelled.cancel()
        if self._cancelled.is_set():
            return None
        if isinstance(answer := asking.result(), Option):
            return answer
        wanted = "allow_once" if answer is True else "reject_once"
        return next((each for each in request.options if each.kind == wanted), None)


@asynccontextmanager
async def opened(
    program: Program,
    folder: Path,
    marks: Mapping[str, str],
    servers: Sequence[object],
    permit: Permit,
    resume: str | None,
) -> AsyncIterator[Talk]:
    """`marks` are added to its environment, and `servers` are the MCP servers that it is given."""
    async with AsyncExitStack() as stack:
        try:
            environment = programs.environment(program) | dict(marks)
            child = await stack.enter_async_context(started(program.command, folder, environment))
        except OSError as error:
            message = _("{agent} cannot be started: {cause}: {file}.").format(
                agent=program.name, cause=error.strerror, file=error.filename
            )
            raise CircleError("agent_failed", message, _("Check its command.")) from None
        # The library takes over a second to load, which passes while the agent starts.
        await asyncio.to_thread(import_module, "acp.connection")
        if not (log := logging.getLogger("acp")).handlers:
            log.addHandler(logging.NullHandler())  # or it prints what an agent sent, unmasked
        talk = Talk(program, child, permit)
        stack.push_async_callback(talk._connection.close)
        try:
            async with asyncio.timeout(START_SECONDS):
                await talk._open(folder, servers, resume)
        except TimeoutError:
            raise silent(program.name, START_SECONDS) from None
        yield talk


def still_answering() -> CircleError:
    return CircleError("busy", _("The agent is still answering."), _("Wait, or cancel."))


def silent(name: str, seconds: float) -> CircleError:
    message = _("{agent} did not answer within {n:g} seconds.").format(agent=name, n=seconds)
    return CircleError("agent_silent", message, _("Check that it works on its own."))
