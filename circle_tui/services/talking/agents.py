"""The person's agents: which there are, whether they work, and talking to one."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from circle_tui.agents import programs
from circle_tui.agents.programs import Program
from circle_tui.agents.talk import Talk as Talk
from circle_tui.agents.talk import opened, silent
from circle_tui.agents.talk import still_answering as still_answering
from circle_tui.agents.turns import OnUpdate as OnUpdate
from circle_tui.agents.turns import Option as Option
from circle_tui.agents.turns import Permit as Permit
from circle_tui.agents.turns import Reply as Reply
from circle_tui.agents.turns import Request as Request
from circle_tui.agents.turns import Update as Update
from circle_tui.agents.turns import refuse as refuse
from circle_tui.checks import credentials
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home, reads, writes
from circle_tui.store.db import Db
from circle_tui.store.sessions import trace_name

PROBE_SECONDS = 20.0
ONCE_SECONDS = 600.0


class Agent(NamedTuple):
    """`available` is None while it is unknown. `reason` says why it is not True."""

    name: str
    title: str
    command: Sequence[str]
    variables: Sequence[str]
    added: bool
    installed: bool
    hidden: bool
    available: bool | None
    reason: str

    @property
    def offered(self) -> bool:
        return self.installed and not self.hidden


@reads
def listing(db: Db) -> list[Agent]:
    """Known and added agents, hidden ones too. It starts no process: `probe` does."""
    hidden, added = db.fact("hidden_agents") or [], db.fact("agents") or {}
    found = []
    for name, title, command, variables, _fixed in _programs(db).values():
        there = shutil.which(command[0]) is not None
        missing = _("`{program}` is not installed.").format(program=command[0])
        state = (None, _("Not checked yet.")) if there else (False, missing)
        found.append(
            Agent(name, title, command, variables, name in added, there, name in hidden, *state)
        )
    return found


async def get(home: Home, name: str) -> Agent:
    for agent in await listing(home):
        if agent.name == name.lower():
            return agent
    raise _unknown(name)


async def probe(home: Home, agent: Agent) -> Agent:
    """Opens a session and sends no prompt, so no model is called."""
    if not agent.installed:
        return agent
    try:
        async with _aside(home, agent.name, PROBE_SECONDS):
            return agent._replace(available=True, reason="")
    except CircleError as error:
        known = None if error.code == "agent_silent" else False
        return agent._replace(available=known, reason=str(error))


async def probed(home: Home) -> list[Agent]:
    """The listing, with all that are not hidden probed at once."""

    async def unless_hidden(agent: Agent) -> Agent:
        return agent if agent.hidden else await probe(home, agent)

    return await asyncio.gather(*map(unless_hidden, await listing(home)))


async def choose(home: Home, name: str | None = None) -> Agent:
    """The installed agent of that name, in any case; with no name, the only one on offer."""
    if name is not None:
        if not (agent := await get(home, name)).installed:
            advice = _("Install it, or give its path with `circle agent add`.")
            raise CircleError("not_installed", agent.reason, advice)
        return agent
    offered = [each for each in await listing(home) if each.offered]
    if len(offered) == 1:
        return offered[0]
    if offered:
        advice = _("Name one: {names}.").format(names=", ".join(each.name for each in offered))
        raise CircleError("which_agent", _("There are several agents."), advice)
    advice = _("Install one, or add one with `circle agent add NAME -- COMMAND`.")
    raise CircleError("no_agent", _("No agent was found."), advice)


@writes
def add(db: Db, name: str, command: Sequence[str], variables: Sequence[str] = ()) -> None:
    """It takes the place of an agent of that name. `variables` are names, to be passed on."""
    name = name.lower()
    if not re.fullmatch(r"\w[\w.-]{0,39}", name) or credentials.scan_text(name):
        advice = _("Use up to 40 letters, digits, dots, - and _.")
        raise CircleError("bad_name", _("That cannot be an agent's name."), advice)
    if not command or not command[0] or "\0" in "".join(command):
        raise CircleError("bad_command", _("It names no program."), _("Give one after `--`."))
    if finding := credentials.scan_text(" ".join([*command, *variables])):
        advice = _("Put it in an environment variable, and name that with --env.")
        raise CircleError("credential", credentials.refusal(finding).message, advice)
    for variable in variables:
        if not re.fullmatch(r"(?a)(?!CIRCLE_)[A-Za-z_]\w{0,99}", variable):
            message = _("A variable is given by its name alone, and cannot be one of Circle's.")
            raise CircleError("bad_variable", message, _("Set its value where you start Circle."))
    # A session runs in its project's folder, where a relative path would mean another file.
    words = [
        str(Path(word).absolute()) if _is_file(word, program=not n) else word
        for n, word in enumerate(command)
    ]
    added = {name: {"command": words, "variables": list(variables)}}
    db.set_fact("agents", (db.fact("agents") or {}) | added)
    db.touch()


@writes
def remove(db: Db, name: str) -> None:
    """Its sessions stay."""
    added, name = db.fact("agents") or {}, _program(db, name).name
    if not added.pop(name, None):
        message = _("{agent} was detected, not added.").format(agent=name)
        raise CircleError("not_added", message, _("`circle agent hide` takes it off the list."))
    db.set_fact("agents", added)
    _hide(db, name, False)


@writes
def hide(db: Db, name: str, hidden: bool = True) -> None:
    """A hidden agent is neither probed nor offered, and still answers to its name."""
    _hide(db, _program(db, name).name, hidden)


@asynccontextmanager
async def talk(
    home: Home,
    name: str,
    folder: Path,
    *,
    session: int | None = None,
    tools: bool = False,
    permit: Permit = refuse,
    resume: str | None = None,
) -> AsyncIterator[Talk]:
    """`session` is Circle's id, `resume` an earlier `Talk.id`, and `tools` Circle's MCP server."""
    program = await home.store.read(_program, (await choose(home, name)).name)
    marks = {programs.AGENT: program.name}
    if session is not None or tools:  # with no home named, every `circle` command refuses it
        marks["CIRCLE_HOME"] = str(home.path)
    if session is not None:
        marks[programs.SESSION] = trace_name(session)
    folder = folder.absolute()
    server = {
        "name": "circle",
        "command": sys.executable,
        "args": ["-P", "-m", "circle_tui", "--home", str(home.path), "mcp", f"--project={folder}"],
        "env": [{"name": name, "value": value} for name, value in marks.items()],
    }
    async with opened(program, folder, marks, [server] * tools, permit, resume) as open_talk:
        yield open_talk


async def ask_once(home: Home, name: str, prompt: str, seconds: float = ONCE_SECONDS) -> str:
    """One whole reply, from an empty folder, without Circle's tools and with no permission."""
    async with _aside(home, name, seconds) as aside:
        reply = await aside.prompt(prompt)
    if reply.stop != "end_turn":
        raise CircleError("unfinished", unfinished(name, reply.stop), _("Try again."))
    return reply.text


def unfinished(name: str, stop: str) -> str:
    words = {
        "cancelled": _("{agent} was stopped before it had finished."),
        "refusal": _("{agent} refused to go on."),
        "max_tokens": _("{agent} ran out of tokens before it had finished."),
    }
    return words.get(stop, _("{agent} stopped before it had finished.")).format(agent=name)


@asynccontextmanager
async def _aside(home: Home, name: str, seconds: float) -> AsyncIterator[Talk]:
    with tempfile.TemporaryDirectory(prefix="circle-", ignore_cleanup_errors=True) as folder:
        try:
            async with asyncio.timeout(seconds), talk(home, name, Path(folder)) as aside:
                yield aside
        except TimeoutError:
            raise silent(name, seconds) from None


def _programs(db: Db) -> dict[str, Program]:
    """An added agent with a known name, or a known program, keeps that one's variables."""
    by_program = {program.command[0]: program for program in programs.KNOWN}
    found = {program.name: program for program in programs.KNOWN}
    for name, given in (db.fact("agents") or {}).items():
        alike = by_program.get(Path(given["command"][0]).name, Program(name, name, []))
        known = found.get(name, alike._replace(name=name, title=name))
        variables = [*known.variables, *given["variables"]]
        found[name] = known._replace(command=given["command"], variables=variables)
    return found


def _program(db: Db, name: str) -> Program:
    if program := _programs(db).get(name.lower()):
        return program
    raise _unknown(name)


def _hide(db: Db, name: str, hidden: bool) -> None:
    others = set(db.fact("hidden_agents") or []) - {name}
    db.set_fact("hidden_agents", sorted([*others, *[name] * hidden]))
    db.touch()


def _is_file(word: str, *, program: bool) -> bool:
    """A program's bare name is sought on the PATH, and a bare word may be a subcommand."""
    return ("/" in word or ("." in word and not program)) and os.path.isfile(word)  # noqa: PTH113


def _unknown(name: str) -> CircleError:
    message = _("There is no agent “{name}”.").format(name=credentials.redacted_line(name)[:40])
    return CircleError("unknown_agent", message, _("`circle agent list` shows them."))
