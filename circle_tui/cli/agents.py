"""The `circle agent` commands."""

import shlex

import click

from circle_tui.cli.common import emit, in_home, tell
from circle_tui.cli.tables import emit_table
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.talking import agents


@click.group()
def agent() -> None:
    """The agent programs that Circle can talk to."""


@agent.command("list")
@click.option("--check", is_flag=True, help="Start each one, to see whether it works.")
@click.option("--all", "everything", is_flag=True, help="Those hidden or not installed too.")
@in_home
async def list_(home: Home, check: bool, everything: bool) -> None:
    """List the agents that were found or added."""
    found = await (agents.probed if check else agents.listing)(home)
    found = [a for a in found if everything or ((a.installed or a.added) and not a.hidden)]
    none = _("No agent was found. `--all` lists those that Circle looks for.")
    text, headings = (
        "\n".join(map(_line, found)),
        [_("Name"), _("Status"), _("Command"), _("Reason")],
    )
    rows = (
        [a.name, _state(a) + f", {_('hidden')}" * a.hidden, shlex.join(a.command), a.reason]
        for a in found
    )
    emit_table([each._asdict() for each in found], text or none, headings, rows)


@agent.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option("--env", "variables", multiple=True, metavar="NAME", help="A variable to pass on.")
@in_home
async def add(home: Home, name: str, command: tuple[str, ...], variables: tuple[str, ...]) -> None:
    """Add a program that speaks the Agent Client Protocol: NAME -- COMMAND…"""
    await agents.add(home, name, command, variables)
    added = await agents.get(home, name)
    if not added.installed:
        tell(added.reason)
    emit(added._asdict(), _("Added {agent}.").format(agent=added.name))


@agent.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Offer it again.")
@in_home
async def hide(home: Home, name: str, undo: bool) -> None:
    """Stop offering an agent. It still answers to its name."""
    await agents.hide(home, name, not undo)
    found = await agents.get(home, name)
    emit(found._asdict(), _line(found))


@agent.command()
@click.argument("name")
@in_home
async def remove(home: Home, name: str) -> None:
    """Forget an added agent. Its sessions stay."""
    await agents.remove(home, name)
    emit({"removed": name.lower()}, _("Removed {agent}.").format(agent=name.lower()))


def _state(agent: agents.Agent) -> str:
    return {True: _("available"), False: _("unavailable"), None: _("unknown")}[agent.available]


def _line(agent: agents.Agent) -> str:
    facts = [f"{agent.name:10}", f"{_state(agent):11}", _("hidden") * agent.hidden]
    line = "  ".join(filter(None, [*facts, shlex.join(agent.command)]))
    return line + f"\n{'':12}{agent.reason}" * bool(agent.reason)
