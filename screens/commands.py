"""The one table of commands, behind the keys, the command line and the help."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens.shell import Shell

Flow = Callable[[Shell, str], Awaitable[None]]
Completes = Literal["item", "memory", "file"] | None


class Command(NamedTuple):
    """`run` gets the rest of the line as typed, so no path or question needs quoting."""

    name: str
    usage: str
    help: str
    run: Flow
    completes: Completes


COMMANDS: dict[str, Command] = {}


def command(
    name: str, usage: str, help: str, completes: Completes = None
) -> Callable[[Flow], Flow]:
    def register(flow: Flow) -> Flow:
        COMMANDS[name] = Command(name, usage, help, flow, completes)
        return flow

    return register


def listed() -> list[Command]:
    """By first word, with the one-word commands last."""
    return sorted(COMMANDS.values(), key=lambda c: (" " not in c.name, c.name.split()[0]))


def parse(line: str) -> tuple[Command, str] | None:
    """The command that `line` starts with, and what follows it."""
    for length in (2, 1):
        words = line.strip().removeprefix("/").split(maxsplit=length)
        if found := COMMANDS.get(" ".join(words[:length]).lower()):
            return found, "".join(words[length:])
    return None


def matching(typed: str) -> list[Command]:
    """Commands whose name has words that start as those typed; then those whose help has."""
    starts = typed.strip().removeprefix("/").lower().split()

    def fits(text: str) -> bool:
        words = text.lower().split()
        return all(any(word.startswith(start) for word in words) for start in starts)

    named = [found for found in listed() if fits(found.name)]
    return named + [c for c in listed() if c not in named and fits(f"{c.name} {c.help}")]


async def run(app: Shell, line: str) -> None:
    if not (parsed := parse(line)):
        raise CircleError(
            "no_such_command",
            _("There is no command “{line}”.").format(line=line.strip()[:60]),
            _("Type / to see them all, or ? for help."),
        )
    found, rest = parsed
    await found.run(app, rest)
