"""`circle ask`: one turn with an agent, for scripts."""

import asyncio
import os
import sys
from pathlib import Path

import click

from circle_tui.checks.text import printable, revealed
from circle_tui.cli.common import FOLDER, at_terminal, emit, in_home, tell, wants_json
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge.edits import as_text
from circle_tui.services.talking import agents, chat
from circle_tui.services.talking.transcribing import call_text


@click.command()
@click.argument("text")
@click.option("--agent", metavar="NAME", help="By default, the only one there is.")
@click.option("--project", type=FOLDER, help="Where it works; by default, this folder.")
@click.option("--session", type=int, metavar="N", help="Go on with this session.")
@in_home
async def ask(
    home: Home, text: str, agent: str | None, project: Path | None, session: int | None
) -> None:
    """Send an agent TEXT, or standard input for -, and print its reply."""
    if session is not None and (agent or project):
        raise click.UsageError(_("A session keeps its agent and its folder."))
    if text == "-":
        text = as_text(sys.stdin.buffer.read(4 * chat.MAX_MESSAGE + 4))
    if session is None:
        opened = await chat.start(home, agent, project or Path())
    else:
        opened = await chat.reopen(home, session)
    printer = _Printer()
    try:
        reply = await opened.say(text, printer.show, printer.permit)
    finally:
        printer.end_line()
        await opened.close()
    assert opened.session
    n = opened.session.id
    if reply.stop != "end_turn":
        kept = _("`circle session show {n}` has what it said.").format(n=n)
        raise CircleError("unfinished", agents.unfinished(opened.agent, reply.stop), kept)
    emit(reply._asdict() | {"session": n, "agent": opened.agent}, "")
    if opened.offer_handoff:
        told = _("Its context is nearly full. To go on afresh: {command}")
        tell(told.format(command=f"circle session handoff {n} | circle ask -"))


class _Printer:
    """The reply goes to standard output as it comes, and all else to standard error."""

    def __init__(self) -> None:
        self._last = ""
        self._new_passage = False
        self._calls: set[str] = set()

    def show(self, update: agents.Update) -> None:
        if update.kind == "text" and not wants_json():
            self._write("\n" * (self._new_passage and bool(self._last)) + update.text)
            self._new_passage = False
        elif update.kind == "tool":
            if update.id not in self._calls:
                self._calls.add(update.id)
                self._new_passage = True
                self.end_line()
            if update.status in ("completed", "failed"):
                tell(f"· {call_text(update)}")

    def end_line(self) -> None:
        if self._last not in ("", "\n"):
            self._write("\n")

    async def permit(self, request: agents.Request) -> bool:
        self.end_line()
        if not at_terminal():
            tell(_("Refused, with no terminal to ask on: {what}").format(what=request.title))
            return False
        lines = [*request.places.splitlines(), *request.detail.splitlines()]
        tell(revealed("\n".join([request.title, *(f"  {line}" for line in lines)])))
        click.echo(_("Allow it? [y/N]: "), nl=False, err=True)
        return (await _typed_line()).strip().lower() in (b"y", b"yes")

    def _write(self, text: str) -> None:
        click.echo(printable(text.replace("\r", "")), nl=False)
        self._last = text[-1]


async def _typed_line() -> bytes:
    """The turn is saved, and can be cancelled, while the person thinks."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 4096)
