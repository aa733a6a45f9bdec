"""What a command may do when an agent of Circle's runs it. One not named here is refused."""

import os
from pathlib import Path

import click

from circle_tui.errors import CircleError
from circle_tui.i18n import _

# These change no item and send nothing of the person's. A checked run is an agent's to do.
READS = {
    *("ls", "search", "show", "history", "context", "catalog", "handoff", "mcp", "lint"),
    *(
        "status",
        "conflicts",
        "completion",
        "memory list",
        "review list",
        "review show",
        "pack list",
    ),
    *("team ls", "session list", "session search", "session show"),
    *("pack show", "pack run list", "pack run show", "pack run read", "pack run start"),
    *("pack run submit", "pack run end"),
}
# These end in `write.save`, or make a proposal of their own.
PROPOSES = {
    *("add", "new", "mkdir", "edit", "mark", "mv", "rm", "restore", "outcome"),
    *("memory add", "memory import", "memory enable", "memory disable"),
}


def agent() -> str | None:
    """The agent that this process runs under."""
    return os.environ.get("CIRCLE_AGENT") or None


def admit(words: list[str], command: click.Command | None, rest: list[str]) -> None:
    """`words` name `command`, and `rest` is what follows them."""
    if not agent():
        return
    if isinstance(command, click.Group) and rest and rest[0] in command.commands:
        return admit([*words, rest[0]], command.commands[rest[0]], rest[1:])
    name = " ".join(words)
    if name == "context" and "--hook" in rest:
        click.echo("{}")  # a session has its context already, and background work gets none
        raise click.exceptions.Exit
    if name not in READS | PROPOSES and rest != ["--help"]:
        raise CircleError(
            "needs_person",
            _("`{command}` is the person's to run, not an agent's.").format(
                command=" ".join(["circle", *words])
            ),
            _("Ask them. You can search and read, and what you add or edit becomes a proposal."),
        )


def admit_home(home: Path) -> None:
    """A session keeps to its own home. Background work is given none."""
    own = os.environ.get("CIRCLE_HOME")
    if agent() and not (own and os.path.realpath(own) == os.path.realpath(home)):
        message = _("That home is not open to this agent.")
        raise CircleError("other_home", message, _("Leave out --home and --profile."))
