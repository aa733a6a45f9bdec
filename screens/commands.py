"""The one table of commands, behind the keys, the command line and the help."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens.shell import Shell

Flow = Callable[[Shell, str], Awaitable[None]]
Completes = Literal["item", "memory", "file"] | None

# A selected item; a row of the page that has its key; a Hub.
Needs = Literal["item", "row", "hub"] | None


class Command(NamedTuple):
    """`run` gets the rest of the line as typed, so no path or question needs quoting."""

    name: str
    usage: str
    help: str
    run: Flow
    completes: Completes
    needs: Needs


COMMANDS: dict[str, Command] = {}


def command(
    name: str, usage: str, help: str, completes: Completes = None, needs: Needs = None
) -> Callable[[Flow], Flow]:
    """One that completes items needs an item, unless it is given another."""
    needs = needs or ("item" if completes in ("item", "memory") else None)

    def register(flow: Flow) -> Flow:
        COMMANDS[name] = Command(name, usage, help, flow, completes, needs)
        return flow

    return register


def listed() -> list[Command]:
    """By first word, with the one-word commands last."""
    return sorted(COMMANDS.values(), key=lambda c: (" " not in c.name, c.name.split()[0]))


def applies(app: Shell, found: Command) -> bool:
    """Whether it would do something with nothing typed after it, keys apart."""
    has = {None: True, "item": app.selected, "hub": app.status and app.status.url, "row": False}
    return bool(has[found.needs])


def parse(line: str) -> tuple[Command, str] | None:
    """The command that `line` starts with, and what follows it."""
    for length in (2, 1):
        words = line.strip().removeprefix("/").split(maxsplit=length)
        if found := COMMANDS.get(" ".join(words[:length]).lower()):
            return found, "".join(words[length:])
    return None


def matching(typed: str) -> list[Command]:
    """Commands whose name has words that start as those typed; then those whose help has."""
    starts = set(typed.strip().removeprefix("/").lower().split())

    def fits(text: str) -> bool:
        words = text.lower().split()
        return all(any(word.startswith(start) for word in words) for start in starts)

    named = [found for found in listed() if fits(found.name)]
    return named + [c for c in listed() if c not in named and fits(f"{c.name} {c.help}")]


def nearest(typed: str) -> Command | None:
    """The command that `typed` misspells."""
    from difflib import get_close_matches

    words = typed.strip().removeprefix("/").lower()[:60].split()
    names = {name.split()[-1]: name for name in reversed(COMMANDS)} | {n: n for n in COMMANDS}
    for length in (2, 1):
        if close := get_close_matches(" ".join(words[:length]), names, 1, 0.75):
            return COMMANDS[names[close[0]]]
    return None


async def run(app: Shell, line: str) -> None:
    if not (parsed := parse(line)):
        near = nearest(line)
        raise CircleError(
            "no_such_command",
            _("There is no command “{line}”.").format(line=line.strip()[:60]),
            _("Did you mean /{name}?").format(name=near.name)
            if near
            else _("Type / to see them all, or ? for help."),
        )
    found, rest = parsed
    await found.run(app, rest)
